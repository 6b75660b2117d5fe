package plan_test

import (
	"net/netip"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func keepRules(clients ...string) edit { return func(w *facts.World) { KeepRules(w, clients) } }

func listClients(clients ...string) edit {
	return func(w *facts.World) { w.Cluster.Firewall.Clients = append(spec.Networks{}, clients...) }
}

func TestFirewall(t *testing.T) {
	const closeAll = "1:close-firewall 1:disconnect 2:close-firewall 2:disconnect 3:close-firewall 3:disconnect | finish"
	tell(t, []story{
		{name: "rules that are as the file says", then: keepRules()},
		{name: "a firewall, and no key", then: func(w *facts.World) { RunFirewalld(w.Hosts[0]) }},
		{name: "the key, and no firewall", then: func(w *facts.World) { w.Cluster.Firewall.Enabled = new(true) }},
		{name: "the key is taken out", then: inOrder(keepRules(), func(w *facts.World) { w.Cluster.Firewall = spec.Firewall{} }), says: "stay as they are"},
		{name: "the key is new", then: func(w *facts.World) {
			w.Cluster.Firewall.Enabled = new(true)
			RunFirewalld(w.Hosts[0])
		}, want: "1:open-firewall | finish", says: "firewalld ... 2380 for 10.0.0.12, 10.0.0.13; ... 2379 for 10.0.0.12, 10.0.0.13, anyone"},
		{name: "it was switched on over a member, whose own connections hang", then: func(w *facts.World) {
			w.Cluster.Firewall.Enabled = new(true)
			RunFirewalld(w.Hosts[1])
			w.Hosts[1].Etcd.Serving = false
		}, want: "2:open-firewall | 2:start | 2:await | finish"},
		{name: "a reload has dropped nothing, and a hand has", then: inOrder(keepRules(), func(w *facts.World) {
			w.Hosts[1].Firewall.Present = w.Hosts[1].Firewall.Present.InForce()
		}), want: "2:open-firewall | finish"},
		{name: "a newcomer is let in before it is added", nodes: 1, then: inOrder(keepRules(), func(w *facts.World) { Add(w, 2).Probe = &facts.Probe{} }),
			want: "begin | 1:open-firewall | try-paths | 2:prepare 2:install 2:write | 2:add-member 2:start 2:promote 2:await | finish"},
		{name: "a leaver is shut out after it has left", nodes: 2, then: inOrder(keepRules(), issueApp, func(w *facts.World) { Drop(w, 2) }),
			want: "2:remove-member | 2:stop 2:set-aside 2:close-firewall 2:uninstall | 1:close-firewall 1:disconnect | finish", says: "firewalld ... 2380 for 10.0.0.12", never: "--confirm"},
		{name: "the hosts that answer close while one is out of reach", then: inOrder(keepRules(), listClients(), func(w *facts.World) { Unplug(w.Hosts[2]) }),
			want: "1:close-firewall 1:disconnect 2:close-firewall 2:disconnect | finish"},
		{name: "that one may call from an address that only it knows", then: inOrder(keepRules(), func(w *facts.World) {
			state, unknown := &w.Hosts[0].Firewall, netip.MustParsePrefix("10.0.5.13/32")
			*state = state.Adding(state.RulesFor([]firewall.Opening{{Port: 2380, From: unknown}, {Port: 2379, From: unknown}}))
			Unplug(w.Hosts[2])
		})},
		{name: "a drained member closes too", then: inOrder(keepRules(), listClients(), func(w *facts.World) { Drain(w.Hosts[2], false) }),
			want: "1:close-firewall 1:disconnect 2:close-firewall 2:disconnect 3:close-firewall | finish"},
		{name: "it keeps the rules for the port that it comes back at", then: inOrder(keepRules(), func(w *facts.World) {
			Drain(w.Hosts[2], false)
			w.Cluster.Nodes[2].Etcd.PeerPort = 2480
		}), want: "3:open-firewall | finish"},
		{name: "a connection has outlasted its rule", then: inOrder(keepRules("10.0.8.0/24"), connect, func(w *facts.World) {
			w.Hosts[0].Firewall.Connections = []firewall.Connection{{From: netip.MustParseAddr("10.0.9.1"), Port: 2379}}
		}), want: "1:disconnect | finish", says: "cut off 10.0.9.1"},
		{name: "a new port is opened and tried before the member moves", nodes: 1, then: inOrder(keepRules(), func(w *facts.World) {
			w.Cluster.Etcd.ClientPort = 2479
			w.MoveTrials = []facts.MoveTrial{{Move: plan.Moves(Reassess(*w))[0]}}
		}), want: "1:open-firewall | try-moves | 1:write | 1:restart | 1:close-firewall 1:disconnect | finish"},
		{name: "destroy removes them, key or no key", nodes: 1, job: &jobs.Destroy{},
			then: inOrder(keepRules(), func(w *facts.World) { w.Cluster.Firewall = spec.Firewall{} }), want: "begin(destroy) | 1:stop 1:set-aside 1:close-firewall 1:uninstall | forget-cluster"},
		{name: "fewer clients, and none is known", then: inOrder(keepRules(), listClients()), want: closeAll, never: "--confirm"},
		{name: "a caller is shut out", then: inOrder(keepRules("10.0.9.0/24"), connect, listClients()), want: closeAll, says: "cut off 10.0.9.1 (connected now). --confirm"},
		{name: "a caller stays listed", then: inOrder(keepRules("10.0.9.0/24", "10.0.8.0/24"), connect, listClients("10.0.9.0/24")), want: closeAll, never: "--confirm"},
		{name: "an issued client may be anywhere", then: inOrder(keepRules(), issueApp, listClients()), want: closeAll, says: "cut off app"},
		{name: "a wider range takes a narrow one's place", then: inOrder(keepRules("10.0.9.0/24"), issueApp, connect, listClients("10.0.0.0/16")),
			want: "1:open-firewall 2:open-firewall 3:open-firewall | " + closeAll, never: "--confirm"},
	})
}
