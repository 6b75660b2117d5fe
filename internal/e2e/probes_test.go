//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// shadowProgram puts a script before a program of host k, and returns the function that takes it away.
func shadowProgram(r *rig, k int, program, script string) (remove func()) {
	r.t.Helper()
	path := "/usr/local/sbin/" + program
	r.write(r.disk(k, "/root/shadow"), "#!/bin/sh\n"+script+"\n")
	r.On(k, "install -m 755 /root/shadow "+path)
	return func() { r.On(k, "rm "+path) }
}

// filterTraffic gives host k one rule, in place of the last one. The hook is input or output.
func filterTraffic(r *rig, k int, hook, rule string) {
	r.t.Helper()
	unfilterTraffic(r, k)
	r.On(k, fmt.Sprintf("nft 'add table inet f; add chain inet f c { type filter hook %s priority 0; }; add rule inet f c %s'", hook, rule))
}

func unfilterTraffic(r *rig, k int) {
	r.t.Helper()
	r.On(k, "nft 'add table inet f; delete table inet f'")
}

// networkFindings has a line for each finding about the network.
func networkFindings(res result) string {
	var lines []string
	for _, f := range decode[report](res).Findings {
		if f.Check == "network" {
			lines = append(lines, f.Severity+" "+f.Address+": "+strings.Join(f.Evidence, "; "))
		}
	}
	return strings.Join(lines, "\n")
}

// loginProcesses expands, in a shell, to the IDs of the processes that a login has started with sudo.
const loginProcesses = "$(grep -lsa SUDO_USER= /proc/[0-9]*/environ | cut -d/ -f3)"

// awaitNoProbe waits until host k has no process that a login has started.
func awaitNoProbe(r *rig, k int) {
	r.t.Helper()
	r.eventually("no probe is left", func() error {
		if left, _ := r.Try(k, "for pid in "+loginProcesses+"; do ps -o args= $pid; done"); left != "" {
			return fmt.Errorf("host %d runs:\n%s", k, left)
		}
		return nil
	})
}

func TestLabProbes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, lab.Kinds(lab.Debian12, lab.Debian12, lab.Rust))
	nodes := r.file.Nodes

	r.story("a stand-in that gets its calls as systemd 219 passes them sees their source")
	shadowProgram(r, 2, "systemd-socket-activate", `exec /usr/bin/systemd-socket-activate --inetd "$@"`)
	r.On(1, `ip addr add 10.77.0.51/24 dev eth0; nft 'add table ip n; add chain ip n c { type nat hook postrouting priority 100; }
		add rule ip n c ip daddr 10.77.0.12 tcp dport 2380 snat to 10.77.0.51'`)
	r.file.Nodes = nodes[:2]
	r.save()
	r.apply()
	r.contains(r.On(1, "openssl x509 -in /etc/etcd/pki/peer.crt -noout -ext subjectAltName"), "10.77.0.51")
	r.file.Nodes = nodes
	r.save()

	r.story("members that let in only each other are named, by plan")
	filterTraffic(r, 1, "input", "ip saddr 10.77.0.13 tcp dport 2380 drop")
	filterTraffic(r, 2, "input", "ip saddr 10.77.0.13 tcp dport 2380 reject with tcp reset")
	r.equal("the findings", networkFindings(r.run("plan", "--json").exits(1)),
		"error 10.77.0.11: 10.77.0.13 to 10.77.0.11:2380: dropped, with no answer to several packets\n"+
			"error 10.77.0.12: 10.77.0.13 to 10.77.0.12:2380: refused, though a program listens there")
	awaitNoProbe(r, 3)
	unfilterTraffic(r, 1)
	unfilterTraffic(r, 2)

	r.story("a newcomer that lets nothing out is named")
	filterTraffic(r, 3, "output", "ip daddr 10.77.0.11 tcp dport 2380 drop")
	r.equal("the findings", networkFindings(r.run("plan", "--json").exits(1)),
		"error 10.77.0.13: 10.77.0.13 to 10.77.0.11:2380: dropped before it left the caller")

	r.story("two lost packets and a slow shell are no firewall")
	filterTraffic(r, 3, "input", "tcp dport 2380 ip saddr 10.77.0.11 quota until 130 bytes drop")
	removeSlowBash := shadowProgram(r, 2, "bash", `sleep 2.5; exec /bin/bash "$@"`)
	r.equal("the findings", networkFindings(r.must("plan", "--json")), "")
	removeSlowBash()
	unfilterTraffic(r, 3)

	r.story("a killed run leaves nothing, even with a guard gone and a caller that stays")
	shadowProgram(r, 1, "bash", `exec /bin/bash -c 'exec 3<>/dev/tcp/10.77.0.13/2380; touch /run/called; read -r _ <&3'`)
	run := r.start("plan")
	r.eventually("the stand-in has a caller", func() error { _, err := r.Try(1, "rm /run/called"); return err })
	// The guards are the shells that have lost their parent.
	r.On(3, "for pid in "+loginProcesses+`; do [ "$(ps -o ppid=,comm= $pid | xargs)" = "1 sh" ] && exec kill -KILL $pid; done; exit 1`)
	run.kill()
	awaitNoProbe(r, 3)
}
