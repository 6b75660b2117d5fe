package facts

import (
	"slices"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
)

// A first apply that was cut short is finished by running it again. That needs every founder. Once one
// is lost, the others may have taken writes all the same. So the cluster then counts as formed, and is
// mended like any other.

// withFounderLost returns the journal of a formed cluster, if the record is that of a founding which
// has started a member and lost one. Otherwise it returns the record's own journal.
func (w World) withFounderLost(record *Record) Journal {
	j := record.Journal
	if j.Formed() || j.Unfinished != jobs.BootstrapKind {
		return j
	}
	claimed := w.AllHosts().Where(w.hasOurRecord)
	started := claimed.Where(func(h *Host) bool { return h.ClusterID() != 0 })
	isLost := func(founder Node) bool { return isLostFounder(founder, claimed) }
	awaitsDropped := func(h *Host) bool { return awaitsDroppedFounder(h, record) }
	if len(started) > 0 && (slices.ContainsFunc(record.Nodes, isLost) || slices.ContainsFunc(started, awaitsDropped)) {
		j.ClusterID = started[0].ClusterID()
		j.Unfinished, j.Nonce = "", ""
	}
	return j
}

// isLostFounder reports whether no claimed host is the founder's, or whether it has run and has no data.
func isLostFounder(founder Node, claimed Hosts) bool {
	own := claimed.Where(func(h *Host) bool { return h.Record.Member == founder.Name })
	if len(own) == 0 {
		return true
	}
	hasRun := slices.ContainsFunc(claimed.Membership(), func(m Member) bool { return m.Name == founder.Name && m.Started() })
	return hasRun && own[0].ClusterID() == 0
}

// awaitsDroppedFounder reports whether the member has started with a founder that the record no longer
// lists. A host does that if it boots before a changed member list has reached it.
func awaitsDroppedFounder(h *Host, record *Record) bool {
	return slices.ContainsFunc(h.Settings().InitialCluster(), func(founder settings.Setting) bool {
		return !slices.ContainsFunc(record.Nodes, func(n Node) bool { return n.PeerURL == founder.Value })
	})
}
