//go:build lab

package e2e

import (
	"slices"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// BenchmarkFirstApply puts a first apply beside a bare parallel script that checks nothing. Each
// gets fresh hosts, and they take turns, so that the machine's load weighs on both alike.
//
//	go test -tags lab -run '^$' -bench FirstApply -benchtime 5x ./internal/e2e
func BenchmarkFirstApply(b *testing.B) {
	programs := lab.Programs(b, series)
	var applies, scripts []time.Duration
	for b.Loop() {
		applies = append(applies, onFreshHosts(b, func(r *rig) { r.must("apply", "--yes") }))
		scripts = append(scripts, onFreshHosts(b, func(r *rig) { r.Script("handmade", "env", programs) }))
	}
	b.Log("apply", applies, "handmade", scripts)
	apply, script := median(applies), median(scripts)
	b.ReportMetric(0, "ns/op") // That would mostly be the booting of hosts.
	b.ReportMetric(apply, "apply-s")
	b.ReportMetric(script, "handmade-s")
	b.ReportMetric(apply/script, "ratio")
}

func onFreshHosts(b *testing.B, build func(*rig)) time.Duration {
	round := &scope{TB: b}
	defer round.end()
	r := newRig(round, 3)
	r.save()
	began := time.Now()
	build(r)
	return time.Since(began).Round(time.Millisecond)
}

// scope cleans up at its own end and not the benchmark's, so that only one lab runs at a time.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) end() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// median is in seconds.
func median(times []time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]).Seconds() / 2
}
