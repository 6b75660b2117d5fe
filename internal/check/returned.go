package check

import (
	"slices"

	"etcdwiz/internal/facts"
)

// checkReturned names the members that were given up at a restore or a recovery, and are back.
func checkReturned(w facts.World, r *report) {
	for _, h := range slices.Concat(w.AllHosts(), w.Fenced).With(facts.HostGivenUp) {
		mayRun := h.Process != nil || h.Service.Enabled
		if !mayRun && w.Journal.Unfinished != "" {
			// The job has stopped it, and has yet to have it join.
			continue
		}
		d := r.add(errorIf(mayRun || w.Hosts.Node(h.Node) == h), h.Address, "%s has come back with the cluster's old data, from before it was restored or recovered.", h.Address)
		d.withEffect(memberDown)
		d.evidence("it has data of the cluster ID %x, and the cluster is now %x", h.ClusterID(), w.SuccessorOf(h))
		if h.Etcd.Serving {
			d.consequence("it serves as part of a second cluster, and what clients write there is lost to the real one")
		}
		d.fix(returnedFix(w, h, mayRun))
	}
}

func returnedFix(w facts.World, h *facts.Host, mayRun bool) facts.Fix {
	seat, inFile := seatOn(w, h)
	canJoin := inFile && !isDown(w) && len(w.Hosts.Reached()) == len(w.Hosts)
	switch {
	case canJoin && w.Ran(seat):
		return replaceFix(w, seat.Name)
	case canJoin:
		return runApply("stops it, sets its data aside and has it join")
	case mayRun && h.Service.Loaded && w.StartRisk(h) != facts.RunsElsewhere:
		return facts.Say("Stop it, and keep it from starting.").Then(onHost(h, "systemctl disable --now %s", h.Service.Name))
	case mayRun:
		return facts.ByHand("Stop etcd on %s, and keep it from starting.", h.Address)
	case w.Cluster == nil:
		return facts.ByHand("Leave it stopped. To have it join, run etcdwiz doctor in the folder of the cluster's file.")
	case inFile && isDown(w) && regainQuorumFix(w) != nil:
		return regainQuorumFix(w)
	case inFile:
		return facts.ByHand("Leave it stopped. Once the cluster serves and every host answers, etcdwiz apply has it join.")
	}
	return facts.ByHand("Leave it stopped, or wipe its host. To have it join, put its node back in the file and apply.")
}
