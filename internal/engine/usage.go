package engine

import (
	"context"
	"path/filepath"

	"etcdwiz/internal/report"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// Usage says what fills the cluster's database. It reads a snapshot from a follower if one serves,
// and deletes that again.
func (e *Engine) Usage(ctx context.Context, c *spec.Cluster, progress Transfer) (usage report.Usage, err error) {
	w, l, err := e.look(ctx, c)
	if err != nil {
		return usage, err
	}
	s, err := freshest(ctx, e.fleet, w)
	if err != nil {
		return usage, err
	}
	scratch, err := snapshot.NewScratch(e.scratchParent())
	if err != nil {
		return usage, err
	}
	defer scratch.Remove()
	saved, err := save(ctx, l, s, snapshot.Destination{Place: filepath.Join(scratch.Dir, "snapshot.db")}, progress, snapshotOf(e.fleet, s))
	if err != nil {
		return usage, err
	}
	counted, err := snapshot.Usage(ctx, saved)
	usage = report.NewUsage(counted)
	usage.Node, usage.Quota = s.Name, s.Host.Settings().Quota()
	return usage, err
}

// UsageOf is Usage for a snapshot file, or a copy of a member's database. It needs no cluster.
func (e *Engine) UsageOf(ctx context.Context, from snapshot.Source) (report.Usage, error) {
	from.Copied = true
	found, done, err := e.readSnapshot(ctx, from)
	defer done()
	if err != nil {
		return report.Usage{}, err
	}
	counted, err := snapshot.Usage(ctx, found)
	return report.NewUsage(counted), err
}
