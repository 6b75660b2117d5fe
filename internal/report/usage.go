package report

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
)

// Usage is what fills a database, and what would help. Its keys and prefixes are safe to print.
type Usage struct {
	// Node is where the snapshot came from. It is empty for a file, and Quota is then zero.
	Node  string `json:"node,omitempty"`
	Quota int64  `json:"-"`
	Size  int64  `json:"size"`
	// Unused is what holds no key: free pages, and the empty parts of others.
	Unused   int64                   `json:"unused_bytes"`
	Revision int64                   `json:"revision"`
	Total    facts.Share             `json:"-"`
	Prefixes List[facts.PrefixShare] `json:"prefixes"`
	Busiest  List[facts.BusyKey]     `json:"busiest"`
	Advice   List[string]            `json:"advice"`
}

// NewUsage judges what was counted in a snapshot.
func NewUsage(counted facts.Usage) Usage {
	u := Usage{Size: counted.Size, Revision: counted.Revision, Total: counted.Total}
	u.Unused = max(0, u.Size-u.Total.Whole())
	for _, p := range counted.Prefixes {
		p.Prefix = facts.ShownKey(p.Prefix)
		u.Prefixes = append(u.Prefixes, p)
	}
	for _, busy := range counted.Busiest {
		busy.Key = facts.ShownKey(busy.Key)
		u.Busiest = append(u.Busiest, busy)
	}
	u.Advice = u.advise()
	return u
}

// PrefixName is the prefix for a table.
func PrefixName(p facts.PrefixShare) string { return cmp.Or(p.Prefix, "(other keys)") }

// Summary says in a sentence what the database consists of.
func (u Usage) Summary() string {
	of := ""
	if u.Quota > 0 {
		of = " of its quota of " + facts.Size(u.Quota)
	}
	return fmt.Sprintf("The database takes %s%s: %s in %s, %s of history, and %s unused.",
		facts.Size(u.Size), of, facts.Size(u.Total.Bytes), facts.Count(int(u.Total.Keys), "key"), facts.Size(u.Total.History), facts.Size(u.Unused))
}

// advise says whether compacting, defragmenting or deleting would help.
func (u Usage) advise() []string {
	// A part is worth a job from a fifth of the database.
	const small = 1_000_000
	matters := func(bytes int64) bool { return bytes > small && bytes > u.Size/5 }
	var advice []string
	if matters(u.Total.History) {
		advice = append(advice, fmt.Sprintf("Compacting would help: etcdwiz defrag --compact gives back up to %s. If the history builds up again, lower auto-compaction-retention.", facts.Size(u.Total.History+u.Unused)))
	} else if matters(u.Unused) {
		advice = append(advice, fmt.Sprintf("Defragmenting would help: etcdwiz defrag gives back up to %s.", facts.Size(u.Unused)))
	}
	if matters(u.Total.Bytes) {
		largest := slices.MaxFunc(u.Prefixes, func(a, b facts.PrefixShare) int { return cmp.Compare(a.Bytes, b.Bytes) })
		only := "Deleting keys would help too."
		if advice == nil {
			only = "Only deleting keys would help; compacting and defragmenting would gain little."
		}
		advice = append(advice, fmt.Sprintf("%s The largest part is %s, with %s.", only, PrefixName(largest), facts.Size(largest.Bytes)))
	}
	if advice == nil {
		return []string{"The database is small, so there is nothing to gain."}
	}
	return advice
}
