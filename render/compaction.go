package render

import (
	"time"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// compaction has etcd keep an hour of history. By itself it keeps all.
var compaction = settings.List{
	{Name: "auto-compaction-mode", Value: "periodic"},
	{Name: "auto-compaction-retention", Value: "1h"},
}

// Compacts reports whether a member with these settings compacts its history by itself.
func Compacts(l settings.List) bool {
	retention := l.Get("auto-compaction-retention")
	period, err := time.ParseDuration(retention)
	isZero := err == nil && period == 0
	return retention != "" && !isZero
}

// withCompaction is for an adopted member. Under authentication its clients can no longer compact, so it must.
func withCompaction(m spec.Member, l settings.List) settings.List {
	if !m.Auth || Compacts(l) {
		return l
	}
	for _, s := range compaction {
		l.Set(s.Name, s.Value)
	}
	return l
}
