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

func (api *memberAPI) checkpoint(ctx context.Context) error {
	const key = "/etcdwiz/checkpoint"
	return api.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error {
		return errors.Join(leader.Put(ctx, key, ""), leader.Delete(ctx, key))
	})
}

func (api *memberAPI) awaitSeries(ctx context.Context, a plan.AwaitSeries) error {
	return retryFor(ctx, 2*agreeDeadline, func() error {
		for _, s := range api.view(ctx).serving {
			ask, cancel := context.WithTimeout(ctx, lookDeadline)
			version, err := etcd.ClusterVersion(ask, api.peerPort(s.Seat))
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

func (api *memberAPI) compact(ctx context.Context) error {
	v := api.view(ctx)
	leader, err := v.leader()
	// Each member frees the space in its own time, and answers only when it has.
	for _, s := range v.serving {
		ctx, cancel := withTimeToRead(ctx, s.DBSize)
		err = errors.Join(err, api.client(s.Seat).Compact(ctx, leader.Revision))
		cancel()
	}
	return err
}

func (m member) defragment(ctx context.Context) error {
	before, _ := m.api.look(ctx, m.seat)
	defragCtx, cancel := withTimeToRead(ctx, before.DBSize)
	defer cancel()
	if err := m.api.client(m.seat).Defragment(defragCtx); err != nil {
		return err
	}
	if err := m.awaitServing(ctx); err != nil {
		return err
	}
	after, _ := m.api.look(ctx, m.seat)
	m.note("The database of %s went from %s to %s.", m.seat.Name, facts.Size(before.DBSize), facts.Size(after.DBSize))
	return nil
}

func (api *memberAPI) disarm(ctx context.Context) error {
	for _, s := range api.view(ctx).serving {
		quota := s.Host.Settings().Quota()
		if s.DBSize >= quota {
			return facts.Refusal(checkname.Alarm, s.Address, fmt.Sprintf("The keys themselves fill the quota: %s still takes %s of %s.", s.Name, facts.Size(s.DBSize), facts.Size(quota)),
				facts.Say("Delete keys, or set quota-backend-bytes under etcd.options to more than "+strconv.FormatInt(s.DBSize, 10)+" and apply. Then run defrag again."))
		}
	}
	return api.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error { return leader.Disarm(ctx) })
}
