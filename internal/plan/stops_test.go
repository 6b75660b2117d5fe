package plan_test

import (
	"slices"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	. "etcdwiz/internal/worldtest"
)

func TestAnEtcdThatMayServeIsNotLeftStopped(t *testing.T) {
	squatAll := func(w *facts.World) {
		for _, h := range w.Hosts {
			Squat(h)
		}
	}
	for _, c := range []struct {
		name  string
		job   jobs.Kind
		then  func(*facts.World)
		lasts bool
	}{
		{"restore of members that cannot be asked", jobs.RestoreKind, blindAll, true},
		{"restore over another cluster", jobs.RestoreKind, squatAll, true},
		{"restore of a stopped cluster", jobs.RestoreKind, stopAll, false},
		{"recovery from a member that cannot be asked", jobs.RecoverKind, func(w *facts.World) { survive(w, 5); Blind(w.Hosts[0]) }, true},
		{"recovery from a stopped member, which can still be given up", jobs.RecoverKind, func(w *facts.World) { survive(w, 5) }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			snapshot(&w)
			c.then(&w)
			p, err := makePlan(t, w, jobs.New(c.job))
			if err != nil {
				t.Fatal(err)
			}
			first := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return kindOf(s.Action) == "stop" })
			end, lasts := p.DisruptionEnd(first)
			_, endsByServing := p.Steps[end].Action.(plan.Await)
			if lasts != c.lasts || lasts && !endsByServing {
				t.Errorf("the stop lasts: %v, until %q", lasts, p.Steps[end].Label)
			}
		})
	}
}
