//go:build lab

package e2e

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// steadyGap lies between two writes to one host.
	steadyGap = 100 * time.Millisecond
	// electionTime is enough for members that can elect a leader to do so, and for the client to reconnect.
	electionTime = 4 * time.Second
)

// steadyClient writes one new key after another to each host that it is directed to. Unlike
// writer it does not follow the member list, which could lead it to a fenced host, and it
// outlives a restore.
type steadyClient struct {
	rig *rig
	// files holds the operator's certificates, which may not exist yet.
	files access
	// stops ends the writing to each host. It belongs to the test's goroutine.
	stops map[int]func()
	count atomic.Int64

	mu sync.Mutex
	// clusterOf holds, for each write, the ID of the cluster that acknowledged it.
	clusterOf map[writeNumber]uint64
	newest    writeNumber
}

func (r *rig) startSteadyClient() *steadyClient {
	c := &steadyClient{
		rig: r, stops: map[int]func(){}, clusterOf: map[writeNumber]uint64{},
		files: access{CACert: r.state("pki/ca.crt"), Cert: r.state("pki/admin.crt"), Key: r.state("pki/admin.key")},
	}
	r.t.Cleanup(func() { c.direct(nil) })
	return c
}

// direct has the client write to these hosts and no others.
func (c *steadyClient) direct(hosts []int) {
	for k, stop := range c.stops {
		if !slices.Contains(hosts, k) {
			stop()
			delete(c.stops, k)
		}
	}
	for _, k := range hosts {
		if c.stops[k] == nil {
			ctx, cancel := context.WithCancel(context.Background())
			var writing sync.WaitGroup
			writing.Go(func() { c.writeTo(ctx, k) })
			c.stops[k] = func() { cancel(); writing.Wait() }
		}
	}
}

func (c *steadyClient) newPool() *pool {
	return &pool{dial: c.rig.Dial, files: c.files, links: map[string]link{}}
}

func (c *steadyClient) endpoint(k int) string { return "https://" + c.rig.Address(k) + ":2379" }

func (c *steadyClient) writeTo(ctx context.Context, k int) {
	p := c.newPool()
	defer p.close()
	working := false
	every(ctx, steadyGap, func() {
		// connect takes up new certificates, if there are any.
		if !working && p.connect([]string{c.endpoint(k)}) != nil {
			return
		}
		working = p.try(ctx, time.Second, c.put) == nil
	})
}

// put never uses a key twice, so a key on a disk stands for one write.
func (c *steadyClient) put(ctx context.Context, etcd *clientv3.Client) error {
	n := writeNumber(c.count.Add(1))
	reply, err := etcd.Put(ctx, n.key(), "")
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusterOf[n], c.newest = reply.Header.ClusterId, max(c.newest, n)
	return nil
}

// acknowledged returns, for each write so far, the ID of the cluster that acknowledged it.
func (c *steadyClient) acknowledged() map[writeNumber]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.clusterOf)
}

// writesWithin reports whether a write that is sent from now on is acknowledged in time.
func (c *steadyClient) writesWithin(limit time.Duration) bool {
	sent := writeNumber(c.count.Load())
	return holdsWithin(limit, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.newest > sent
	})
}

// ask makes one request of the member on host k.
func (c *steadyClient) ask(k int, request func(context.Context, *clientv3.Client) error) error {
	p := c.newPool()
	defer p.close()
	if err := p.connect([]string{c.endpoint(k)}); err != nil {
		return err
	}
	return p.try(context.Background(), time.Second, request)
}

// servesAt reports whether the member on host k answers a read, for which it needs a quorum.
func (c *steadyClient) servesAt(k int) bool {
	return nil == c.ask(k, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Get(ctx, "none")
		return err
	})
}

// holdsWithin is eventually for a condition that need not come true.
func holdsWithin(limit time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	held := false
	every(ctx, limit/20, func() {
		held = condition()
		if held {
			cancel()
		}
	})
	return held
}
