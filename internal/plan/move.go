package plan

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// The members dial the URLs in the member list, whatever their settings say. So a member's new
// address, port or scheme must reach that list as it restarts.

func (b *builder) moves(r *roster, s facts.Seat) bool {
	return !sameURLs(r.stored(s), render.PeerURL(b.Cluster, s.Member))
}

func sameURLs(a, b string) bool {
	return slices.Equal(slices.Sorted(strings.SplitSeq(a, ",")), slices.Sorted(strings.SplitSeq(b, ",")))
}

// toTLS reports whether the member list has a plain URL for a member that is to have TLS.
func (b *builder) toTLS(r *roster, s facts.Seat) bool {
	return strings.HasPrefix(r.stored(s), "http:") && strings.HasPrefix(render.PeerURL(b.Cluster, s.Member), "https:")
}

func (b *builder) moveAllowed(r *roster) error {
	for _, s := range r.voters {
		switch {
		case strings.HasPrefix(r.stored(s), "https:") && !strings.HasPrefix(render.PeerURL(b.Cluster, s.Member), "https:"):
			return facts.Refusal(checkname.Membership, "", "The cluster has TLS, and etcdwiz does not take that away.", facts.Say("Remove tls.enabled: false from the file."))
		case b.toTLS(r, s) && len(r.staying()) > 0:
			return facts.Refusal(checkname.Membership, "", "The file turns TLS on, and also exchanges members.", facts.Say("Apply one change, and then the other."))
		}
	}
	return nil
}

// final is the change that gives a voter what the file says.
func (b *builder) final(r *roster, s facts.Seat) *change {
	c := b.compare(s, Settings(b.World, s))
	if entry, _ := s.Entry(r.entries); entry.ID != 0 && b.moves(r, s) {
		c.peerURL = render.PeerURL(b.Cluster, s.Member)
		c.diff += fmt.Sprintf("the member list: %s becomes %s\n", r.stored(s), c.peerURL)
		b.noteRecords("The SRV records change; etcdwiz dns prints the new ones.")
	}
	return c
}

// unmoved is what the file says, but at the peer URL that the others know. A plain client port
// takes TLS as well where the release can do that, so that clients can move over.
func (b *builder) unmoved(r *roster, s facts.Seat) settings.List {
	const peer, client = settings.PeerPort, settings.ClientPort
	wanted, now, stored := Settings(b.World, s), s.Host.Settings(), r.stored(s)
	if !b.moves(r, s) || stored == "" {
		return wanted
	}
	listen := stored
	if sameURLs(now.Get(peer.Advertise()), stored) {
		listen = now.Get(peer.Listen())
	}
	wanted.Set(peer.Advertise(), stored)
	wanted.Set(peer.Listen(), listen)
	if b.toTLS(r, s) && strings.HasPrefix(now.Get(client.Advertise()), "http:") {
		secure := slices.DeleteFunc(wanted.Items(client.Listen()), func(u string) bool { return !strings.HasPrefix(u, "https:") })
		plain := strings.ReplaceAll(strings.Join(secure, ","), "https:", "http:")
		if wanted.Set(client.Listen(), plain); render.Version(s.Member).Has(settings.MixedClientPort) {
			wanted.Set(client.Listen(), strings.Join(secure, ",")+","+plain)
		}
		wanted.Set(client.Advertise(), strings.Replace(wanted.Get(client.Advertise()), "https:", "http:", 1))
	}
	return wanted
}

// offerTLS gives every plain member certificates, so that it can call the first one that moves.
func (b *builder) offerTLS(r *roster) {
	plain := slices.DeleteFunc(slices.Clone(r.voters), func(s facts.Seat) bool { return !b.toTLS(r, s) })
	if len(plain) > 0 {
		b.note("Once the last member has moved to TLS, clients need https and a certificate; etcdwiz env prints both.")
	}
	plain = slices.DeleteFunc(plain, func(s facts.Seat) bool { return r.size() == 1 || s.Host.Settings().Get("peer-cert-file") != "" })
	b.roll(r, plain, func(r *roster, s facts.Seat) *change { return b.compare(s, b.unmoved(r, s)) })
}

// restartable is what a voter that is down can start with.
func (b *builder) restartable(r *roster, s facts.Seat) (settings.List, error) {
	wanted := b.unmoved(r, s)
	gone := slices.ContainsFunc(wanted.URLs(settings.PeerPort.Listen()), func(u *url.URL) bool { return settings.IP(u).IsValid() && !s.Host.Has(settings.IP(u)) })
	switch {
	case !b.moves(r, s) || !gone:
		return wanted, nil
	case r.live:
		b.update(r, s, render.PeerURL(b.Cluster, s.Member))
		b.then()
	case r.size() > 1 && 2*len(slices.DeleteFunc(slices.Clone(r.voters), func(o facts.Seat) bool { return b.moves(r, o) })) <= r.size():
		return nil, facts.Refusal(checkname.Quorum, s.Address, fmt.Sprintf("The host of %s no longer has the address of %s, and the member list cannot be changed without a quorum.", s.Name, r.stored(s)),
			facts.Say("Give the hosts their old addresses as well, for the time of the change. Or run etcdwiz recover."))
	}
	return Settings(b.World, s), nil
}

func (b *builder) update(r *roster, s facts.Seat, url string) {
	entry, _ := s.Entry(r.entries)
	b.step(s.Name, "update", fmt.Sprintf("Change its URL in the member list from %s to %s", r.stored(s), url), UpdateMember{ID: entry.ID, PeerURL: url})
	r.setURL(s, url)
}
