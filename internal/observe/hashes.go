package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/topic"
)

// hashDeadline is for one member to read its database.
const hashDeadline = 10 * time.Second

// Hashes has the members that serve hash their data at one revision, unless that is large.
func Hashes(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	id := hosts.ClusterID()
	serving := hosts.Serving().Where(func(h *facts.Host) bool { return h.ClusterID() == id && h.Etcd.Revision > 0 })
	isLarge := slices.ContainsFunc(serving, func(h *facts.Host) bool { return h.Etcd.DBSize > facts.LargestHashed })
	if len(serving) < 2 || isLarge {
		return
	}
	revision := slices.MinFunc(serving, func(a, b *facts.Host) int { return cmp.Compare(a.Etcd.Revision, b.Etcd.Revision) }).Etcd.Revision
	hashAll := func() {
		ctx, cancel := context.WithTimeout(ctx, hashDeadline)
		defer cancel()
		prober{f, members, hosts}.onEach(func(m spec.Member, h *facts.Host) {
			if !slices.Contains(serving, h) {
				return
			}
			h.Hash = nil
			hash, err := f.Client(m.SSH, h.Etcd.URL).Hash(ctx, revision)
			// etcd's own authentication keeps the hash from a borrowed certificate. That is as it should be.
			if !etcd.IsDenied(err) {
				h.NoteUnread(topic.Hashes, err)
			}
			if err == nil {
				h.Hash = &hash
			}
		})
	}
	hashAll()
	differs := func(h *facts.Host) bool {
		return h.Hash != nil && serving[0].Hash != nil && *h.Hash != *serving[0].Hash
	}
	if !slices.ContainsFunc(serving, differs) {
		return
	}
	// A compaction that is under way can make equal data hash differently, so only a second look counts.
	select {
	case <-time.After(readingGap):
		hashAll()
	case <-ctx.Done():
	}
}
