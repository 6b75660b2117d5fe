package spec

import (
	"strings"
	"testing"
	"time"
)

func TestBackupKeys(t *testing.T) {
	for text, want := range map[string]Backup{
		"{every: 6h}":                       {Every: "6h", Keep: DefaultBackupKeep, Dir: DefaultBackupDir},
		"{every: 1m, keep: 2, dir: /srv/b}": {Every: "1m", Keep: 2, Dir: "/srv/b"},
	} {
		t.Run(text, func(t *testing.T) {
			if got := mustParse(t, minimal+"backup: "+text).Members()[0].Backup; got != want {
				t.Errorf("%s: got %+v, want %+v", text, got, want)
			}
		})
	}
	for text, want := range map[string]string{
		"{keep: 2}":                             "is required",
		"{every: daily}":                        "is not an interval",
		"{every: 0h}":                           "is not an interval",
		"{every: 30s}":                          "is not an interval",
		"{every: 1h, keep: -1}":                 "above zero",
		"{every: 1h, dir: backups}":             "backup.dir",
		"{every: 1h, dir: /var/lib/etcd}":       "lies in data-dir",
		"{every: 1h, dir: /var/lib/etcd/saved}": "lies in data-dir",
	} {
		t.Run(text, func(t *testing.T) {
			// Two nodes must not make two problems of one.
			_, err := Parse("cluster.yaml", []byte(minimal+"  - {name: etcd2, address: 10.0.0.12}\nbackup: "+text))
			if err == nil || strings.Count(err.Error(), want) != 1 {
				t.Errorf("%s: got %v, want %q once", text, err, want)
			}
		})
	}
}

func TestIntervalDuration(t *testing.T) {
	for i, want := range map[Interval]time.Duration{"30m": 30 * time.Minute, "6 h": 6 * time.Hour, "9999d": 9999 * 24 * time.Hour, "": 0, "-1h": 0, "1.5h": 0} {
		t.Run(string(i), func(t *testing.T) {
			if got := i.Duration(); got != want {
				t.Errorf("%q: got %s, want %s", i, got, want)
			}
		})
	}
}
