package check_test

import (
	"net/netip"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestBlockedMoves(t *testing.T) {
	laptop := netip.MustParseAddr("10.0.9.1")
	peer := facts.Move{Node: "etcd1", OldNode: "etcd1", Peer: true, From: "10.0.0.11:2380", To: "10.0.0.11:2480"}
	client := facts.Move{Node: "etcd1", OldNode: "etcd1", From: "10.0.0.11:2379", To: "10.0.0.11:2479"}
	tried := func(move facts.Move, caller string, before, after facts.Outcome) func(*facts.World) {
		return func(w *facts.World) {
			w.Cluster.Nodes[0].Etcd.ClientPort, w.Cluster.Nodes[0].Etcd.PeerPort = 2479, 2480
			w.MoveTrials = []facts.MoveTrial{{Move: move, Caller: caller, Old: before, New: after}}
			if caller == "" {
				w.MoveTrials[0].Source = laptop
			}
		}
	}
	// opened has the file list these clients, and the first host's firewall has its rules for the new ports.
	opened := func(clients ...string) func(*facts.World) {
		return func(w *facts.World) {
			KeepRules(w, spec.Networks{laptop.String()})
			tried(client, "", facts.Open, facts.Dropped)(w)
			w.Cluster.Firewall.Clients = append(spec.Networks{}, clients...)
			s := w.Seats()[0]
			s.Host.Firewall = s.Host.Firewall.Adding(s.Host.Firewall.Missing(w.WantedOpenings(s)))
		}
	}
	expectOf(t, checkname.Network, Built(Cluster(3)), []fault{
		{name: "the new port answers", do: tried(peer, "etcd2", facts.Open, facts.Open)},
		{name: "a member is kept from the peer port", do: tried(peer, "etcd2", facts.Open, facts.Dropped), want: "error 10.0.0.11", says: "10.0.0.11:2480, is blocked from 10.0.0.12"},
		{name: "by its own firewall", do: tried(peer, "etcd2", facts.Open, facts.Withheld), want: "error 10.0.0.12"},
		{name: "and the old address is gone", do: tried(peer, "etcd2", facts.NoRoute, facts.Rejected), want: "error 10.0.0.11"},
		{name: "the laptop is kept from the client port", do: tried(client, "", facts.Open, facts.Dropped), want: "error 10.0.0.11", says: "from this machine"},
		{name: "a caller that the old port did not answer", do: tried(client, "etcd2", facts.Dropped, facts.Dropped)},
		{name: "a host is too slow", do: tried(peer, "etcd2", facts.Open, facts.Late), want: "warning 10.0.0.11", says: "has shown nothing"},
		{name: "the plan will open the firewall", do: func(w *facts.World) {
			KeepRules(w, nil)
			tried(peer, "etcd2", facts.Open, facts.NoRoute)(w)
		}},
		{name: "it has, and something else blocks", do: opened(laptop.String()), want: "error 10.0.0.11"},
		{name: "the file shuts the laptop out", do: opened()},
		{name: "clients have a rule for the old port only, and none is connected", do: func(w *facts.World) {
			tried(client, "etcd2", facts.Open, facts.Open)(w)
			RunFirewalld(w.Hosts[0])
			w.Hosts[0].Firewall.Present = w.Hosts[0].Firewall.RulesFor([]firewall.Opening{{Port: 2379}})
		}, want: "error 10.0.0.11", says: "from clients"},
	})
}
