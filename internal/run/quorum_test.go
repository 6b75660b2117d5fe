package run

import (
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/plan"
)

// viewFrom has a member for each letter: s serves, d is down and l is a learner. They are named
// a, b, c and so on, and their IDs count from 1.
func viewFrom(states string) view {
	var v view
	for i, state := range states {
		name := string(rune('a' + i))
		m := facts.Member{ID: uint64(i + 1), Name: name, PeerURLs: []string{name + ":2380"}, Learner: state == 'l'}
		v.members = append(v.members, m)
		if state == 's' {
			var s servingMember
			s.ID = m.ID
			v.serving = append(v.serving, s)
		}
	}
	return v
}

func TestTheQuorumTestBeforeActing(t *testing.T) {
	const first, notListed = 1, 0
	// A step with these other voters has announced no pause. One with none has.
	spare := plan.Votes{Up: 2, All: 2}
	restart := plan.Step{Action: plan.Restart{}, Others: spare}
	remove := plan.Step{Action: plan.RemoveMember{}, Others: spare}
	addLearner := plan.Step{Action: plan.AddMember{Learner: true}, Others: spare}
	addVoter := plan.Step{Action: plan.AddMember{}, Others: spare}
	for _, c := range []struct {
		name, states string
		step         plan.Step
		id           uint64
		// cause must be in the refusal, and is empty if there must be none.
		cause string
	}{
		{"restart one of three", "sss", restart, first, ""},
		{"restart the one that is down", "dss", restart, first, ""},
		{"restart beside a learner", "sssl", restart, first, ""},
		{"restart while one of five is down", "ssssd", restart, first, "e at e:2380"},
		{"restart one of two unannounced", "ss", restart, first, "1 of 2"},
		{"restart one of two as announced", "ss", plan.Step{Action: plan.Restart{}}, first, ""},
		{"restart as announced while the other is down", "sd", plan.Step{Action: plan.Restart{}}, first, "b at b:2380"},
		{"restart while none serves", "ddd", restart, first, "No member"},
		{"add a learner to one", "s", addLearner, notListed, ""},
		{"add a learner while one is down", "ssd", addLearner, notListed, "c at c:2380"},
		{"add a voter to two", "ss", addVoter, notListed, ""},
		{"add a voter to one unannounced", "s", addVoter, notListed, "1 of 2"},
		{"remove the one that is down", "dss", remove, first, ""},
		{"remove while one of five is down", "ssssd", remove, first, ""},
		{"remove while one of three is down", "ssd", remove, first, "c at c:2380"},
		{"remove the last, even if announced", "s", plan.Step{Action: plan.RemoveMember{}}, first, "0 of 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := facts.Explain(testQuorum(viewFrom(c.states), c.step, "x", c.id))
			golden.Add(t, golden.Findings(findings))
			if findings.Blocking() != (c.cause != "") || !strings.Contains(findings.Error(), c.cause) {
				t.Errorf("got %q, want the cause %q", findings.Error(), c.cause)
			}
		})
	}
}
