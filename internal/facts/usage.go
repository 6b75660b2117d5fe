package facts

// Usage is what was counted in a database. All sizes are in bytes.
type Usage struct {
	Size, Revision int64
	Total          Share
	// Prefixes come largest first, by live bytes and history together.
	Prefixes []PrefixShare
	// Busiest are the keys with the most revisions, most first.
	Busiest []BusyKey
}

// Share is a part of a database.
type Share struct {
	// Keys and Bytes are of the keys that exist. History is their older revisions, and those of deleted keys.
	Keys    int64 `json:"keys"`
	Bytes   int64 `json:"bytes"`
	History int64 `json:"history_bytes"`
}

// Whole is the live bytes and the history together.
func (s Share) Whole() int64 { return s.Bytes + s.History }

// PrefixShare is the keys under a prefix, less those under any longer prefix that is listed too.
type PrefixShare struct {
	Prefix string `json:"prefix"`
	Share
}

// BusyKey is a key with several revisions since the last compaction.
type BusyKey struct {
	Key       string `json:"key"`
	Revisions int64  `json:"revisions"`
}
