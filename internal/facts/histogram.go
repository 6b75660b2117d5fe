package facts

import (
	"math"
	"time"
)

// Histogram counts durations as Prometheus does: each bucket includes those before it, and the last has no bound.
type Histogram []Bucket

// Bucket is how many durations were no longer than UpTo seconds.
type Bucket struct{ UpTo, Count float64 }

// Count is the number of durations.
func (h Histogram) Count() float64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].Count
}

// Since leaves the durations that were added after an earlier reading of the same histogram.
func (h Histogram) Since(earlier Histogram) Histogram {
	if len(earlier) != len(h) {
		return nil
	}
	added := make(Histogram, len(h))
	for i, b := range h {
		added[i] = Bucket{b.UpTo, b.Count - earlier[i].Count}
	}
	return added
}

// P99 estimates the 99th percentile, as Prometheus does. It is zero if there are no durations.
func (h Histogram) P99() time.Duration {
	rank := 0.99 * h.Count()
	var below Bucket
	for _, b := range h {
		if b.Count >= rank && b.Count > 0 {
			if math.IsInf(b.UpTo, 1) {
				return seconds(below.UpTo)
			}
			return seconds(below.UpTo + (b.UpTo-below.UpTo)*(rank-below.Count)/(b.Count-below.Count))
		}
		below = b
	}
	return 0
}

// Over estimates how many durations were longer than a limit.
func (h Histogram) Over(limit time.Duration) float64 {
	var below Bucket
	for _, b := range h {
		if b.UpTo >= limit.Seconds() {
			share := (limit.Seconds() - below.UpTo) / (b.UpTo - below.UpTo)
			return h.Count() - below.Count - share*(b.Count-below.Count)
		}
		below = b
	}
	return 0
}

// Exceeds reports whether the 99th percentile is over a limit, by more than one or two outliers.
func (h Histogram) Exceeds(limit time.Duration) bool {
	over := h.Over(limit)
	isPattern := over >= 3 || over >= 2 && 2*over >= h.Count()
	return isPattern && h.P99() > limit
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
