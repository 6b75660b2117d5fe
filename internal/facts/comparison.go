package facts

import (
	"net/url"
	"slices"
	"time"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// Comparison sets a snapshot beside the cluster that it is to replace. It is made once for a job,
// so that the plan stays the same while clients write.
type Comparison struct {
	// Age is the time since the file was last written. A snapshot does not say when it was taken.
	Age time.Duration
	// Live is nil if it could not be read.
	Live *Tally
	// Ancestor means that the hosts' data bears traces of the snapshot's cluster. They are looked for
	// only if the two have no member in common.
	Ancestor bool
}

// Tally is the size of a key space at one revision.
type Tally struct{ Revision, Keys int64 }

// Contents is what a snapshot's database holds.
type Contents struct {
	Keys    int64
	Members []Member
	// Newest are a few of the keys that were created last, apart from those that expire.
	Newest []CreatedKey
	Auth   AuthOutline
	// Patroni has the folder of each Patroni cluster.
	Patroni []string
}

// CreatedKey is a key, and the revision at which it was created. A restore keeps both.
type CreatedKey struct {
	Name     string
	Revision int64
}

// SharesMember reports whether one of these members is in the snapshot too, by its ID or by its peer
// address. Names say nothing, since many clusters use the same.
func (c Contents) SharesMember(members []Member) bool {
	ids := lists.Map(members, func(m Member) uint64 { return m.ID })
	addresses := lists.FlatMap(members, Member.peerAddresses)
	isListed := func(address string) bool { return slices.Contains(addresses, address) }
	return slices.ContainsFunc(c.Members, func(m Member) bool {
		return slices.Contains(ids, m.ID) || slices.ContainsFunc(m.peerAddresses(), isListed)
	})
}

// peerAddresses are the peer URLs without their schemes, which a move to TLS changes.
func (m Member) peerAddresses() []string {
	return lists.Map(settings.ParseURLs(m.PeerURLs), func(u *url.URL) string { return u.Host })
}
