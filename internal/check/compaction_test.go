package check_test

import (
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	. "etcdwiz/internal/worldtest"
)

func TestSomebodyCompacts(t *testing.T) {
	history := func(compacted, revision int64, byItself bool) func(*facts.World) {
		return func(w *facts.World) {
			if !byItself {
				Unset(w, "auto-compaction-retention")
			}
			w.Hosts[0].Vitals = &facts.Vitals{Latest: facts.Reading{Revision: revision, Compacted: compacted}}
		}
	}
	expectOf(t, checkname.Compaction, Built(Cluster(3)), []fault{
		{"etcd does", history(0, 90_000, true), "", ""},
		{"a young cluster", history(0, 900, false), "", ""},
		{"a client does", history(5_000_000, 5_100_000, false), "", ""},
		{"nobody ever has", history(-1, 90_000, false), "warning ", "90000 revisions"},
		{"a client has stopped", history(5_000, 3_005_000, false), "warning ", "3000000 revisions"},
	})
}
