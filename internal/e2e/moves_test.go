//go:build lab

package e2e

import (
	"fmt"
	"maps"
	"testing"

	"etcdwiz/internal/lab"
)

// blockTraffic has bare nftables on host k act on the packets that match. hook is input or output.
func blockTraffic(r *rig, k int, hook, rule string) {
	r.t.Helper()
	r.On(k, fmt.Sprintf("nft 'add table inet block; add chain inet block c { type filter hook %s priority -10; }; add rule inet block c %s'", hook, rule))
}

func unblockTraffic(r *rig, k int) { r.t.Helper(); r.On(k, "nft delete table inet block") }

// TestSweepBlockedMoves changes ports and addresses while one path to the new place is blocked.
func TestSweepBlockedMoves(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.save()
	r.apply()
	r.must("backup", "--out", "before.db")
	original := r.file.Etcd
	set := func(key string, port int) {
		r.file.Etcd = maps.Clone(original)
		r.file.Etcd[key] = port
		r.save()
	}
	refusal := func(args ...string) (summary string) {
		r.t.Helper()
		r.untouched(func() { summary = r.refused("network", append(args, "--yes", "--confirm", r.file.Name)...).Summary })
		return summary
	}

	r.story("one member cannot call out to the new peer port of one other")
	set("peer-port", 2480)
	blockTraffic(r, 1, "output", "ip daddr "+r.Address(3)+" tcp dport 2480 drop")
	r.contains(refusal("apply"), r.Address(3)+":2480, is blocked from "+r.Address(1)+".")
	r.contains(refusal("restore", "before.db"), r.Address(3)+":2480")
	r.contains(refusal("replace", name(3)), r.Address(3))
	unblockTraffic(r, 1)

	r.story("the new client port rejects the laptop alone")
	set("client-port", 2479)
	blockTraffic(r, 2, "input", "ip saddr "+laptopAddress+" tcp dport 2479 reject with tcp reset")
	r.contains(refusal("apply"), r.Address(2)+":2479, is blocked from this machine.")
	unblockTraffic(r, 2)

	r.story("a new address, with the port that etcd holds at the old one")
	const moved = "10.77.0.112"
	r.On(2, "ip address add "+moved+"/24 dev eth0")
	blockTraffic(r, 2, "input", "ip daddr "+moved+" tcp dport 2380 reject")
	r.file.Nodes[1].Address, r.file.Nodes[1].SSH = moved, keys{"host": r.Address(2)}
	set("peer-port", 2380)
	r.contains(refusal("apply"), moved+":2380, is blocked")
	unblockTraffic(r, 2)
	r.file.Nodes[1] = r.node(2)

	r.story("with the trial waived, the first member moves back and no other follows")
	set("peer-port", 2480)
	for _, k := range r.all() {
		blockTraffic(r, k, "input", "tcp dport 2480 reject")
	}
	r.run("apply", "--yes", "--skip-check", "network").exits(1).says("Not every member reaches", "has its old files back, and serves again")
	members := r.etcdctl("member", "list").exits(0)
	for _, k := range r.all() {
		members.says(r.Address(k) + ":2380")
		unblockTraffic(r, k)
	}

	r.story("with nothing in the way, all move")
	r.apply()
	r.oneCluster()
	r.settled()

	r.story("a recovery tries the new port, though no member runs to answer at the old one")
	set("client-port", 2479)
	for _, k := range r.all() {
		r.On(k, "systemctl kill -s KILL etcd; systemctl stop etcd")
		blockTraffic(r, k, "input", "tcp dport 2479 reject")
	}
	r.contains(refusal("recover"), ":2479, is blocked")
}

// TestSweepMoveThroughKeptFirewalls has etcdwiz open the new ports itself, while something else blocks one.
func TestSweepMoveThroughKeptFirewalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, lab.Kinds(lab.Locked, lab.UFW))
	r.file.Firewall = keys{"enabled": true, "clients": []string{laptopAddress}}
	r.save()
	r.apply()

	r.file.Etcd["client-port"], r.file.Etcd["peer-port"] = 2479, 2480
	r.save()
	blockTraffic(r, 2, "input", "tcp dport 2480 reject")
	before := r.invocation(1) + r.invocation(2)
	r.contains(r.refused("network", "apply", "--yes").Summary, "peer port of "+name(2))
	r.equal("the members' processes", r.invocation(1)+r.invocation(2), before)

	unblockTraffic(r, 2)
	r.apply()
	r.oneCluster()
	r.settled()
}
