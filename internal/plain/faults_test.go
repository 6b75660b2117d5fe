package plain

import (
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

func TestAFaultOnTwoHostsLosesNothingAsOneFinding(t *testing.T) {
	nodes := Nodes{{Name: "etcd1", Address: "10.0.0.1"}, {Name: "etcd2", Address: "10.0.0.2"}}
	on := func(i int, summary string, fix facts.Fix) facts.Finding {
		return facts.Finding{Check: checkname.Member, Severity: facts.Warning, Address: nodes[i].Address, Summary: summary, Fix: fix}
	}
	for _, c := range []struct {
		name         string
		found        facts.Findings
		summary, fix string
	}{
		{
			"the same advice",
			facts.Findings{on(0, "It is off.", facts.Say("Start it.")), on(1, "It is off.", facts.Say("Start it."))},
			"etcd1: It is off. The same goes for etcd2.", "Start it.",
		},
		{
			"advice that names each member",
			facts.Findings{on(0, "It is off.", facts.Say("Start etcd1.")), on(1, "It is off.", facts.Say("Start etcd2."))},
			"etcd1: It is off. The same goes for etcd2.", facts.Say("Start etcd1.").Then(facts.Say("Start etcd2.")).String(),
		},
		{
			"other figures",
			facts.Findings{on(0, "It is full in 50 min.", nil), on(1, "It is full in 2 min.", nil)},
			"etcd1: It is full in 50 min. The same goes for etcd2, with other figures.", "",
		},
	} {
		got := nodes.Faults(c.found)
		if len(got) != 1 || got[0].Summary != c.summary || got[0].Fix.String() != c.fix {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
