package etcd

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"etcdwiz/internal/facts"
)

// wantedMetrics begin the names of those that a reading is made from. They are a twentieth of the
// page, and parsing all of it would be most of the dashboard's work.
var wantedMetrics = []string{"etcd_disk_wal_fsync_", "etcd_disk_backend_commit_", "etcd_mvcc_", "etcd_debugging_mvcc_", "etcd_server_proposals_", "process_"}

// parseMetrics reads a member's page /metrics.
func parseMetrics(page io.Reader, at time.Time) (facts.Reading, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		name := bytes.TrimPrefix(lines.Bytes(), []byte("# TYPE "))
		if slices.ContainsFunc(wantedMetrics, func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) }) {
			wanted.Write(lines.Bytes())
			wanted.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	parsed, err := parser.TextToMetricFamilies(&wanted)
	m := metrics(parsed)
	return facts.Reading{
		At:         at,
		Started:    m.value("process_start_time_seconds"),
		Fsync:      m.histogram("etcd_disk_wal_fsync_duration_seconds"),
		Commit:     m.histogram("etcd_disk_backend_commit_duration_seconds"),
		CPUSeconds: m.value("process_cpu_seconds_total"),
		Memory:     int64(m.value("process_resident_memory_bytes")),
		Writes:     m.ofStore("put_total") + m.ofStore("delete_total"),
		Reads:      m.ofStore("range_total"),
		Watchers:   int(m.ofStore("watcher_total")),
		Applied:    uint64(m.value("etcd_server_proposals_applied_total")),
		DBSize:     int64(m.ofStore("db_total_size_in_bytes")),
	}, cmp.Or(lines.Err(), err)
}

type metrics map[string]*dto.MetricFamily

// first is nil if the page lacks the metric. Those that are read here have no labels.
func (m metrics) first(name string) *dto.Metric {
	if all := m[name].GetMetric(); len(all) > 0 {
		return all[0]
	}
	return nil
}

func (m metrics) value(name string) float64 {
	return m.first(name).GetCounter().GetValue() + m.first(name).GetGauge().GetValue()
}

// ofStore reads a metric of the key store. Each began among those for debugging, and some have moved since.
func (m metrics) ofStore(name string) float64 {
	return cmp.Or(m.value("etcd_mvcc_"+name), m.value("etcd_debugging_mvcc_"+name))
}

func (m metrics) histogram(name string) facts.Histogram {
	var h facts.Histogram
	for _, b := range m.first(name).GetHistogram().GetBucket() {
		h = append(h, facts.Bucket{UpTo: b.GetUpperBound(), Count: float64(b.GetCumulativeCount()) + b.GetCumulativeCountFloat()})
	}
	return h
}
