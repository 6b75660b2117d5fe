package facts

import (
	"net/url"
	"path"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// A lone etcd is a cluster of one member that no other host could join, because its peer URL is on localhost.
// Debian's package etcd-server starts one as soon as it is installed.

// RunsLoneEtcd reports whether the host's own unit runs one that etcdwiz has no record of.
func (h *Host) RunsLoneEtcd() bool {
	isRunByUnit := h.Process != nil && !h.Process.IsDetached && h.Service.Loaded && h.Supervisor == nil && h.Container == nil
	if !isRunByUnit || h.Record != nil || h.Claimed || len(h.Etcd.Members) != 1 {
		return false
	}
	return lists.All(settings.ParseURLs(h.Etcd.Members[0].PeerURLs), func(u *url.URL) bool {
		return u.Hostname() == "localhost" || settings.IP(u).IsLoopback()
	})
}

// LoneKeys is what a lone etcd holds. The zero value means that its keys could not be counted.
type LoneKeys struct {
	IsCounted bool
	Count     int64
	// WasWritten means that it has had a key. An etcd that serves locks is in use even while it holds none.
	WasWritten bool
}

// IsUnused reports whether it is known never to have held a key.
func (k LoneKeys) IsUnused() bool { return k.IsCounted && k.Count == 0 && !k.WasWritten }

// String follows "holds".
func (k LoneKeys) String() string {
	switch {
	case !k.IsCounted:
		return "keys that cannot be counted"
	case k.Count > 0:
		return Count(int(k.Count), "key")
	case k.WasWritten:
		return "no keys now, but has been written to"
	}
	return "no keys"
}

// MayRetire reports whether a new cluster may take the place of a lone etcd on the seat's host.
func (w World) MayRetire(s Seat) bool {
	return s.Host.RunsLoneEtcd() && (s.Host.LoneKeys.IsUnused() || slices.Contains(w.Unwanted, s.Name))
}

// NestedDataDir is the name of the data folder of another etcd, if that lies directly in the member's.
// Debian's is /var/lib/etcd/default.
func (s Seat) NestedDataDir() string {
	dir := s.Host.Settings().Get("data-dir")
	if s.Host.Claimed || path.Dir(dir) != s.DataDir || !s.Host.Stores[dir].HasData() {
		return ""
	}
	return path.Base(dir)
}
