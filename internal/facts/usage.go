package facts

import (
	"cmp"
	"fmt"
	"slices"
)

// Usage is what fills a database. All sizes are in bytes.
type Usage struct {
	// Size is the whole database's. Quota is zero if it is not known.
	Size, Quota int64
	Revision    int64
	Total       Share
	// Prefixes come largest first, by live bytes and history together.
	Prefixes []PrefixShare
	// Busiest are the keys with the most revisions, most first.
	Busiest []BusyKey
}

// Share is a part of a database.
type Share struct {
	// Keys and Bytes are of the keys that exist. History is their older revisions, and those of deleted keys.
	Keys, Bytes, History int64
}

// Whole is the live bytes and the history together.
func (s Share) Whole() int64 { return s.Bytes + s.History }

// PrefixShare is the keys under a prefix, less those under any longer prefix that is listed too.
type PrefixShare struct {
	Prefix string
	Share
}

// Shown is the prefix for a table.
func (p PrefixShare) Shown() string {
	if p.Prefix == "" {
		return "(other keys)"
	}
	return ShownKey(p.Prefix)
}

// BusyKey is a key with several revisions since the last compaction.
type BusyKey struct {
	Key       string
	Revisions int64
}

// Unused is what holds no key: free pages, and the empty parts of others.
func (u Usage) Unused() int64 { return max(0, u.Size-u.Total.Whole()) }

// Summary says in a sentence what the database consists of.
func (u Usage) Summary() string {
	of := ""
	if u.Quota > 0 {
		of = " of its quota of " + Size(u.Quota)
	}
	return fmt.Sprintf("The database takes %s%s: %s in %s, %s of history, and %s unused.",
		Size(u.Size), of, Size(u.Total.Bytes), Count(int(u.Total.Keys), "key"), Size(u.Total.History), Size(u.Unused()))
}

// Advice says whether compacting, defragmenting or deleting would help.
func (u Usage) Advice() []string {
	// A part is worth a job from a fifth of the database.
	const small = 1_000_000
	matters := func(bytes int64) bool { return bytes > small && bytes > u.Size/5 }
	var advice []string
	if matters(u.Total.History) {
		advice = append(advice, fmt.Sprintf("Compacting would help: etcdwiz defrag --compact gives back up to %s. If the history builds up again, lower auto-compaction-retention.", Size(u.Total.History+u.Unused())))
	} else if matters(u.Unused()) {
		advice = append(advice, fmt.Sprintf("Defragmenting would help: etcdwiz defrag gives back up to %s.", Size(u.Unused())))
	}
	if matters(u.Total.Bytes) {
		largest := slices.MaxFunc(u.Prefixes, func(a, b PrefixShare) int { return cmp.Compare(a.Bytes, b.Bytes) })
		only := "Deleting keys would help too."
		if advice == nil {
			only = "Only deleting keys would help; compacting and defragmenting would gain little."
		}
		advice = append(advice, fmt.Sprintf("%s The largest part is %s, with %s.", only, largest.Shown(), Size(largest.Bytes)))
	}
	if advice == nil {
		return []string{"The database is small, so there is nothing to gain."}
	}
	return advice
}
