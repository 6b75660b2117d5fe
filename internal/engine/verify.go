package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"etcdwiz/internal/bucket"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/snapshot"
)

// scratchParent is in the cache, because the folder for temporary files may be in memory.
func (e *Engine) scratchParent() string { return filepath.Join(e.releases.Dir, "scratch") }

// readSnapshot is Source.Read, with a name that leads nowhere as a usage error.
func (e *Engine) readSnapshot(ctx context.Context, from snapshot.Source) (found facts.Snapshot, done func(), err error) {
	found, done, err = from.Read(ctx, e.scratchParent())
	switch {
	case errors.Is(err, snapshot.ErrMissing):
		err = &UsageError{"the snapshot " + from.Place + " does not exist"}
	case errors.Is(err, bucket.ErrBadURL):
		err = &UsageError{err.Error()}
	}
	return found, done, err
}

// Verify proves that a snapshot restores. It needs no cluster.
func (e *Engine) Verify(ctx context.Context, from snapshot.Source) (facts.Tally, error) {
	found, done, err := e.readSnapshot(ctx, from)
	defer done()
	if err != nil {
		return facts.Tally{}, err
	}
	tally, err := snapshot.Rehearse(ctx, found, e.scratchParent())
	if err != nil {
		return tally, fmt.Errorf("%s %w", from.Place, err)
	}
	return tally, nil
}
