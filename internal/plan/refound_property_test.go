package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	. "etcdwiz/internal/worldtest"
)

// refounds returns the first harm that a restore or a recovery does.
func (m *model) refounds() error {
	for _, h := range m.machines {
		fenced := slices.ContainsFunc(m.plan.Confirmations, func(c plan.Confirmation) bool { return c.Flag == "fenced" && c.Word == h.name })
		if h.unplugged && !fenced {
			return fmt.Errorf("nobody answers for %s", h.name)
		}
	}
	staged, committed := map[*machine]bool{}, false
	for _, s := range m.plan.Steps {
		h, harm := m.find(func(h *machine) bool { return h.name == s.Node }), false
		switch a := s.Action.(type) {
		case plan.Begin:
			committed = a.Restoration.Phase == facts.Committed
		case plan.MakeNewData:
			staged[h], harm = true, committed || a.Salvage.Dir != "" && (h.running || !h.data)
		case plan.Stop:
			h.running, harm = false, m.job.Rules().Kind == jobs.RestoreKind && !committed
		case plan.SetAside:
			harm = a.Purge || h.running || !committed
		case plan.SwapData:
			harm = !committed || !staged[h] || !m.asks("confirm", "") || m.find(func(o *machine) bool { return o.running && !o.unplugged }) != nil
		}
		if harm || h != nil && h.unplugged {
			return fmt.Errorf("%s: %q is not safe there", s.Node, s.Summary)
		}
	}
	return nil
}

func TestOldDataGivesWayOnlyToNewAndWithOldMembersOff(t *testing.T) {
	const cases = 400
	planned := map[jobs.Kind]int{}
	for seed := range uint64(cases) {
		d := &dice{Rand: rand.New(rand.NewPCG(seed, 1))}
		d.build()
		d.addNodes()
		d.job = &jobs.Restore{}
		if snapshot(&d.w); seed%2 == 0 {
			d.job = &jobs.Recover{}
			for i, truth := range d.machines {
				if truth.running && d.oneIn(2) {
					truth.running, truth.data = false, false
					Wipe(d.w.Hosts[i])
				}
			}
		}
		d.breakThings()
		d.editFile()
		var err error
		if d.plan, err = plan.Make(Reassess(d.w), d.job); err != nil {
			continue
		}
		planned[d.job.Rules().Kind]++
		if again, _ := plan.Make(Reassess(d.w), d.job); outline(again) != outline(d.plan) {
			t.Errorf("seed %d: planning has changed the facts:\n%s\n%s", seed, outline(d.plan), outline(again))
		}
		if err := d.refounds(); err != nil {
			t.Errorf("seed %d: %s: %v\n%s", seed, d.job.Rules().Kind, err, outline(d.plan))
		}
	}
	if planned[jobs.RestoreKind] < cases/10 || planned[jobs.RecoverKind] < cases/20 {
		t.Errorf("too few plans: %v", planned)
	}
}
