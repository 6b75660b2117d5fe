package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
)

// fencedFor is how long doctor keeps looking for an old member that could not be stopped.
const fencedFor = 30 * 24 * time.Hour

// noteNewCluster puts the founders' cluster in the journal, in place of the old one. It reads the ID
// from their disks, because they have not started yet.
func (r *records) noteNewCluster(ctx context.Context, sh hostShell, a plan.NoteNewCluster) error {
	var newID uint64
	for _, m := range r.world.Cluster.Members() {
		if !slices.Contains(a.Founders, m.Name) {
			continue
		}
		h := observe.Host(ctx, sh.fleet, m)
		if h.Failure != nil {
			return facts.Findings{*h.Failure}
		}
		id := h.Stores[m.DataDir].ClusterID
		isNew := id != 0 && id != r.journal.ClusterID
		sameAsOthers := newID == 0 || id == newID
		if !isNew || !sameAsOthers {
			return facts.Refusal(checkname.ClusterID, m.Address, fmt.Sprintf("%s does not have the new cluster's data, but that of cluster %x.", m.Name, id), fixAndRerun)
		}
		newID = id
		// Later steps must find the member as it is now.
		*r.world.Hosts.Node(m.Name) = *h
	}
	r.fenceRecorded(a.Fenced)
	return r.record(ctx, sh, a.Recording(*r.world, r.journal, newID, time.Now()), nil)
}

// fenceRecorded notes the old cluster's members of these names, which may still be running.
func (r *records) fenceRecorded(names []string) {
	record := r.world.Record
	if record == nil {
		return
	}
	for _, n := range record.Nodes {
		if slices.Contains(names, n.Name) {
			r.fence(n)
		}
	}
}

// fenceUnrecorded notes the old members that only this laptop knows of. That happens when the file has
// new hosts for all that had the newest record.
func (r *records) fenceUnrecorded() {
	if !r.journal.Formed() || r.world.Record != nil && !r.world.RecordIsBehind {
		return
	}
	for _, n := range r.folder.Hosts() {
		if !slices.ContainsFunc(r.world.AllSeats(), func(s facts.Seat) bool { return s.Address == n.Address }) {
			r.fence(n)
		}
	}
}

// fence has doctor look out for an old member from now on.
func (r *records) fence(n facts.Node) {
	r.fenced = slices.DeleteFunc(r.fenced, func(f facts.Fenced) bool { return f.Address == n.Address })
	r.fenced = append(r.fenced, facts.Fenced{Node: n, Until: recordTime().Add(fencedFor)})
}
