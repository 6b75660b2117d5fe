package check

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/render"
)

// An API server compacts every five minutes, and keeps ten at most. These are far more revisions than it leaves.
const (
	mostWithoutAnyCompaction = 50_000
	mostSinceCompaction      = 2_000_000
)

// checkCompaction goes by the length of the history, because a client's settings cannot be seen.
func checkCompaction(w facts.World, r *report) {
	isUnderAuth := w.Cluster != nil && w.Cluster.Auth.On() && w.HadAuth()
	m, wasRead := lists.Find(members(w), func(m member) bool { return m.Vitals != nil && m.Etcd.Serving })
	if isUnderAuth || !wasRead || compactsByItself(w) {
		return
	}
	latest := m.Vitals.Latest
	kept := latest.Revision - max(0, latest.Compacted)
	if kept < mostWithoutAnyCompaction || latest.Compacted > 0 && kept < mostSinceCompaction {
		return
	}
	r.warn("", "Nobody compacts etcd's history, so the database grows until writes stop.").
		evidence("no member has auto-compaction-retention, and the history is %d revisions long", kept).
		advise("Set auto-compaction-retention to 1h on every member; in cluster.yaml, that is under etcd.options. Or take --etcd-compaction-interval=0 off the API server.")
}

func compactsByItself(w facts.World) bool {
	return slices.ContainsFunc(members(w), func(m member) bool { return render.Compacts(m.list) })
}

// reportNoCompactionUnderAuth is a part of the check "auth". It need not wait for a long history, since no client but root may compact.
func reportNoCompactionUnderAuth(w facts.World, r *report) {
	if len(members(w)) == 0 || compactsByItself(w) {
		return
	}
	d := r.warn("", "etcd does not compact its history, and under authentication only root may. Unless root does, the database grows until writes stop.")
	if w.Cluster.Etcd.Adopted {
		d.fix(runApply("has etcd keep an hour of history"))
	} else {
		d.advise("Take auto-compaction-retention out of the file's options, and run etcdwiz apply.")
	}
}
