package run

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

func (t task) snapshot(ctx context.Context) error {
	file, err := t.saveSnapshot(ctx, "before-upgrade", nil)
	if err != nil {
		return err
	}
	t.note("The snapshot from before the upgrade is %s.", file)
	return nil
}

func (t task) checkpoint(ctx context.Context) error {
	const key = "/etcdwiz/checkpoint"
	return t.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error {
		return errors.Join(leader.Put(ctx, key, ""), leader.Delete(ctx, key))
	})
}

func (t task) awaitSeries(ctx context.Context, a plan.AwaitSeries) error {
	return retryFor(ctx, 2*agreeDeadline, func() error {
		for _, s := range t.view(ctx).serving {
			ask, cancel := context.WithTimeout(ctx, lookDeadline)
			version, err := etcd.ClusterVersion(ask, t.peerPort(s.Seat))
			cancel()
			// An error is passed over: the peer port may just have moved, and the other members give the same answer.
			if err == nil && !strings.HasPrefix(version, a.Series+".") {
				return facts.Refusal(checkname.Version, s.Address, fmt.Sprintf("The cluster as a whole runs etcd %s, not %s.", version, a.Series), facts.Say("Run etcdwiz status to see which member is behind.").Then(fixAndRerun))
			}
		}
		return nil
	})
}

// withTimeToRead gives a request the time to go through a whole database of that size.
func withTimeToRead(ctx context.Context, size int64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Minute+timeToRead(size))
}

func (t task) compact(ctx context.Context) error {
	v := t.view(ctx)
	leader, err := v.leader()
	// Each member frees the space in its own time, and answers only when it has.
	for _, s := range v.serving {
		ctx, cancel := withTimeToRead(ctx, s.DBSize)
		err = errors.Join(err, t.client(s.Seat).Compact(ctx, leader.Revision))
		cancel()
	}
	return err
}

func (t task) defragment(ctx context.Context) error {
	before, _ := t.look(ctx, t.seat)
	defragCtx, cancel := withTimeToRead(ctx, before.DBSize)
	defer cancel()
	if err := t.client(t.seat).Defragment(defragCtx); err != nil {
		return err
	}
	if err := t.awaitServing(ctx); err != nil {
		return err
	}
	after, _ := t.look(ctx, t.seat)
	t.note("The database of %s went from %s to %s.", t.seat.Name, facts.Size(before.DBSize), facts.Size(after.DBSize))
	return nil
}

func (t task) disarm(ctx context.Context) error {
	for _, s := range t.view(ctx).serving {
		if quota := s.Host.Settings().Quota(); s.DBSize >= quota {
			return facts.Refusal(checkname.Alarm, s.Address, fmt.Sprintf("The keys themselves fill the quota: %s still takes %s of %s.", s.Name, facts.Size(s.DBSize), facts.Size(quota)),
				facts.Say("Delete keys, or set quota-backend-bytes under etcd.options to more than "+strconv.FormatInt(s.DBSize, 10)+" and apply. Then run defrag again."))
		}
	}
	return t.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error { return leader.Disarm(ctx) })
}
