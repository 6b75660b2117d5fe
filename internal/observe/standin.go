package observe

import (
	_ "embed"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// A stand-in holds the ports of a member that does not run, since a firewall that rejects looks
// the same as a closed port.

// standInTag is in a stand-in's command line.
const standInTag = "etcdwiz-stand-in"

func needsStandIn(h *facts.Host) bool { return h.Process == nil && h.Service.State != "activating" }

//go:embed scripts/listen.sh
var listenScript shell.File

// startStandIn is code that prints the stand-in's process ID, or nothing if there can be none.
func startStandIn(m spec.Member, lifetime time.Duration) shell.Code {
	return listen([]string{bindAddress(m, m.ClientPort), bindAddress(m, m.PeerPort)}, m.PeerPort, 1, lifetime)
}

// listen is startStandIn for any addresses. The stand-in is ready once so many sockets listen on the last one's port.
func listen(addresses []string, lastPort, sockets int, lifetime time.Duration) shell.Code {
	return listenScript.Call(shell.Vars{
		"port_hex": fmt.Sprintf("%04X", lastPort), "sockets": strconv.Itoa(sockets),
		"seconds": strconv.Itoa(int(lifetime.Seconds())), "tag": standInTag,
	}, addresses...)
}

// endStandIn looks for the tag first, because the ID of a stand-in that has ended may be another process's.
func endStandIn(pid string) shell.Code {
	return shell.Format("! grep -qs %s /proc/%s/cmdline || kill %[2]s\n", standInTag, pid)
}

func bindAddress(m spec.Member, port int) string {
	if ip, err := netip.ParseAddr(m.Address); err == nil && ip.IsLoopback() {
		return net.JoinHostPort(m.Address, strconv.Itoa(port))
	}
	return strconv.Itoa(port)
}
