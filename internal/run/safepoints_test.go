package run

import (
	"testing"

	"etcdwiz/internal/plan"
)

func TestAPausedRunStopsAtTheNextSafePoint(t *testing.T) {
	on := func(node string, action plan.Action) plan.Step { return plan.Step{Node: node, Action: action} }
	restarts := []plan.Step{on("a", plan.Restart{}), on("b", plan.Restart{})}
	addLearner := []plan.Step{on("b", plan.AddMember{Learner: true}), on("b", plan.Start{}), on("b", plan.Await{})}
	addVoter := []plan.Step{on("b", plan.AddMember{}), on("b", plan.Start{}), on("b", plan.Await{}), on("", plan.Finish{})}
	together := []plan.Step{
		on("a", plan.Start{Together: true}), on("b", plan.Start{Together: true}), on("a", plan.Await{}), on("b", plan.Await{}), on("", plan.Finish{}),
	}
	restore := []plan.Step{
		on("a", plan.Stop{Together: true}), on("a", plan.SwapData{}), on("", plan.NoteNewCluster{}), on("a", plan.Start{}), on("a", plan.Await{}), on("", plan.Finish{}),
	}
	for _, c := range []struct {
		name  string
		steps []plan.Step
		// pauseDuring is the index of the step that is running when the pause is asked for.
		pauseDuring       int
		wantDone          int
		wantInterruptible bool
	}{
		{"between two restarts", restarts, 0, 1, true},
		{"right after a learner is added", addLearner, 0, 1, true},
		{"once a new voter serves", addVoter, 0, 3, false},
		{"not while waiting for a new voter", addVoter, 2, 3, false},
		{"once all that restart together serve", together, 0, 4, false},
		{"once a stopped cluster has a successor", restore, 0, 5, false},
		{"at once after the disruption", restore, 5, 6, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			pause := make(chan struct{})
			points := newSafePoints(plan.Plan{Steps: c.steps}, pause)
			done := 0
			for done < len(c.steps) && points.enter(done) {
				if done == c.pauseDuring {
					close(pause)
					if got := points.interruption() != nil; got != c.wantInterruptible {
						t.Errorf("a wait can be interrupted: %v, want %v", got, c.wantInterruptible)
					}
				}
				points.leave(done)
				done++
			}
			if done != c.wantDone {
				t.Errorf("stopped after %d steps, want %d", done, c.wantDone)
			}
		})
	}
}
