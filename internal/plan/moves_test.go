package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	. "etcdwiz/internal/worldtest"
)

func TestMoves(t *testing.T) {
	const newAddress = "10.0.0.12:2380>10.0.1.2:2380 10.0.0.12:2379>10.0.1.2:2379"
	newPeerPort := func(w *facts.World) { w.Cluster.Nodes[1].Etcd.PeerPort = 2480 }
	for _, c := range []struct {
		name string
		then edit
		want string
	}{
		{"nothing changes", func(*facts.World) {}, ""},
		{"a newcomer has no old port", func(w *facts.World) { Add(w, 4) }, ""},
		{"a peer port", newPeerPort, "10.0.0.12:2380>10.0.0.12:2480"},
		{"a client port", func(w *facts.World) { w.Cluster.Nodes[1].Etcd.ClientPort = 2479 }, "10.0.0.12:2379>10.0.0.12:2479"},
		{"an address", func(w *facts.World) { w.Cluster.Nodes[1].Address = "10.0.1.2" }, newAddress},
		{"a wiped member", inOrder(newPeerPort, func(w *facts.World) { Wipe(w.Hosts[1]) }), "10.0.0.12:2380>10.0.0.12:2480"},
		{"no member runs", inOrder(newPeerPort, stopAll), "10.0.0.12:2380>10.0.0.12:2480"},
		{"a name, and the address behind it", func(w *facts.World) {
			w.Cluster.Nodes[1].Address, w.Cluster.Nodes[1].Hostname = "10.0.1.2", "b.example.com"
		}, "10.0.0.12:2380>b.example.com:2380 10.0.0.12:2380>10.0.1.2:2380 10.0.0.12:2379>b.example.com:2379 10.0.0.12:2379>10.0.1.2:2379"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			c.then(&w)
			var moves []string
			for _, m := range plan.Moves(Reassess(w)) {
				moves = append(moves, fmt.Sprintf("%s>%s", m.From, m.To))
			}
			if got := strings.Join(moves, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
