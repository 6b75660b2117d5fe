//go:build lab

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// BenchmarkUsage puts usage beside backup, and times pages of the key browser, on 1 GB with a million keys.
// docs/benchmarks.md has the command and the figures.
func BenchmarkUsage(b *testing.B) {
	r := newRig(b, 2)
	r.file.Etcd["options"] = keys{"max-txn-ops": keysInOneWrite}
	r.save()
	r.apply()
	fillWithKeys(r)
	var backups, usages []time.Duration
	var peak float64
	for b.Loop() {
		r.check(os.RemoveAll(r.path("backup.db")))
		res, took, _ := runMeasured(r, "etcdwiz", "backup", "--out", "backup.db", "--json")
		backups = append(backups, took)
		b.Log("bytes", decode[saved](res).Size)
		res, took, memory := runMeasured(r, "etcdwiz", "usage")
		res.says("1,000,000 keys")
		usages, peak = append(usages, took), max(peak, memory)
	}
	pages := timePages(r)
	b.Log("backup", backups, "usage", usages, "pages", pages)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(backups), "backup-s")
	b.ReportMetric(median(usages), "usage-s")
	b.ReportMetric(median(usages)/median(backups), "ratio")
	b.ReportMetric(peak, "usage-MB")
	b.ReportMetric(slices.Max(pages).Seconds(), "slowest-page-s")
}

const keysInOneWrite = 1000

// fillWithKeys puts half of a million keys in one folder, and the rest in a hundred.
func fillWithKeys(r *rig) {
	r.t.Helper()
	p := &pool{dial: r.Dial, source: r.published, links: map[string]link{}}
	r.check(p.reseed())
	defer p.close()
	value := make([]byte, 850)
	for first := 0; first < 1_000_000; first += keysInOneWrite {
		var puts []clientv3.Op
		for n := first; n < first+keysInOneWrite; n++ {
			key := fmt.Sprintf("/flat/key%07d", n)
			if n >= 500_000 {
				key = fmt.Sprintf("/tree/app%02d/key%07d", n/5000%100, n)
			}
			_, _ = rand.Read(value)
			puts = append(puts, clientv3.OpPut(key, string(value)))
		}
		r.eventually("a write is taken", func() error {
			return p.try(r.t.Context(), patience, func(ctx context.Context, c *clientv3.Client) error {
				_, err := c.Txn(ctx).Then(puts...).Commit()
				return err
			})
		})
	}
	syscall.Sync()
}

// timePages goes from each key press to a page that is whole, in the root and in both kinds of folder.
func timePages(r *rig) (took []time.Duration) {
	term := r.open()
	term.sees("leader")
	for _, step := range []struct{ press, first, next string }{
		{"4", "▸ /flat/", "/tree/"}, {enter, "▸ key0000000", "next page"}, {"]", "▸ key0000050", "next page"},
		{left, "▸ /flat/", "/tree/"}, {"j" + enter, "▸ app00/", "next page"}, {"]", "▸ app50/", "page before"},
	} {
		began := time.Now()
		term.press(step.press)
		term.sees(step.first, step.next)
		term.stopsSaying("Reading the keys")
		took = append(took, time.Since(began).Round(time.Millisecond))
	}
	return took
}
