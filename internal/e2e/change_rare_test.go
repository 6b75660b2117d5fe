//go:build lab

package e2e

import (
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

func changesInTrouble(t *testing.T) {
	r := newRig(t, 4)
	r.file.Nodes = r.file.Nodes[:3]
	u := putToUse(r)

	u.story("a newcomer that cannot start")
	u.seat(1, 2, 3, 4)
	u.file.Nodes[3].Etcd = keys{"options": keys{"cipher-suites": "TLS_NO_SUCH_SUITE"}}
	u.save()
	u.run("apply", "--yes").exits(1).says("TLS_NO_SUCH_SUITE", "etcd4 was taken off the member list again")
	u.unharmed("a failed join")
	u.seat(1, 2, 3)
	u.save()
	u.listed(1, 2, 3)

	u.story("a follower's host dies")
	dead := u.leader()%3 + 1
	u.Crash(dead)
	u.file.Nodes[dead-1].Address = u.Address(4)
	u.change("replace it on another host", "replace", name(dead))
	hosts := []int{1, 2, 3}
	hosts[dead-1] = 4
	u.listed(hosts...)
	u.oneCluster()
	u.settled()
}

// listed fails unless the member list holds exactly these hosts.
func (u inUse) listed(hosts ...int) {
	u.t.Helper()
	list := u.etcdctl("member", "list").exits(0)
	for _, k := range hosts {
		list.says("://" + u.Address(k) + ":2380")
	}
	if strings.Count(list.stdout, "\n") != len(hosts) {
		u.t.Fatalf("want %d members from %s", len(hosts), list)
	}
}

// changesFromOne begins with what older installers leave: one plain member, here of a release
// that has no learners.
func changesFromOne(t *testing.T) {
	r := newRig(t, 3)
	r.file.Nodes, r.file.TLS = r.file.Nodes[:1], keys{"enabled": false}
	r.file.Etcd["source"] = lab.Programs(t, "3.3")
	u := putToUse(r)

	u.file.TLS = nil
	u.change("one member, plain to TLS", "apply", "--confirm", "prod").says("pauses", "connected now")
	u.seat(1, 2, 3)
	u.change("grow from 1 to 3 on 3.3", "apply").says("no learners")
	u.upgrade("3.3 to 3.4", "3.4")

	const moved = "10.77.0.112"
	u.On(2, "ip address add "+moved+"/24 dev eth0")
	u.file.Nodes[1].Address, u.file.Nodes[1].SSH = moved, keys{"host": u.Address(2)}
	u.change("a new address", "apply", "--confirm", "prod").says("connected now")
	u.etcdctl("member", "list").exits(0).says("https://"+moved+":2380", "https://"+moved+":2379")
	u.settled()

	u.shrink("shrink from 3 to 1", 1, 2)
	u.settled()
}
