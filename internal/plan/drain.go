package plan

import (
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// Drain stops a member, keeps it from starting at boot, and notes on its host who did that.
type Drain struct {
	notFromFile
	// ForReboot means that later steps bring the member back.
	ForReboot bool
}

func (a Drain) Disrupts() Disruption {
	if a.ForReboot {
		return PausesMember
	}
	return StopsMember
}

// EndDrain lets a member start at boot again, and removes that note.
type EndDrain struct{ noDisruption }

// voterCalled finds a node that is a member with data.
func (w *forecast) voterCalled(r *roster, name string) (facts.Seat, error) {
	if failure := w.Hosts.Node(name).Failure; failure != nil {
		return facts.Seat{}, facts.Findings{*failure}
	}
	voter, found := lists.Find(r.voters, func(s facts.Seat) bool { return s.Name == name })
	if !found {
		return facts.Seat{}, facts.Refusal(checkname.Member, "", name+" is not a member that has its data.", facts.AskDoctor("Run etcdwiz doctor to see why."))
	}
	return voter, nil
}

// checkNoneDrained refuses a job that needs every member.
func (w *forecast) checkNoneDrained(consequence string) error {
	drained := w.Drained()
	if len(drained) == 0 {
		return nil
	}
	h := w.Hosts.Node(drained[0])
	return facts.Refusal(checkname.Drained, h.Address, fmt.Sprintf("%s is %s, so %s.", h.Node, h.Drain, consequence), facts.EndDrain(drained...))
}
