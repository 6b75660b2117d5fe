//go:build lab

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	steadyLeaseTime = time.Minute
	renewalGap      = time.Second
)

// heldLease is a lease that the client renews through one host.
type heldLease struct {
	id   clientv3.LeaseID
	host int
	// write is the one that has put a key under the lease.
	write writeNumber
	// renewed is when the last renewal that succeeded was sent. missed is when etcd no longer knew the lease.
	renewed, missed time.Time
}

func (l heldLease) key() string { return fmt.Sprintf("/leased/%d", l.write) }

// leases is every lease that the client has had.
type leases struct {
	mu  sync.Mutex
	all []heldLease
}

func (ls *leases) list() []heldLease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Clone(ls.all)
}

// save adds the lease, or replaces its earlier state.
func (ls *leases) save(l heldLease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.all = slices.DeleteFunc(ls.all, func(other heldLease) bool { return other.write == l.write })
	ls.all = append(ls.all, l)
}

// holdLease renews the host's lease, or gets one.
func (c *steadyClient) holdLease(ctx context.Context, host int, etcd *clientv3.Client) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	all := c.leases.list()
	i := slices.IndexFunc(all, func(l heldLease) bool { return l.host == host && l.missed.IsZero() })
	switch {
	case i >= 0:
		c.renewLease(ctx, etcd, all[i])
	case !c.quiet.Load():
		c.getLease(ctx, host, etcd)
	}
}

func (c *steadyClient) getLease(ctx context.Context, host int, etcd *clientv3.Client) {
	sent := time.Now()
	granted, err := etcd.Grant(ctx, int64(steadyLeaseTime.Seconds()))
	if err != nil {
		return
	}
	l := heldLease{id: granted.ID, host: host, write: c.nextWrite(), renewed: sent}
	err = c.write(ctx, host, etcd, l.write, clientv3.OpPut(l.key(), "", clientv3.WithLease(l.id)))
	if err == nil {
		c.leases.save(l)
	}
}

func (c *steadyClient) renewLease(ctx context.Context, etcd *clientv3.Client, l heldLease) {
	sent := time.Now()
	_, err := etcd.KeepAliveOnce(ctx, l.id)
	switch {
	case err == nil:
		l.renewed = sent
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		l.missed = time.Now()
	}
	c.leases.save(l)
}

// checkLeases wants the key of each lease that was renewed in time, if the write that put it was kept.
// held must have been listed before the keys were read.
func (j *clusterJudge) checkLeases(held []heldLease) {
	for _, l := range held {
		wasRenewed := cmp.Or(l.missed, time.Now()).Sub(l.renewed) < steadyLeaseTime
		isKept := j.keys[l.key()].GetLease() == int64(l.id)
		if j.keys[l.write.key()] != nil && wasRenewed && !isKept {
			j.evidence.complain("the lease of %s has ended, though it was renewed at %s", l.key(), j.evidence.timeOf(l.renewed))
		}
	}
}
