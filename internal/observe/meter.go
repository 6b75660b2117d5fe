package observe

import (
	"context"
	"fmt"
	"sync"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

const (
	// meterDeadline is for one reading.
	meterDeadline = 3 * time.Second
	// peersCalled is enough to tell which end of a call is slow, and keeps a large cluster cheap.
	peersCalled = 2
)

// Meter takes readings of one member, and keeps the recent ones. It is for one goroutine.
type Meter struct {
	fleet   *fleet.Fleet
	ssh     spec.SSH
	dataDir string
	slack   time.Duration
	metrics *etcd.Pages
	// own is the member's peer port, and peers are other members', by node. All are called from its host.
	own      *etcd.Pages
	peers    map[string]*etcd.Pages
	readings []facts.Reading
}

// NewMeter is for a member that runs on h. peers has the peer URLs of the nodes that it is to call.
func NewMeter(f *fleet.Fleet, ssh spec.SSH, h *facts.Host, peers map[string]string) *Meter {
	list := h.Settings()
	m := &Meter{
		fleet: f, ssh: ssh, dataDir: list.Get("data-dir"), slack: 8 * h.ClockDoubt,
		metrics: etcd.NewPages(f.Client(ssh, list.LocalURL()).PagesConfig(list.LocalHTTPURL())),
		own:     etcd.NewPages(f.Peer(ssh, list.Local(settings.PeerPort), nil)),
		peers:   map[string]*etcd.Pages{},
	}
	for node, url := range peers {
		m.peers[node] = etcd.NewPages(f.Peer(ssh, url, nil))
	}
	return m
}

// PeersOf picks the members that the one at an index is to call: the next ones, in a ring. It gives their
// peer URLs by node. urls has one for each node, or "" if it is not known.
func PeersOf(index int, nodes, urls []string) map[string]string {
	peers := map[string]string{}
	for step := 1; step < len(nodes) && len(peers) < peersCalled; step++ {
		if next := (index + step) % len(nodes); urls[next] != "" {
			peers[nodes[next]] = urls[next]
		}
	}
	return peers
}

func (m *Meter) Close() {
	m.metrics.Close()
	m.own.Close()
	for _, peer := range m.peers {
		peer.Close()
	}
}

// Read takes a reading, and returns the figures up to it. They are nil if the metrics cannot be read.
func (m *Meter) Read(ctx context.Context) *facts.Vitals {
	ctx, cancel := context.WithTimeout(ctx, meterDeadline+m.slack)
	defer cancel()
	var wg sync.WaitGroup
	var roundTrips map[string]time.Duration
	var free int64
	wg.Go(func() { free = m.diskFree(ctx) })
	wg.Go(func() { roundTrips = m.roundTrips(ctx) })
	reading, err := m.metrics.Metrics(ctx)
	wg.Wait()
	if err != nil {
		return nil
	}
	reading.RoundTrips, reading.DiskFree = roundTrips, free
	m.readings = facts.Recent(append(m.readings, reading), facts.TrendWindow)
	return facts.VitalsOf(m.readings)
}

func (m *Meter) diskFree(ctx context.Context) int64 {
	out, _ := m.fleet.Run(ctx, m.ssh, shell.Format("stat -f -c '%%a %%S' -- %s", m.dataDir))
	var blocks, size int64
	if _, err := fmt.Sscan(out, &blocks, &size); err != nil {
		return -1
	}
	return blocks * size
}

// roundTrips times calls from the member's host. etcd's own figure changes only twice a minute, and takes
// minutes to settle. A call to the member itself shows how much of the time is the laptop's own link.
func (m *Meter) roundTrips(ctx context.Context) map[string]time.Duration {
	if len(m.peers) == 0 {
		return nil
	}
	var wg sync.WaitGroup
	var mu sync.Mutex
	took := map[string]time.Duration{}
	for node, peer := range m.peers {
		wg.Go(func() {
			if shortest, ok := shortestCall(ctx, peer); ok {
				mu.Lock()
				defer mu.Unlock()
				took[node] = shortest
			}
		})
	}
	overhead, ok := shortestCall(ctx, m.own)
	wg.Wait()
	if !ok {
		return nil
	}
	for node := range took {
		// No round trip is free, so this never says so.
		took[node] = max(took[node]-overhead, 100*time.Microsecond)
	}
	return took
}

// shortestCall calls twice, because the first call may wait for a sleeping processor.
func shortestCall(ctx context.Context, port *etcd.Pages) (shortest time.Duration, ok bool) {
	for range 2 {
		took, err := port.Probe(ctx)
		if err == nil && (!ok || took < shortest) {
			shortest, ok = took, true
		}
	}
	return shortest, ok
}
