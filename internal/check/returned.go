package check

import (
	"slices"

	"etcdwiz/internal/facts"
)

// checkReturned names the members that were given up at a restore or a recovery, and are back.
func checkReturned(w facts.World, r *report) {
	journal := w.Journal()
	if journal.Unfinished != "" {
		return
	}
	for _, h := range slices.Concat(w.AllHosts(), w.Fenced).Where(w.Owns) {
		if !hasDataFromBeforeRefounding(h, journal) {
			continue
		}
		mayRun := h.Process != nil || h.Service.Enabled
		d := r.add(errorIf(mayRun), h.Address, "%s has come back with the cluster's old data, from before it was restored or recovered.", h.Address)
		d.withEffect(memberDown)
		d.evidence("it has data of the cluster ID %x, and the cluster is now %x", h.Store().ClusterID, journal.ClusterID)
		if h.Etcd.Serving {
			d.consequence("it serves as part of a second cluster, and what clients write there is lost to the real one")
		}
		inFile := w.Hosts.Node(h.Node) == h
		if inFile {
			d.fix(runApply("stops it, sets its data aside and has it join"))
		} else {
			d.advise("Stop etcd on %s and keep it from starting. Or put its node back in the file, and apply.", h.Address)
		}
	}
}

// hasDataFromBeforeRefounding reports whether the host's data and its record both date from before
// the cluster got its present ID.
func hasDataFromBeforeRefounding(h *facts.Host, journal facts.Journal) bool {
	id := h.Store().ClusterID
	if h.Record == nil || id == 0 || id == journal.ClusterID {
		return false
	}
	return h.Record.ClusterID == id && h.Record.Serial < journal.Serial
}
