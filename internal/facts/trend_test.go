package facts

import (
	"testing"
	"time"
)

func TestAForecastComesOnlyFromLastingGrowth(t *testing.T) {
	const free, perReading = 75e9, 72e6 // That would fill the disk in 35 minutes.
	for _, c := range []struct {
		name     string
		readings int
		written  func(i int) int64
		want     time.Duration
	}{
		{"for half a minute", 16, func(i int) int64 { return int64(i) * perReading }, 0},
		{"for half a minute, after a long calm", 300, func(i int) int64 { return int64(max(0, i-284)) * perReading }, 0},
		{"in bursts, with files deleted between them", 300, func(i int) int64 { return int64(i%30) * perReading }, 0},
		{"for five minutes", 150, func(i int) int64 { return int64(i-149) * perReading }, 35 * time.Minute},
		{"for five minutes, and no longer", 160, func(i int) int64 { return int64(min(i, 149)-149) * perReading }, 0},
		{"in a batch every eight seconds", 257, func(i int) int64 { return int64(i/4*4-256) * perReading }, 35 * time.Minute},
		{"for five minutes, and then 35 times as fast", 160, func(i int) int64 {
			return (int64(min(i, 149)-149) + 35*int64(max(i, 149)-159)) * perReading
		}, time.Minute},
		{"for half a minute, with little left", 16, func(i int) int64 { return free + int64(i-75)*perReading }, 2 * time.Minute},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := VitalsOf(readingsOf(c.readings, func(i int, r *Reading) { r.DiskFree = free - c.written(i) }))
			forecast, isFullSoon := v.DiskTrends.FullSoon(v.Latest.DiskFree, DiskReach)
			if got := forecast.Left.Round(time.Minute); got != c.want || isFullSoon != (c.want > 0) {
				t.Errorf("full in %s, want %s", got, c.want)
			}
		})
	}
}
