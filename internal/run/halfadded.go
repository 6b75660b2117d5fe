package run

import (
	"context"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/plan"
)

// watchForHalfAdded returns a refusal once the member's own list shows that the running nodes wait for a
// voter that has never started. A stopped cluster does not show its list, so no plan can know that.
// It returns nil when ctx ends.
func (t task) watchForHalfAdded(ctx context.Context, running []string) error {
	// A member that replays its log goes through earlier lists, so one look is not enough.
	const looksNeeded = 3
	looks := 0
	for sleep(ctx, time.Second) == nil {
		ask, cancel := context.WithTimeout(ctx, lookDeadline)
		members, _, _ := etcd.Members(ask, t.peerPort(t.seat))
		cancel()
		refusal := plan.CheckHalfAdded(t.World, members, running)
		if refusal == nil {
			looks = 0
			continue
		}
		looks++
		if looks == looksNeeded {
			return refusal
		}
	}
	return nil
}
