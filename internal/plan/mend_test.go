package plan_test

import (
	"strings"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	. "etcdwiz/internal/worldtest"
)

func TestMends(t *testing.T) {
	finding := func(check checkname.Name, address string, fix facts.Fix) facts.Finding {
		return facts.Finding{Check: check, Severity: facts.Error, Address: address, Fix: fix}
	}
	mode := func(address string) facts.Finding {
		return finding(checkname.Access, address, facts.OnHost(address, "chmod").Undoable(facts.Undo{}))
	}
	restart := func(address string) facts.Finding {
		return finding(checkname.Drift, address, facts.OnHost(address, "restart").Undoable(facts.Undo{Restarts: true}))
	}
	const first, second = "10.0.0.11", "10.0.0.12"
	removal := finding(checkname.ClusterID, first, facts.OnHost(first, "mv").Then(restart(first).Fix))
	forced := facts.Finding{Check: checkname.ForceNewCluster, Severity: facts.Warning, Address: first, Fix: facts.ByHand("Remove it.")}
	for _, c := range []struct {
		name       string
		secondDown bool
		findings   facts.Findings
		want, note string
	}{
		{"one step a host", false, facts.Findings{mode(first), restart(first), restart(second)}, "etcd1 chmod;etcd2 restart;", "keeps the old files"},
		{"a fix that needs a decision holds back its host", false, facts.Findings{removal, restart(first), mode(second)}, "etcd2 chmod;", ""},
		{"the member that is down comes first", true, facts.Findings{restart(first), restart(second)}, "etcd2 restart;", "10.0.0.11 is not restarted until"},
		{"a restart would drop the other members", false, facts.Findings{forced, restart(first)}, "", "force-new-cluster"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			if c.secondDown {
				Stop(w.Hosts[1])
			}
			p := plan.Mends(w, c.findings, func(plan.Step) bool { return false })
			got := ""
			for _, s := range p.Steps {
				got += s.Node + " " + s.Diff + ";"
			}
			if notes := strings.Join(p.Notes, " "); got != c.want || !strings.Contains(notes, c.note) {
				t.Errorf("got %q with the notes %q, want %q and %q", got, notes, c.want, c.note)
			}
			if again := plan.Mends(w, c.findings, func(plan.Step) bool { return true }); len(again.Steps) > 0 {
				t.Errorf("a step is tried twice: %+v", again.Steps)
			}
		})
	}
}
