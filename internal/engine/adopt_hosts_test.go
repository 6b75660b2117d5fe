package engine

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgregory.net/rapid"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

// This file makes up the hosts of a cluster that some other installer has built.

// style is the way in which an installer hands etcd its settings.
type style string

const (
	inEnvFile style = "env"
	inFlags   style = "flags"
	inYAML    style = "yaml"
	inPod     style = "pod"
	inDocker  style = "docker"
)

// written is a setting as the installer spells it, with what etcd makes of that. The words {ip}, {host}
// and {name} stand for each member's own.
type written struct{ name, text, meaning string }

func plainly(name, value string) written { return written{name, value, value} }

// installation is how a cluster was built.
type installation struct {
	version  settings.Version
	style    style
	size     int
	settings []written
}

func drawInstallation(t *rapid.T) installation {
	version := rapid.SampledFrom([]string{"3.3.15", "3.4.23", "3.5.36", "3.6.17", "3.7.4"}).Draw(t, "version")
	in := installation{
		version: sure(settings.ParseVersion(version)),
		style:   rapid.SampledFrom([]style{inEnvFile, inFlags, inYAML, inPod, inDocker}).Draw(t, "style"),
		size:    rapid.SampledFrom([]int{1, 2, 3}).Draw(t, "size"),
	}
	in.settings = []written{plainly("data-dir", rapid.SampledFrom([]string{"/var/lib/etcd", "/var/lib/etcd/{name}.etcd", "/data/etcd"}).Draw(t, "data"))}
	// A single member can do with etcd's defaults.
	if in.size > 1 || rapid.Bool().Draw(t, "set up") {
		in.settings = append(in.settings, plainly("name", "{name}"))
		in.drawPort(t, settings.ClientPort, 2379)
		in.drawPort(t, settings.PeerPort, 2380)
	}
	flags := slices.DeleteFunc(settings.Flags(in.version), func(f settings.Flag) bool {
		isFree := !settings.IsStructural(f.Name) && !settings.IsBootstrap(f.Name) && f.Name != "config-file"
		return !isFree || in.style == inYAML && f.Key(in.version) == ""
	})
	for _, f := range flags {
		if rapid.IntRange(0, 3).Draw(t, "has "+f.Name) == 3 {
			in.settings = append(in.settings, in.drawValue(t, f))
		}
	}
	return in
}

// drawPort draws a port's URLs and its kind of TLS.
func (in *installation) drawPort(t *rapid.T, p settings.Port, usual int) {
	security := rapid.SampledFrom([]string{"mutual", "none", "server", "auto"}).Draw(t, p.String()+" TLS")
	number := usual + rapid.SampledFrom([]int{0, 2000}).Draw(t, p.String()+" port")
	urls := func(choices ...string) string {
		var all []string
		for host := range strings.FieldsSeq(rapid.SampledFrom(choices).Draw(t, p.String()+" hosts")) {
			all = append(all, fmt.Sprintf("https://%s:%d", host, number))
		}
		if security == "none" {
			return strings.ReplaceAll(strings.Join(all, ","), "https:", "http:")
		}
		return strings.Join(all, ",")
	}
	listened, advertised := []string{"{ip}", "0.0.0.0", "{ip} 127.0.0.1", "localhost {ip}"}, []string{"{ip}", "{host}", "{host} {ip}"}
	if p == settings.ClientPort {
		listened, advertised = append(listened, "127.0.0.1"), append(advertised, "0.0.0.0", "db.corp", "{ip} 127.0.0.1")
	}
	in.settings = append(in.settings, plainly(p.Listen(), urls(listened...)), plainly(p.Advertise(), urls(advertised...)))
	add := func(name, value string) { in.settings = append(in.settings, plainly(p.Flag(name), value)) }
	if security == "auto" {
		add("auto-tls", "true")
	}
	if security == "server" || security == "mutual" {
		add("cert-file", "/etc/ssl/etcd/member.pem")
		add("key-file", "/etc/ssl/etcd/member-key.pem")
	}
	if security == "mutual" {
		add("trusted-ca-file", "/etc/ssl/etcd/ca.pem")
		in.settings = append(in.settings, in.spell(t, p.Flag("client-cert-auth"), rapid.SampledFrom([]string{"true", "false"}).Draw(t, "auth")))
	}
}

// accepted has values that etcd starts with, for the flags that do not take just any of their type.
var accepted = map[string][]string{
	"auto-compaction-mode":      {"periodic", "revision"},
	"auto-compaction-retention": {"0", "8", "+8", "30m"},
	"cipher-suites":             {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"},
	"election-timeout":          {"1000", "5000"},
	"force-new-cluster":         {"false"},
	"heartbeat-interval":        {"100", "200"},
	"listen-client-http-urls":   {"http://127.0.0.1:2382"},
	"listen-metrics-urls":       {"http://127.0.0.1:2381", "http://{ip}:2381,http://localhost:2381"},
	"log-format":                {"json", "console"},
	"log-level":                 {"info", "dpanic"},
	"log-outputs":               {"stderr", "stdout,/var/log/etcd/etcd.log"},
	"proxy":                     {"off"},
	"snapshot-count":            {"10000", "18446744073709551615"},
	"tls-max-version":           {"TLS1.3"},
	"tls-min-version":           {"TLS1.2"},
}

var acceptedByType = map[settings.Type][]string{
	settings.Bool:     {"true", "false"},
	settings.Number:   {"0", "5", "8000000000"},
	settings.Duration: {"0s", "5s", "1m30s"},
	settings.Items:    {"etcd", "a.corp,b.corp"},
	settings.Text:     {"*", "off", "null", "007", "a b", `{"maxsize": 100}`, "#1", "{name}"},
}

func (in *installation) drawValue(t *rapid.T, f settings.Flag) written {
	values := accepted[f.Name]
	if strings.HasSuffix(f.Name, "-file") {
		values = []string{"/etc/ssl/etcd/" + f.Name}
	}
	if values == nil {
		values = acceptedByType[f.Type]
	}
	// Templates often leave a value empty.
	if f.Type == settings.Text && f.Name != "proxy" {
		values = append(slices.Clone(values), "")
	}
	return in.spell(t, f.Name, rapid.SampledFrom(values).Draw(t, f.Name))
}

// spell draws one of the ways to write a value.
func (in *installation) spell(t *rapid.T, name, value string) written {
	flag, _ := settings.Lookup(name, in.version)
	ways := []string{value}
	switch flag.Type {
	case settings.Bool:
		ways = append(ways, strings.ToUpper(value), strings.ToUpper(value[:1])+value[1:])
		if in.style == inYAML {
			ways = append(ways, map[string]string{"true": "yes", "false": "off"}[value])
		} else {
			ways = append(ways, value[:1], map[string]string{"true": "1", "false": "0"}[value])
		}
	case settings.Number:
		n := sure(strconv.ParseUint(value, 10, 64))
		ways = append(ways, fmt.Sprintf("%#x", n), fmt.Sprintf("%#o", n), strings.Replace(value, "000", "_000", 1))
		if in.style == inYAML && n == 8e9 {
			ways = append(ways, "8e9", "8000000000.0")
		}
	case settings.Duration:
		d := sure(time.ParseDuration(value))
		ways = append(ways, fmt.Sprintf("%dms", d.Milliseconds()))
		if in.style == inYAML {
			ways = []string{strconv.FormatInt(int64(d), 10)}
		}
	case settings.Text, settings.Items:
	}
	return written{name, rapid.SampledFrom(ways).Draw(t, "spelling"), value}
}

// of fills in the nth member's own words.
func (in *installation) of(n int, text string) string {
	node := worldtest.Node(n)
	return strings.NewReplacer("{ip}", node.Address, "{host}", node.Name+".corp", "{name}", node.Name).Replace(text)
}

// meaning is what the nth member runs with.
func (in *installation) meaning(n int) (l settings.List) {
	for _, s := range in.settings {
		if s.meaning != "" {
			l.Set(s.name, in.of(n, s.meaning))
		}
	}
	return l.WithDefaults()
}

const (
	unitPath     = "/etc/systemd/system/etcd.service"
	manifestPath = "/etc/kubernetes/manifests/etcd.yaml"
)

// files are the texts that start the nth member, by path.
func (in *installation) files(n int) map[string]string {
	var variables, flags []string
	blocks := map[string]string{}
	for _, s := range in.settings {
		text := in.of(n, s.text)
		variables = append(variables, fmt.Sprintf("%s='%s'", settings.EnvName(s.name), text))
		flags = append(flags, fmt.Sprintf("'--%s=%s'", s.name, text))
		flag, _ := settings.Lookup(s.name, in.version)
		switch flag.YAMLType(in.version) {
		case settings.Text:
			text = "'" + text + "'"
		case settings.Items:
			text = "[" + text + "]"
		}
		if block, key, nested := strings.Cut(flag.Key(in.version), "."); nested {
			blocks[block] += "\n  " + key + ": " + text
		} else {
			blocks[block] = " " + text
		}
	}
	const service = "[Service]\nUser=etcd\nExecStart=/usr/local/bin/etcd"
	image, data := "registry.corp/etcd:v"+in.version.String(), in.meaning(n).Get("data-dir")
	switch in.style {
	case inEnvFile:
		return map[string]string{unitPath: service + "\nEnvironmentFile=/etc/etcd.env\n", "/etc/etcd.env": strings.Join(variables, "\n")}
	case inFlags:
		return map[string]string{unitPath: service + " " + strings.Join(flags, " ")}
	case inDocker:
		return map[string]string{unitPath: fmt.Sprintf("[Service]\nExecStart=/usr/bin/docker run --net=host -v %s:%[1]s %s etcd %s", data, image, strings.Join(flags, " "))}
	case inPod:
		return map[string]string{manifestPath: fmt.Sprintf("spec:\n  volumes: [{name: data, hostPath: {path: %s}}]\n  containers:\n"+
			"  - {name: etcd, image: '%s', volumeMounts: [{name: data, mountPath: %[1]s}], command: [etcd, %[3]s]}", data, image, strings.Join(flags, ", "))}
	}
	config := ""
	for _, key := range slices.Sorted(maps.Keys(blocks)) {
		config += key + ":" + blocks[key] + "\n"
	}
	return map[string]string{unitPath: service + " --config-file /etc/etcd.conf", "/etc/etcd.conf": config}
}

// hosts are the running members, as they would be observed.
func (in *installation) hosts(ca *pki.CA) facts.Hosts {
	var members []facts.Member
	for n := 1; n <= in.size; n++ {
		l := in.meaning(n)
		// etcd keeps a member's URLs sorted.
		peerURLs := slices.Sorted(slices.Values(l.Items(settings.PeerPort.Advertise())))
		members = append(members, facts.Member{ID: uint64(n), Name: l.MemberName(), PeerURLs: peerURLs, ClientURLs: l.Items(settings.ClientPort.Advertise())})
	}
	hosts := worldtest.Bare(worldtest.Cluster(in.size)).Hosts
	for i, h := range hosts {
		pair := sure(ca.Issue(pki.Request{Hosts: []string{h.Address, h.Node + ".corp", "db.corp"}, Server: true, Client: true}, pki.Profile{}, worldtest.Now))
		texts := in.files(i + 1)
		texts["/etc/ssl/etcd/ca.pem"], texts["/etc/ssl/etcd/member.pem"], texts["/etc/ssl/etcd/member-key.pem"] = string(ca.Cert), string(pair.Cert), string(pair.Key)
		for file, text := range texts {
			h.Files[file] = worldtest.File(render.File{Content: []byte(text), Mode: 0o600}, worldtest.Now.Add(-time.Hour))
		}
		h.Version, h.Bin, h.Runtimes = in.version, "/usr/local/bin", []spec.Runtime{spec.Docker, spec.StaticPod}
		h.Own = &facts.Program{Path: "/usr/local/bin/etcd", Version: in.version, Ctl: true, Utl: true}
		h.Account = &facts.Account{UID: 999, GID: 999}
		start(h)
		data := h.Settings().Get("data-dir")
		h.Stores = map[string]facts.Store{data: {
			WALDir: path.Join(data, "member/wal"), ClusterID: worldtest.ClusterID, MemberID: members[i].ID, DBSize: 1, FileSystem: "ext4", Free: 50 << 30, FreeInodes: -1,
		}}
		h.Etcd = facts.Answer{Up: true, Serving: true, ID: members[i].ID, ClusterID: worldtest.ClusterID, Leader: 1, Members: members}
	}
	return hosts
}

// start has a host's member run from the files that the host has now.
func start(h *facts.Host) {
	read := func(file string) (string, bool) { return h.Files[file].Text, h.Files[file].Exists }
	unit := settings.ParseUnit(settings.Source{Path: unitPath, Text: h.Files[unitPath].Text})
	launch, uid := unit.Launch(read), h.Account.UID
	h.Service = facts.Service{Name: render.UnitName, Loaded: true, Enabled: true, State: "active", Paths: []string{unitPath}, User: unit.Get("Service", "User")}
	h.Runtime, h.Container = spec.Systemd, settings.DockerRun(launch, read)
	if h.Container != nil {
		h.Runtime = spec.Docker
	}
	if manifest, isPod := read(manifestPath); isPod {
		h.Runtime, h.Container = spec.StaticPod, sure(settings.ParsePod(settings.Source{Text: manifest}))
		h.Service, h.Pod = facts.Service{Enabled: true, State: "active"}, facts.Pod{Manifest: manifestPath, File: manifestPath}
	}
	if h.Container != nil {
		launch, uid, h.Account = h.Container.Launch, 0, &facts.Account{}
	}
	config := settings.Resolve(launch, h.Version, read)
	config.Settings = config.Settings.Canonical()
	h.Configured = &config
	h.Process = &facts.Process{UID: uid, Started: worldtest.Now, Config: config, Version: h.Version}
}
