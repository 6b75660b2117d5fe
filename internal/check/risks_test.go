package check_test

import (
	"math"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

// measured is a cluster whose members have quick disks and links.
func measured(c *spec.Cluster) facts.World {
	w := Built(c)
	for _, h := range w.Hosts {
		quick := facts.Histogram{{UpTo: 0.002, Count: 100}, {UpTo: 0.256, Count: 100}, {UpTo: math.Inf(1), Count: 100}}
		h.Vitals = &facts.Vitals{
			Window: 20 * time.Second, Fsync: quick, AppliedBefore: 5000, Latest: facts.Reading{Applied: 5100, DiskFree: 50 << 30},
			RoundTrips: map[string]time.Duration{},
		}
		for _, other := range w.Hosts {
			if other != h {
				h.Vitals.RoundTrips[other.Node] = time.Millisecond
			}
		}
	}
	return w
}

// slowLinkOfSecond delays every call to and from the second host.
func slowLinkOfSecond(w *facts.World) {
	for _, h := range w.Hosts {
		for node := range h.Vitals.RoundTrips {
			if h.Node == "etcd2" || node == "etcd2" {
				h.Vitals.RoundTrips[node] = 120 * time.Millisecond
			}
		}
	}
}

// elect has the leadership go back and forth, so long ago. Every host has heard of it.
func elect(ago ...time.Duration) func(*facts.World) {
	return func(w *facts.World) {
		for _, h := range w.Hosts {
			h.Record.At = Now.Add(-time.Hour)
			for i, d := range ago {
				h.Elections = append(h.Elections, facts.Election{Term: uint64(3 + i), At: Now.Add(-d), Leader: w.Hosts[1+i%2].Etcd.ID})
			}
		}
	}
}

func growing(rate float64, lasted time.Duration) facts.Trends {
	return facts.Trends{{Rate: rate, Lasted: lasted}}
}

func TestRisks(t *testing.T) {
	const minute = time.Minute
	expect(t, measured, []fault{
		{"a slow disk", second(func(h *facts.Host) { h.Vitals.Fsync[0].Count = 10 }), "slow-disk warning 10.0.0.12", "network is not"},
		{"a slow link", slowLinkOfSecond, "slow-link warning 10.0.0.12", "disk is not"},
		{"a long link that the heartbeats allow for", func(w *facts.World) {
			slowLinkOfSecond(w)
			w.Cluster, w.Laptop = nil, facts.Laptop{}
			set(w.Hosts[1], "heartbeat-interval", "300")
			set(w.Hosts[1], "election-timeout", "3000")
		}, "", ""},
		{"one slow caller", second(func(h *facts.Host) { h.Vitals.RoundTrips["etcd1"] = time.Second }), "", ""},
		{"a member lags", second(func(h *facts.Host) { h.Vitals.Latest.Applied = 3000 }), "lag warning 10.0.0.12", "2000 log entries"},
		{"near the quota", second(func(h *facts.Host) { h.Etcd.DBSize = 1900 << 20 }), "alarm warning 10.0.0.12", "etcdwiz usage"},
		{"the quota soon", second(func(h *facts.Host) { h.Etcd.DBSize, h.Vitals.DatabaseTrends = 848<<20, growing(512<<10, 2*minute) }), "alarm warning 10.0.0.12", "in about 40 min"},
		{"a burst of writes", second(func(h *facts.Host) { h.Etcd.DBSize, h.Vitals.DatabaseTrends = 848<<20, growing(512<<10, 8*time.Second) }), "", ""},
		{"the quota tomorrow", second(func(h *facts.Host) { h.Etcd.DBSize, h.Vitals.DatabaseTrends = 848<<20, growing(20<<10, 8*minute) }), "", ""},
		{"a disk that fills", second(func(h *facts.Host) { h.Vitals.DiskTrends = growing(100<<20, minute) }), "disk-space warning 10.0.0.12", "full in about 9 min"},
		{"a disk that is too small by now", second(func(h *facts.Host) { h.Vitals.Latest.DiskFree = 1 << 30 }), "disk-space warning 10.0.0.12", "too little"},
		{"three elections", elect(8*minute, 5*minute, minute), "elections warning 10.0.0.13", "3 elections in 9 minutes"},
		{"two elections", elect(2*minute, minute), "", ""},
		{"elections that have stopped", elect(8*minute, 6*minute, 4*minute), "", ""},
		{"elections during a job", func(w *facts.World) {
			elect(3*minute, 2*minute, minute)(w)
			w.Hosts[0].Record.At = Now.Add(-90 * time.Second)
		}, "", ""},
	})
}
