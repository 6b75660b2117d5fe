package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/topic"
)

const (
	// A cluster that is in use is read twice more, this long apart.
	readingGap = time.Second
	// quickRoundTrip needs no second look.
	quickRoundTrip = 20 * time.Millisecond
)

// Vitals adds each answering member's figures and recent elections to its host. It takes two seconds
// if there is something to measure, and otherwise a few round trips.
func Vitals(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	nodes, urls := make([]string, len(hosts)), make([]string, len(hosts))
	for i, h := range hosts {
		nodes[i] = h.Node
		advertised := h.Settings().Items(settings.PeerPort.Advertise())
		if h.Etcd.Up && len(advertised) > 0 {
			urls[i] = advertised[0]
		}
	}
	var wg sync.WaitGroup
	for i, h := range hosts {
		if !h.Etcd.Up {
			continue
		}
		wg.Go(func() { h.Elections = Elections(ctx, f, members[i], h, h.Etcd.Term) })
		wg.Go(func() {
			meter := NewMeter(f, members[i].SSH, h, PeersOf(i, nodes, urls))
			defer meter.Close()
			h.Vitals = meter.Read(ctx)
			if h.Vitals == nil && h.Etcd.Serving {
				h.NoteUnread(topic.Vitals, errors.New("a request for them has failed"))
			}
			if h.Vitals == nil || !needsWindow(h) {
				return
			}
			for range 2 {
				select {
				case <-time.After(readingGap):
					h.Vitals = cmp.Or(meter.Read(ctx), h.Vitals)
				case <-ctx.Done():
				}
			}
		})
	}
	wg.Wait()
}

// needsWindow reports whether one reading leaves open whether the member is at risk.
func needsWindow(h *facts.Host) bool {
	first := h.Vitals.Latest
	isWrittenTo := first.Applied != h.Etcd.Index
	wasEverSlow := first.Fsync.Over(facts.SlowFsync) >= 2 || first.Commit.Over(facts.SlowCommit) >= 2
	hasSlowCall := slices.ContainsFunc(slices.Collect(maps.Values(first.RoundTrips)), func(took time.Duration) bool { return took > quickRoundTrip })
	return isWrittenTo || wasEverSlow || hasSlowCall
}
