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
func (t task) noteNewCluster(ctx context.Context, a plan.NoteNewCluster) error {
	var newID uint64
	for _, m := range t.Cluster.Members() {
		if !slices.Contains(a.Founders, m.Name) {
			continue
		}
		h := observe.Host(ctx, t.Fleet, m)
		if h.Failure != nil {
			return facts.Findings{*h.Failure}
		}
		id := h.Stores[m.DataDir].ClusterID
		isNew := id != 0 && id != t.journal.ClusterID
		sameAsOthers := newID == 0 || id == newID
		if !isNew || !sameAsOthers {
			return facts.Refusal(checkname.ClusterID, m.Address, fmt.Sprintf("%s does not have the new cluster's data, but that of cluster %x.", m.Name, id), fixAndRerun)
		}
		newID = id
		// Later steps must find the member as it is now.
		*t.Hosts.Node(m.Name) = *h
	}
	t.fenceRecorded(a.Fenced)
	t.journal.Revision = max(t.journal.Revision, t.journal.Restoration.Bump)
	t.journal.OpenWatches = false
	t.journal = t.journal.Succeeded(newID, time.Now())
	return t.record(ctx, t.Seats(), t.nodes(t.Cluster.Members(), a.Joining), nil)
}

// fenceRecorded notes the old cluster's members of these names, which may still be running.
func (t task) fenceRecorded(names []string) {
	record := t.Record()
	if record == nil {
		return
	}
	for _, n := range record.Nodes {
		if slices.Contains(names, n.Name) {
			t.fence(n)
		}
	}
}

// fenceUnrecorded notes the old members that only this laptop knows of. That happens when the file has
// new hosts for all that had the newest record.
func (t task) fenceUnrecorded() {
	if !t.journal.Formed() || t.Record() != nil && !t.RecordIsBehind() {
		return
	}
	for _, n := range t.Folder.Hosts() {
		if !slices.ContainsFunc(t.AllSeats(), func(s facts.Seat) bool { return s.Address == n.Address }) {
			t.fence(n)
		}
	}
}

// fence has doctor look out for an old member from now on.
func (t task) fence(n facts.Node) {
	t.fenced = slices.DeleteFunc(t.fenced, func(f facts.Fenced) bool { return f.Address == n.Address })
	t.fenced = append(t.fenced, facts.Fenced{Node: n, Until: time.Now().UTC().Truncate(time.Second).Add(fencedFor)})
}
