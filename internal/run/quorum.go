package run

import (
	"context"
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

// awaitSafeToDisrupt comes before every step. If the step disrupts the cluster, it waits until the other
// members can bear that, and takes the leadership from a member that is to pause.
func awaitSafeToDisrupt(ctx context.Context, api *memberAPI, seat facts.Seat, step plan.Step) error {
	disruption := step.Action.Disrupts()
	if !disruption.NeedsQuorumTest() {
		return nil
	}
	// The test is repeated, because another member may be just returning, or an election under way.
	return retryFor(ctx, agreeDeadline, func() error {
		v := api.view(ctx)
		id := disruptedMember(v, seat, step)
		if err := testQuorum(v, step, seat.Name, id); err != nil {
			return err
		}
		if disruption == plan.PausesMember || disruption == plan.StopsMember {
			return api.moveLeaderFrom(ctx, v, id)
		}
		return nil
	})
}

// disruptedMember is the ID of the member that the step is about. One that is removed may have no host.
func disruptedMember(v view, seat facts.Seat, step plan.Step) uint64 {
	if remove, removes := step.Action.(plan.RemoveMember); removes {
		return remove.ID
	}
	entry, _ := seat.Entry(v.members)
	return entry.ID
}

// testQuorum refuses a step if the voters other than the one with that ID cannot bear it now.
func testQuorum(v view, step plan.Step, node string, id uint64) error {
	if _, err := v.leader(); err != nil {
		return err
	}
	disruption := step.Action.Disrupts()
	count, down := v.votersWithout(id)
	left := disruption.Leaves(plan.Votes{Up: count - len(down), All: count})
	// A cluster of one or two must pause, and the operator has accepted a plan that says so. A removal
	// that costs the quorum is never allowed, since that loss would last.
	pauseAnnounced := step.Pauses() && disruption != plan.RemovesMember
	var cause string
	switch {
	case len(down) > 0 && (disruption.NeedsEveryVoter() || !left.HaveQuorum()):
		cause = facts.Join(down) + " does not serve"
	case !left.HaveQuorum() && !pauseAnnounced:
		cause = fmt.Sprintf("%d of %d members are no quorum", left.Up, left.All)
	default:
		return nil
	}
	outcome := node + " was not added"
	switch disruption {
	case plan.PausesMember, plan.StopsMember:
		outcome = node + " was left in service"
	case plan.RemovesMember:
		outcome = fmt.Sprintf("Member %x was not removed", id)
	}
	return facts.Refusal(checkname.Quorum, "", outcome+", because "+cause+".", fixAndRerun)
}
