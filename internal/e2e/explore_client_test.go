//go:build lab

package e2e

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"
)

const (
	// steadyGap lies between two writes to one host.
	steadyGap = 100 * time.Millisecond
	// requestLimit is when the client gives up on a request.
	requestLimit = time.Second
	// electionTime is enough for members that can elect a leader to do so, and for the client to reconnect.
	electionTime = 4 * time.Second
)

// steadyClient is the applications that use the cluster. Each has a connection to each host that
// the client is directed to. Unlike writer it does not follow the member list, which could lead it
// to a fenced host, and it outlives a restore.
type steadyClient struct {
	rig *rig
	// files holds the operator's certificates, which may not exist yet.
	files access
	// applications and connections belong to the test's goroutine.
	applications []application
	connections  map[int]*connections
	// count is the number of the last write that was sent.
	count atomic.Int64
	// quiet stops the writing, while the watches go on.
	quiet atomic.Bool

	history  history
	watchers watchers
	leases   leases
}

// application is what is done, side by side, over one connection.
type application struct {
	files  access
	chores []chore
}

// chore is done again and again, with a gap in between.
type chore struct {
	gap time.Duration
	do  func(ctx context.Context, host int, etcd *clientv3.Client)
}

// connections is the applications at work on one host.
type connections struct {
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
}

func startSteadyClient(r *rig) *steadyClient {
	c := &steadyClient{
		rig: r, connections: map[int]*connections{},
		files: access{CACert: r.state("pki/ca.crt"), Cert: r.state("pki/admin.crt"), Key: r.state("pki/admin.key")},
	}
	c.add(application{c.files, []chore{{steadyGap, c.keepWriting}, {steadyGap, c.watchers.follow}, {renewalGap, c.holdLease}}})
	r.t.Cleanup(func() { c.direct(nil) })
	return c
}

// add starts one more application.
func (c *steadyClient) add(a application) {
	c.applications = append(c.applications, a)
	for k := range c.connections {
		c.start(a, k)
	}
}

// direct has the client use these hosts and no others.
func (c *steadyClient) direct(hosts []int) {
	c.history.setHosts(hosts)
	for k, open := range c.connections {
		if !slices.Contains(hosts, k) {
			open.cancel()
			open.working.Wait()
			delete(c.connections, k)
		}
	}
	for _, k := range hosts {
		if c.connections[k] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		c.connections[k] = &connections{ctx: ctx, cancel: cancel}
		for _, a := range c.applications {
			c.start(a, k)
		}
	}
}

func (c *steadyClient) start(a application, k int) {
	open := c.connections[k]
	open.working.Go(func() { c.run(open.ctx, a, k) })
}

func (c *steadyClient) run(ctx context.Context, a application, k int) {
	p := c.newPool(a.files)
	defer p.close()
	p.dial = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := c.rig.Dial(ctx, address)
		if errors.Is(err, syscall.ECONNREFUSED) {
			c.history.noteRefusal(k)
		}
		return conn, err
	}
	var working sync.WaitGroup
	defer working.Wait()
	for _, chore := range a.chores {
		working.Go(func() {
			every(ctx, chore.gap, func() {
				etcd := p.client()
				if etcd != nil {
					chore.do(ctx, k, etcd)
				}
			})
		})
	}
	every(ctx, 2*steadyGap, func() {
		etcd := p.client()
		if etcd == nil || etcd.ActiveConnection().GetState() != connectivity.Ready {
			// This takes up new certificates, if there are any.
			_ = p.connect([]string{c.endpoint(k)})
		}
	})
}

func (c *steadyClient) newPool(files access) *pool {
	return &pool{dial: c.rig.Dial, files: files, links: map[string]link{}}
}

func (c *steadyClient) endpoint(k int) string { return "https://" + c.rig.Address(k) + ":2379" }

func (c *steadyClient) keepWriting(ctx context.Context, host int, etcd *clientv3.Client) {
	if !c.quiet.Load() {
		_ = c.write(ctx, host, etcd, c.nextWrite())
	}
}

func (c *steadyClient) nextWrite() writeNumber { return writeNumber(c.count.Add(1)) }

func (c *steadyClient) lastWrite() writeNumber { return writeNumber(c.count.Load()) }

// write is one transaction. It reads a register, overwrites or deletes that, and puts a key that no
// other write uses. So a key on a disk stands for one write, and its revision says when that took effect.
func (c *steadyClient) write(ctx context.Context, host int, etcd *clientv3.Client, n writeNumber, more ...clientv3.Op) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	a := acknowledgement{host: host, sent: time.Now(), revisionBefore: c.history.highestRevision()}
	change := clientv3.OpPut(n.register(), n.leaves())
	if n.leaves() == noValue {
		change = clientv3.OpDelete(n.register())
	}
	ops := []clientv3.Op{clientv3.OpGet(n.register()), change, clientv3.OpPut(n.key(), "")}
	reply, err := etcd.Txn(ctx).Then(append(ops, more...)...).Commit()
	if err != nil {
		return err
	}
	a.clusterID, a.revision = reply.Header.ClusterId, reply.Header.Revision
	for _, kv := range reply.Responses[0].GetResponseRange().Kvs {
		a.found = string(kv.Value)
	}
	c.history.add(n, a)
	return nil
}

// writesWithin reports whether a write that is sent from now on is acknowledged in time.
func (c *steadyClient) writesWithin(limit time.Duration) bool {
	sent := c.lastWrite()
	return pollWithin(limit, steadyGap, func() bool { return c.history.newestWrite() > sent })
}

// acknowledged returns the writes so far.
func (c *steadyClient) acknowledged() map[writeNumber]acknowledgement {
	c.history.mu.Lock()
	defer c.history.mu.Unlock()
	return maps.Clone(c.history.acknowledged)
}

// ask makes one request of the member on host k, as the operator.
func (c *steadyClient) ask(k int, request func(context.Context, *clientv3.Client) error) error {
	return c.askWith(c.files, k, request)
}

func (c *steadyClient) askWith(files access, k int, request func(context.Context, *clientv3.Client) error) error {
	p := c.newPool(files)
	defer p.close()
	if err := p.connect([]string{c.endpoint(k)}); err != nil {
		return err
	}
	return p.try(context.Background(), requestLimit, request)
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
	return pollWithin(limit, limit/20, condition)
}

func pollWithin(limit, gap time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	held := false
	every(ctx, gap, func() {
		held = condition()
		if held {
			cancel()
		}
	})
	return held
}
