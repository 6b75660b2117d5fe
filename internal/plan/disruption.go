package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
)

// Disruption is what an action takes away from a cluster that serves. Three things follow from it:
// what the plan says about fault tolerance, the quorum test just before acting, and the safe points.
type Disruption int

const (
	// NoDisruption leaves every member that serves in service.
	NoDisruption Disruption = iota
	// PausesMember takes a voter out of service, and brings it back: in the same step or, for a reboot, in later ones.
	PausesMember
	// StopsMember takes a voter out of service until a later job.
	StopsMember
	// AddsLearner puts a member on the list that does not vote.
	AddsLearner
	// AddsVoter raises the quorum until the newcomer serves.
	AddsVoter
	// RemovesMember takes a member off the list.
	RemovesMember
	// RestartsCluster restarts a member at the same time as the others. It lasts until the member serves.
	RestartsCluster
	// StopsCluster stops a member along with all the others. It lasts until a new cluster serves in their place.
	StopsCluster
)

// NeedsEveryVoter reports whether the action must wait until all other voters serve.
func (d Disruption) NeedsEveryVoter() bool {
	return d == PausesMember || d == AddsLearner || d == AddsVoter
}

// NeedsQuorumTest reports whether the action may only go ahead if the other voters can carry the cluster.
func (d Disruption) NeedsQuorumTest() bool {
	return d.NeedsEveryVoter() || d == RemovesMember || d == StopsMember
}

// Leaves is what the disruption leaves of the cluster. others are the voters apart from the step's member.
func (d Disruption) Leaves(others Votes) Votes {
	switch d {
	case PausesMember, StopsMember, AddsVoter:
		return Votes{Up: others.Up, All: others.All + 1}
	case RestartsCluster, StopsCluster:
		return Votes{All: others.All + 1}
	}
	return others
}

// Votes counts voters: those that serve, and all.
type Votes struct{ Up, All int }

// HaveQuorum reports whether enough of them serve.
func (v Votes) HaveQuorum() bool { return v.Up >= facts.Quorum(v.All) }

// Spare is how many more may fail.
func (v Votes) Spare() int { return v.Up - facts.Quorum(v.All) }

// String words the fault tolerance that is left.
func (v Votes) String() string {
	if !v.HaveQuorum() {
		return "the cluster pauses"
	}
	return fmt.Sprintf("%d of %d voting, can lose %d", v.Up, v.All, v.Spare())
}

// Pauses reports whether the plan has announced that the cluster does not serve during the step.
func (s Step) Pauses() bool {
	disruption := s.Action.Disrupts()
	return disruption != NoDisruption && !disruption.Leaves(s.Others).HaveQuorum()
}

// DisruptionEnd finds the later step that ends the disruption which step i begins. No point between
// the two is a safe one to stop at. lasts is false if the step leaves nothing to be ended.
func (p Plan) DisruptionEnd(i int) (end int, lasts bool) {
	begun := p.Steps[i]
	if begun.Action.Disrupts() == StopsCluster {
		return p.successorServesAt(i)
	}
	if !outlastsItsStep(begun.Action) {
		return 0, false
	}
	return p.stepAfter(i, func(later Step) bool { return does[Await](later) && later.Node == begun.Node })
}

// stepAfter finds the first step after step i that matches.
func (p Plan) stepAfter(i int, matches func(Step) bool) (index int, found bool) {
	distance := slices.IndexFunc(p.Steps[i+1:], matches)
	if distance < 0 {
		return 0, false
	}
	return i + 1 + distance, true
}

// successorServesAt finds the step after step i by which the new cluster serves. If the plan leaves
// the start to a later one, it is the step that notes the new cluster.
func (p Plan) successorServesAt(i int) (index int, found bool) {
	noted, found := p.stepAfter(i, does[NoteNewCluster])
	if !found {
		return 0, false
	}
	if awaited, found := p.stepAfter(noted, does[Await]); found {
		return awaited, true
	}
	return noted, true
}

// outlastsItsStep reports whether the action's disruption goes on until its member serves again.
func outlastsItsStep(action Action) bool {
	drain, drains := action.(Drain)
	return drains && drain.ForReboot || action.Disrupts() == AddsVoter || action.Disrupts() == RestartsCluster
}

// tolerance words how many of so many voters may fail.
func tolerance(voters int) string {
	spare := Votes{Up: voters, All: voters}.Spare()
	if spare > 0 {
		return "survives the loss of " + facts.Count(spare, "member")
	}
	return "stops if any member is lost"
}
