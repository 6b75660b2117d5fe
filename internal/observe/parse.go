package observe

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/raftlog"
	"etcdwiz/internal/settings"
)

// unixTime reads seconds with nine decimals.
func unixTime(text string) time.Time {
	var seconds, nanoseconds int64
	_, _ = fmt.Sscanf(text, "%d.%d", &seconds, &nanoseconds)
	return time.Unix(seconds, nanoseconds)
}

// parseVersion reads the output of etcd --version, which may begin with a warning.
func parseVersion(said string) settings.Version {
	_, said, _ = strings.Cut(said, "etcd Version: ")
	line, _, _ := strings.Cut(said, "\n")
	v, _ := settings.ParseVersion(line)
	return v
}

func goArch(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], facts.Printable(machine))
}

func systemName(osRelease string) string {
	values := settings.ParseEnvFile(settings.Source{Text: osRelease})
	name, _, _ := strings.Cut(cmp.Or(values.Get("NAME"), "Linux"), " GNU/Linux")
	return strings.TrimSpace(strings.TrimSuffix(name, " Linux") + " " + values.Get("VERSION_ID"))
}

// virtualLink matches the interfaces of container networks, whose addresses lead nowhere.
var virtualLink = regexp.MustCompile(`^(docker|br-|virbr|cni|flannel|cali|tunl|kube-|veth|cilium)`)

// parseAddresses reads "ip -o addr", and puts the likeliest addresses for a cluster first.
func parseAddresses(text string) []netip.Addr {
	var real, virtual []netip.Addr
	for _, line := range Lines(text) {
		f := append(strings.Fields(line), "", "", "", "")
		host, _, _ := strings.Cut(f[3], "/")
		if ip, err := netip.ParseAddr(host); err == nil && virtualLink.MatchString(f[1]) {
			virtual = append(virtual, ip)
		} else if err == nil {
			real = append(real, ip)
		}
	}
	return append(real, virtual...)
}

// parseListeners reads rows of /proc/net/tcp.
func parseListeners(text string) (listeners []facts.Listener) {
	for _, line := range Lines(text) {
		if f := strings.Fields(line); len(f) > 9 && f[3] == "0A" {
			listeners = append(listeners, facts.Listener{Address: kernelAddress(f[1]), Socket: f[9]})
		}
	}
	return listeners
}

// kernelAddress reads an address in /proc/net/tcp, whose words are in little-endian order.
func kernelAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	ip, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(number))
}

func parseAccount(passwd string) *facts.Account {
	f := strings.Split(passwd, ":")
	if len(f) < 4 {
		return nil
	}
	uid, _ := strconv.Atoi(f[2])
	gid, _ := strconv.Atoi(f[3])
	return &facts.Account{UID: uid, GID: gid}
}

func parseService(name, shown string) facts.Service {
	values := map[string]string{}
	for _, line := range Lines(facts.Printable(shown)) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = value
	}
	s := facts.Service{
		Name: name, Masked: values["LoadState"] == "masked", Enabled: values["UnitFileState"] == "enabled",
		State: values["ActiveState"], Detail: values["SubState"], Result: values["Result"],
		NeedsReload: values["NeedDaemonReload"] == "yes", Paths: strings.Fields(values["FragmentPath"] + " " + values["DropInPaths"]),
	}
	s.Loaded = values["FragmentPath"] != "" && !s.Masked
	s.PID, _ = strconv.Atoi(values["MainPID"])
	s.Restarts, _ = strconv.Atoi(values["NRestarts"])
	return s
}

func parseStat(line string) (string, facts.File) {
	f := strings.SplitN(line, " ", 6)
	if len(f) < 6 {
		return "", facts.File{}
	}
	mode, _ := strconv.ParseUint(f[0], 16, 32)
	file := facts.File{Exists: true, Mode: fs.FileMode(mode).Perm(), Modified: unixTime(f[4])}
	if mode&0o170000 == 0o040000 {
		file.Mode |= fs.ModeDir
	}
	file.UID, _ = strconv.Atoi(f[1])
	file.GID, _ = strconv.Atoi(f[2])
	file.Size, _ = strconv.ParseInt(f[3], 10, 64)
	return f[5], file
}

var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)

func withText(file facts.File, text string) facts.File {
	file.Text = privateKey.ReplaceAllString(text, "")
	if file.Text != text {
		if public, err := pki.PublicKey([]byte(text)); err != nil {
			file.KeyError = err.Error()
		} else {
			file.KeyID = pki.KeyID(public)
		}
	}
	if strings.Contains(text, "CERTIFICATE-----") {
		file.Certs, _ = pki.ParseCerts([]byte(text))
	}
	return file
}

func withSection(store facts.Store, s section) facts.Store {
	switch s.name {
	case "disk":
		var blocks, size, inodes int64
		_, _ = fmt.Sscan(s.body, &store.FileSystem, &blocks, &size, &store.FreeInodes, &inodes)
		store.Free = blocks * size
		if inodes == 0 {
			store.FreeInodes = -1
		}
	case "strays":
		names := Lines(facts.Printable(s.body))
		store.Strays = names[:min(len(names), 5)]
	case "db":
		_, _ = fmt.Sscan(s.body, &store.DBSize)
	case "wal":
		dir, head, _ := strings.Cut(s.body, "\n")
		store.WALDir = dir
		store.MemberID, store.ClusterID = raftlog.Identity(strings.NewReader(head))
	}
	return store
}
