package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"go.etcd.io/bbolt"
	etcdutl "go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"etcdwiz/internal/facts"
)

// Rehearse restores a verified snapshot with etcd's own code, in a scratch folder under scratchParent,
// and counts the keys of the result.
func Rehearse(ctx context.Context, s facts.Snapshot, scratchParent string) (facts.Tally, error) {
	// A checksum shows that the file has not changed, but not that its pages were sound.
	if err := view(s.Path, checkPages); err != nil {
		return facts.Tally{}, err
	}
	scratch, err := NewScratch(scratchParent)
	if err != nil {
		return facts.Tally{}, err
	}
	defer scratch.Remove()
	dataDir := filepath.Join(scratch.Dir, "data")
	if err := restore(s, dataDir); err != nil {
		return facts.Tally{}, fmt.Errorf("does not restore: %w", err)
	}
	restored, err := inspect(filepath.Join(dataDir, "member", "snap", "db"), true)
	if err != nil {
		return facts.Tally{}, err
	}
	usage, err := Usage(ctx, restored)
	return facts.Tally{Revision: restored.Revision, Keys: usage.Total.Keys}, err
}

func checkPages(tx *bbolt.Tx) error {
	// bbolt checks in a goroutine of its own, where a bad page would end the program. So the pages are read here first.
	err := readAllPages(tx)
	for fault := range tx.Check() {
		err = cmp.Or(err, fmt.Errorf("is damaged: %w", fault))
	}
	return err
}

func restore(s facts.Snapshot, dataDir string) (err error) {
	// etcd ends the program on a bad database. This logger makes that a panic.
	logger := zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The member is never started, so nothing listens at this URL.
	const name, peerURL = "rehearsal", "http://127.0.0.1:2380"
	return etcdutl.NewV3(logger).Restore(etcdutl.RestoreConfig{
		SnapshotPath: s.Path, OutputDataDir: dataDir, SkipHashCheck: s.Copied,
		Name: name, PeerURLs: []string{peerURL}, InitialCluster: name + "=" + peerURL, InitialClusterToken: name,
	})
}
