package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// Usage says what fills the cluster's database. It reads a snapshot from a follower, so the leader has no
// part in it, and deletes that again.
func (e *Engine) Usage(ctx context.Context, c *spec.Cluster, progress Transfer) (usage facts.Usage, node string, err error) {
	w, l, err := e.look(ctx, c)
	if err != nil {
		return usage, "", err
	}
	s, err := e.freshest(ctx, w)
	if err != nil {
		return usage, "", err
	}
	// The folder for temporary files may be in memory.
	if err := os.MkdirAll(e.releases.Dir, 0o700); err != nil {
		return usage, "", err
	}
	scratch, err := os.MkdirTemp(e.releases.Dir, "usage-")
	if err != nil {
		return usage, "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	saved, err := save(ctx, l, s, filepath.Join(scratch, "snapshot.db"), progress, e.snapshotOf(s))
	if err != nil {
		return usage, "", err
	}
	usage, err = snapshot.Usage(ctx, saved)
	usage.Quota = s.Host.Settings().Quota()
	return usage, s.Name, err
}

// UsageOf is Usage for a snapshot file, or a copy of a member's database. It needs no cluster.
func UsageOf(ctx context.Context, path string) (facts.Usage, error) {
	found, err := snapshot.Inspect(path, true)
	if errors.Is(err, os.ErrNotExist) {
		return facts.Usage{}, &UsageError{path + " does not exist"}
	}
	if err != nil {
		return facts.Usage{}, err
	}
	return snapshot.Usage(ctx, found)
}
