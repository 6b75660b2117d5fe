package snapshot

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	"etcdwiz/internal/facts"
)

const busiestKept = 10

// Usage works out what fills a snapshot that Inspect or Save has passed.
func Usage(ctx context.Context, s facts.Snapshot) (facts.Usage, error) {
	count := newUsageCount()
	if err := replayHistory(ctx, s.Path, count.take); err != nil {
		return facts.Usage{}, err
	}
	return facts.Usage{Size: s.Size, Revision: s.Revision, Total: count.root.Share, Prefixes: count.root.prefixes(), Busiest: count.busiest}, nil
}

// usageCount adds up a database's history.
type usageCount struct {
	root *folder
	// folders counts those below the root.
	folders int
	seed    maphash.Seed
	// keys goes by hashes, which take less memory than the keys.
	keys    map[uint64]keyCount
	busiest []facts.BusyKey
}

type keyCount struct {
	// liveSize is that of the latest revision, or zero if the key is deleted.
	liveSize  uint32
	revisions uint32
}

func newUsageCount() *usageCount {
	return &usageCount{root: &folder{}, seed: maphash.MakeSeed(), keys: map[uint64]keyCount{}}
}

func (c *usageCount) take(r record) {
	hash := maphash.Bytes(c.seed, r.Key)
	key := c.keys[hash]
	// The revision that was live becomes history.
	change := facts.Share{Bytes: -int64(key.liveSize), History: int64(key.liveSize)}
	if key.liveSize > 0 {
		change.Keys--
	}
	if r.isDeletion {
		key.liveSize = 0
		change.History += int64(r.size)
	} else {
		key.liveSize = uint32(r.size)
		change.Bytes += int64(r.size)
		change.Keys++
	}
	key.revisions++
	c.keys[hash] = key

	name := string(r.Key)
	for f := c.root; f != nil; f = c.subfolder(f, name) {
		f.add(change)
	}
	c.noteRevisions(name, int64(key.revisions))
}

func (c *usageCount) noteRevisions(key string, revisions int64) {
	isFull := len(c.busiest) == busiestKept
	if revisions < 2 || isFull && revisions <= c.busiest[busiestKept-1].Revisions {
		return
	}
	c.busiest = slices.DeleteFunc(c.busiest, func(b facts.BusyKey) bool { return b.Key == key })
	c.busiest = append(c.busiest, facts.BusyKey{Key: key, Revisions: revisions})
	slices.SortStableFunc(c.busiest, func(a, b facts.BusyKey) int { return cmp.Compare(b.Revisions, a.Revisions) })
	c.busiest = c.busiest[:min(len(c.busiest), busiestKept)]
}
