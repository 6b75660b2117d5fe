package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// checkReached serves the checks ssh and root. A host that could not be read comes with its
// finding, which names one of the two.
func checkReached(w facts.World, r *report) {
	for _, h := range w.Hosts {
		if h.Failure == nil || h.Failure.Check != r.check {
			continue
		}
		d := &draft{Finding: *h.Failure, effect: memberDown}
		if r.check == checkname.SSH {
			d.fix(h.Failure.Fix, lostHostAdvice(w, h))
		}
		r.drafts = append(r.drafts, d)
	}
}

// lostHostAdvice says what to do if a member's host will not be back.
func lostHostAdvice(w facts.World, h *facts.Host) facts.Fix {
	// Before the first apply, a host that does not answer is more likely mistyped than lost.
	isBegun := w.Journal.Formed() || w.Journal.Unfinished != "" || w.Laptop.Begun != nil
	if w.Cluster == nil || !isBegun {
		return nil
	}
	if isDown(w) {
		return regainQuorumFix(w)
	}
	byHand := facts.ByHand("If the host is lost for good, give %s another address in the file, or delete its node. Then run etcdwiz apply.", h.Node)
	if !w.Journal.Formed() {
		return byHand
	}
	isMember := slices.ContainsFunc(w.Members(), func(m facts.Member) bool { return m.Name == h.Node })
	if isMember {
		byHand = facts.ByHand("If the host is lost for good, give %s another address in the file and run etcdwiz replace %[1]s, or delete its node and apply.", h.Node)
	}
	return byHand.OnScreens("If the host is lost for good, replace " + h.Node + " on a new host, or remove it.").
		Offering(&jobs.Replace{Nodes: []string{h.Node}})
}
