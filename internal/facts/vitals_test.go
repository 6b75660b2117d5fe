package facts

import (
	"math"
	"testing"
	"time"
)

// syncs is a histogram of so many syncs of up to 2 ms, of 32 to 64 ms, and of 128 to 256 ms.
func syncs(quick, middling, slow float64) Histogram {
	all := quick + middling + slow
	return Histogram{{0.002, quick}, {0.032, quick}, {0.064, quick + middling}, {0.128, quick + middling}, {0.256, all}, {math.Inf(1), all}}
}

func TestHistogramExceeds(t *testing.T) {
	for _, c := range []struct {
		name      string
		histogram Histogram
		want      bool
	}{
		{"nothing was synced", syncs(0, 0, 0), false},
		{"all are quick", syncs(500, 0, 0), false},
		{"one outlier", syncs(5, 0, 1), false},
		{"two outliers", syncs(50, 0, 2), false},
		{"fewer than one in a hundred", syncs(1000, 0, 5), false},
		{"more than one in a hundred", syncs(100, 0, 5), true},
		{"so slow that there are only two", syncs(0, 0, 2), true},
		{"all near the limit", syncs(0, 40, 0), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := c.histogram.Exceeds(SlowFsync); got != c.want {
				t.Errorf("got %t, with a p99 of %s", got, c.histogram.P99())
			}
		})
	}
}

// readingsOf has one every two seconds.
func readingsOf(count int, fill func(i int, r *Reading)) []Reading {
	readings := make([]Reading, count)
	for i := range readings {
		readings[i].At = time.Unix(int64(2*i), 0)
		fill(i, &readings[i])
	}
	return readings
}

func TestVitalsForgetWhatIsOver(t *testing.T) {
	slowAtFirst := func(i int, r *Reading) { r.Fsync = syncs(float64(10*i), 0, float64(10*min(i, 3))) }
	if !VitalsOf(readingsOf(6, slowAtFirst)).Fsync.Exceeds(SlowFsync) {
		t.Error("slow syncs within the window do not count")
	}
	if VitalsOf(readingsOf(15, slowAtFirst)).Fsync.Exceeds(SlowFsync) {
		t.Error("slow syncs from before the window count")
	}
}

func TestRates(t *testing.T) {
	for _, c := range []struct {
		name           string
		fill           func(i int, r *Reading)
		writes, growth float64
	}{
		{"steady", func(i int, r *Reading) { r.Writes, r.DBSize = float64(20*i), int64(200*i) }, 10, 100},
		{"one leap in size", func(i int, r *Reading) { r.DBSize = int64(i / 9 * 1e6) }, 0, 0},
		{"a restart resets the counters", func(i int, r *Reading) { r.Started, r.Writes = float64(i/8), float64(20*(i%8)) }, 10, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			if v := VitalsOf(readingsOf(10, c.fill)); v.Writes != c.writes || v.Growth != c.growth {
				t.Errorf("got %v writes and a growth of %v", v.Writes, v.Growth)
			}
		})
	}
}
