package observe

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// socket is one end of a connection, and the process that holds it.
type socket struct {
	local, remote string
	pid           int
}

// The processes on each host.
const (
	etcdPID = iota + 100
	sshdPID
	tunnelPID
	relayPID
	backupPID
	patroniPID
)

func kernelText(address string) string {
	a := netip.MustParseAddrPort(address)
	raw := a.Addr().AsSlice()
	slices.Reverse(raw)
	return fmt.Sprintf("%X:%04X", raw, a.Port())
}

// tableOf is what the script prints on a host with these sockets, parsed.
func tableOf(node string, sockets []socket) socketTable {
	var rows, holders string
	for i, s := range sockets {
		rows += fmt.Sprintf("  %d: %s %s 01 0:0 0:0 0 999 0 %d 1\n", i, kernelText(s.local), kernelText(s.remote), 5000+i)
		holders += fmt.Sprintf("/proc/%d\n%d\n", s.pid, 5000+i)
	}
	programs := ""
	for i, name := range []string{"etcd", "sshd-session", "sshd-session", "cat", "etcdctl", "patroni"} {
		programs += fmt.Sprintf("/proc/%d/comm:%s\n", etcdPID+i, name)
	}
	output := strings.Join([]string{
		"", "connections\n" + rows, "sockets\n" + holders, "programs\n" + programs,
		fmt.Sprintf("backups\n/proc/%d/cgroup\n", backupPID), fmt.Sprintf("ancestors\n/proc/%d\n", sshdPID),
	}, "\n"+mark+" ")
	list := settings.List{{Name: "listen-client-urls", Value: "https://0.0.0.0:2379"}}
	return parseSocketTable(&facts.Host{Node: node, Process: &facts.Process{PID: etcdPID, Config: settings.Config{Settings: list}}}, output)
}

func TestCallersAreToldFromMembersAndEtcdwiz(t *testing.T) {
	const port = "10.0.0.11:2379"
	local := func(pid int) []socket {
		return []socket{{port, "10.0.0.11:40000", etcdPID}, {"10.0.0.11:40000", port, pid}}
	}
	fromSecond := []socket{{port, "10.0.0.12:40000", etcdPID}}
	for _, c := range []struct {
		name          string
		first, second []socket
		want          string
	}{
		{name: "nobody"},
		{name: "from outside, twice", first: []socket{{port, "10.0.9.1:40000", etcdPID}, {port, "10.0.9.1:40001", etcdPID}}, want: "10.0.9.1 10.0.0.11:2379"},
		{name: "a local program", first: local(patroniPID), want: "10.0.0.11 10.0.0.11:2379 etcd1 patroni"},
		{name: "the member's own gateway", first: local(etcdPID)},
		{name: "a tunnel", first: local(tunnelPID)},
		{name: "a relay", first: local(relayPID)},
		{name: "a scheduled backup", first: local(backupPID)},
		{name: "a local caller that has hung up", first: local(patroniPID)[:1]},
		{name: "another program's port", first: []socket{{"10.0.5.5:2379", "10.0.9.1:40000", patroniPID}}},
		{name: "another member", first: fromSecond, second: []socket{{"10.0.0.12:40000", port, etcdPID}}},
		{name: "a program on another member's host", first: fromSecond, second: []socket{{"10.0.0.12:40000", port, patroniPID}}, want: "10.0.0.12 10.0.0.11:2379 etcd2 patroni"},
	} {
		t.Run(c.name, func(t *testing.T) {
			callers := callersIn([]socketTable{tableOf("etcd1", c.first), tableOf("etcd2", c.second)})
			got := ""
			for _, caller := range callers["etcd1"] {
				got += fmt.Sprintln(caller.From, caller.To, caller.Node, caller.Program)
			}
			if strings.TrimSpace(got) != c.want || callers["etcd2"] != nil {
				t.Errorf("got %v, want %q", callers, c.want)
			}
		})
	}
}
