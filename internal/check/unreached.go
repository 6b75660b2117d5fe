package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// unreached reports the hosts that could not be read, for the reason that the check stands for.
func unreached(check checkname.Name) func(facts.World, *report) {
	return func(w facts.World, r *report) {
		for _, h := range w.Hosts {
			if h.Failure == nil || h.Failure.Check != check {
				continue
			}
			finding := *h.Failure
			if check == checkname.SSH {
				finding.Fix = finding.Fix.Then(ifLost(w, h))
			}
			r.drafts = append(r.drafts, &draft{Finding: finding, effect: kills})
		}
	}
}

// ifLost is the way on for a member whose host will not be back.
func ifLost(w facts.World, h *facts.Host) facts.Fix {
	if w.Cluster == nil {
		return nil
	}
	reached := len(w.Hosts.Reached())
	if w.Journal().Formed() && len(w.Serving()) == 0 && reached > 0 && reached < facts.Quorum(len(w.Hosts)) {
		return facts.Say("Too few hosts answer for a quorum. If the others are lost for good, run etcdwiz recover.")
	}
	if slices.ContainsFunc(w.Members(), func(m facts.Member) bool { return m.Name == h.Node }) {
		return facts.Sayf("If the host is lost for good, give %s another address in the file and run etcdwiz replace %[1]s, or delete its node and apply.", h.Node)
	}
	return nil
}
