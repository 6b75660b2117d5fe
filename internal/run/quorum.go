package run

import (
	"context"
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

// awaitClearance comes before every step. If the step disrupts the cluster, it waits until the other
// members can bear that, and takes the leadership from a member that is to pause.
func (t task) awaitClearance(ctx context.Context) error {
	disruption := t.planned.Action.Disrupts()
	if !disruption.NeedsQuorumTest() {
		return nil
	}
	// Another member may have returned a moment ago, or an election may be under way.
	return patiently(ctx, agreeDeadline, func() error {
		v := t.view(ctx)
		self, _ := t.seat.Entry(v.members)
		if remove, removes := t.planned.Action.(plan.RemoveMember); removes {
			self.ID = remove.ID
		}
		if err := t.testQuorum(v, disruption, self.ID); err != nil || disruption != plan.PausesMember {
			return err
		}
		return t.depose(ctx, v, self.ID)
	})
}

// testQuorum refuses a disruption of the member with that ID, if the other voters cannot bear it now.
func (t task) testQuorum(v view, disruption plan.Disruption, id uint64) error {
	if _, err := v.leader(); err != nil {
		return err
	}
	count, down := v.voters(id)
	left := disruption.Leaves(plan.Votes{Up: count - len(down), All: count})
	pauseAnnounced := t.planned.Pauses() && disruption != plan.RemovesMember
	var cause string
	switch {
	case len(down) > 0 && (disruption.NeedsEveryVoter() || !left.HaveQuorum()):
		cause = facts.Join(down) + " does not serve"
	case !left.HaveQuorum() && !pauseAnnounced:
		cause = fmt.Sprintf("%d of %d members are no quorum", left.Up, left.All)
	default:
		return nil
	}
	outcome := t.seat.Name + " was not added"
	switch disruption {
	case plan.PausesMember:
		outcome = t.seat.Name + " was left in service"
	case plan.RemovesMember:
		outcome = fmt.Sprintf("Member %x was not removed", id)
	}
	return facts.Refusal(checkname.Quorum, "", outcome+", because "+cause+".", again)
}
