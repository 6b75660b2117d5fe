package plan

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// The members dial the URLs in the member list, whatever their settings say. So a member's new
// address, port or scheme must reach that list as it restarts.

// moves reports whether the file gives a voter another peer URL than the member list has.
func (w *forecast) moves(r *roster, s facts.Seat) bool {
	return !sameURLs(r.listedPeerURL(s), render.PeerURL(w.Cluster, s.Member))
}

func sameURLs(a, b string) bool { return lists.SameItems(strings.Split(a, ","), strings.Split(b, ",")) }

// toTLS reports whether the member list has a plain URL for a member that is to have TLS.
func (w *forecast) toTLS(r *roster, s facts.Seat) bool {
	return strings.HasPrefix(r.listedPeerURL(s), "http:") && strings.HasPrefix(render.PeerURL(w.Cluster, s.Member), "https:")
}

var errTLSTakenAway = facts.Refusal(checkname.Membership, "", "The cluster has TLS, and etcdwiz does not take that away.", facts.Say("Remove tls.enabled: false from the file."))

func (w *forecast) checkMoves(r *roster) error {
	for _, s := range r.voters {
		switch {
		case strings.HasPrefix(r.listedPeerURL(s), "https:") && !strings.HasPrefix(render.PeerURL(w.Cluster, s.Member), "https:"):
			return errTLSTakenAway
		case w.toTLS(r, s) && len(r.staying()) > 0:
			return facts.Refusal(checkname.Membership, "", "The file turns TLS on, and also exchanges members.", facts.Say("Apply one change, and then the other."))
		}
	}
	return nil
}

// changeToFile is the change that gives a voter what the file says.
func (mw *memberWork) changeToFile(r *roster, s facts.Seat) *change {
	c := mw.compareToFile(s)
	entry, _ := s.Entry(r.entries)
	if entry.ID != 0 && mw.world.moves(r, s) {
		c.peerURL = render.PeerURL(mw.world.Cluster, s.Member)
		c.diff += fmt.Sprintf("the member list: %s becomes %s\n", r.listedPeerURL(s), c.peerURL)
		mw.noteAboutDNS("The SRV records change; etcdwiz dns prints the new ones.")
	}
	return c
}

// settingsAtListedURL is what the file says, but at the peer URL that the others know.
func (w *forecast) settingsAtListedURL(r *roster, s facts.Seat) settings.List {
	const peer = settings.PeerPort
	wanted, present, listed := Settings(w.World, s), s.Host.Settings(), r.listedPeerURL(s)
	if !w.moves(r, s) || listed == "" {
		return wanted
	}
	listen := listed
	if sameURLs(present.Get(peer.Advertise()), listed) {
		listen = present.Get(peer.Listen())
	}
	wanted.Set(peer.Advertise(), listed)
	wanted.Set(peer.Listen(), listen)
	if w.toTLS(r, s) && strings.HasPrefix(present.Get(settings.ClientPort.Advertise()), "http:") {
		keepPlainClients(&wanted, render.Version(s.Member))
	}
	return wanted
}

// keepPlainClients keeps the client port plain. Where the release can, the port takes TLS as well,
// so that clients can move over.
func keepPlainClients(wanted *settings.List, v settings.Version) {
	const client = settings.ClientPort
	secure := strings.Join(lists.Where(wanted.Items(client.Listen()), func(u string) bool { return strings.HasPrefix(u, "https:") }), ",")
	listen := strings.ReplaceAll(secure, "https:", "http:")
	if v.Has(settings.MixedClientPort) {
		listen = secure + "," + listen
	}
	wanted.Set(client.Listen(), listen)
	wanted.Set(client.Advertise(), strings.Replace(wanted.Get(client.Advertise()), "https:", "http:", 1))
}

// offerTLS gives every plain member certificates, so that it can call the first one that moves.
func (mw *memberWork) offerTLS(r *roster) {
	plain := lists.Where(r.voters, func(s facts.Seat) bool { return mw.world.toTLS(r, s) })
	if len(plain) > 0 {
		mw.plan.note("There is no way back: once TLS is on, it cannot be turned off.")
		mw.plan.note("Once the last member has moved to TLS, clients need https and a certificate; etcdwiz env prints both.")
	}
	if r.size() == 1 {
		return
	}
	withoutCertificate := lists.Where(plain, func(s facts.Seat) bool { return s.Host.Settings().Get("peer-cert-file") == "" })
	mw.updateInTurn(r, withoutCertificate, func(r *roster, s facts.Seat) *change { return mw.compare(s, mw.world.settingsAtListedURL(r, s)) })
}

// startableSettings is what a voter that is down can start with. If its host has lost the listed
// address, this adds the step that changes the member list first.
func (mw *memberWork) startableSettings(r *roster, s facts.Seat) (settings.List, error) {
	wanted := mw.world.settingsAtListedURL(r, s)
	if !mw.world.moves(r, s) || !listensOnLostAddress(s.Host, wanted) {
		return wanted, nil
	}
	moving := lists.Where(r.voters, func(o facts.Seat) bool { return mw.world.moves(r, o) })
	switch {
	case r.hasQuorum:
		mw.plan.updatePeerURL(r, s, render.PeerURL(mw.world.Cluster, s.Member))
		mw.plan.nextStage()
	case r.size() > 1 && len(r.voters)-len(moving) < facts.Quorum(r.size()):
		return nil, facts.Refusal(checkname.Quorum, s.Address,
			fmt.Sprintf("The host of %s no longer has the address of %s, and the member list cannot be changed without a quorum.", s.Name, r.listedPeerURL(s)),
			facts.Say("Give the hosts their old addresses as well, for the time of the change. Or run etcdwiz recover."))
	}
	return Settings(mw.world.World, s), nil
}

// listensOnLostAddress reports whether the settings put the peer port on an address that the host does not have.
func listensOnLostAddress(h *facts.Host, list settings.List) bool {
	return slices.ContainsFunc(list.URLs(settings.PeerPort.Listen()), func(u *url.URL) bool {
		return settings.IP(u).IsValid() && !h.Has(settings.IP(u))
	})
}

func (d *draft) updatePeerURL(r *roster, s facts.Seat, url string) {
	entry, _ := s.Entry(r.entries)
	d.step(s.Name, "update", fmt.Sprintf("Change its URL in the member list from %s to %s", r.listedPeerURL(s), url), UpdateMember{ID: entry.ID, PeerURL: url})
	r.setPeerURL(s, url)
}

// Moves lists the ports at which others call the members now, and that the file puts elsewhere.
func Moves(w facts.World) []facts.Move {
	var moves []facts.Move
	for _, s := range w.Seats() {
		old := formerSeat(w, s)
		// The members dial what is in the member list. Clients were told what the member advertises.
		entry, _ := old.Entry(w.KnownMembers())
		var peerURLs, clientURLs []*url.URL
		if entry.Started() {
			peerURLs = settings.ParseURLs(entry.PeerURLs)
			clientURLs = settings.ParseURLs(entry.ClientURLs)
		}
		if old.Host.Claimed && old.Host.Store().HasData() {
			clientURLs = old.Host.Settings().URLs(settings.ClientPort.Advertise())
			if peerURLs == nil {
				// A recovery has taken it off the list, and it is about to join again.
				peerURLs = old.Host.Settings().URLs(settings.PeerPort.Advertise())
			}
		}
		peer := facts.Move{Node: s.Name, OldNode: old.Name, Peer: true}
		client := facts.Move{Node: s.Name, OldNode: old.Name}
		moves = slices.Concat(moves,
			movesOfPort(w, s, peer, peerURLs, render.PeerURL(w.Cluster, s.Member)),
			movesOfPort(w, s, client, clientURLs, render.ClientURL(w.Cluster, s.Member)))
	}
	return moves
}

// formerSeat is where a node's member has run so far.
func formerSeat(w facts.World, s facts.Seat) facts.Seat {
	if departed, found := lists.Find(w.Departed, func(d facts.Seat) bool { return d.Called() == s.Name }); found {
		return departed
	}
	return s
}

// movesOfPort fills in the two ends of move, for each place that the port gains.
func movesOfPort(w facts.World, s facts.Seat, move facts.Move, before []*url.URL, wanted string) []facts.Move {
	// From another host, a call to a loopback address would not reach the member.
	isLoopback := func(u *url.URL) bool { return settings.IP(u).IsLoopback() }
	before = slices.DeleteFunc(before, isLoopback)
	after := slices.DeleteFunc(settings.ParseURLs(strings.Split(wanted, ",")), isLoopback)
	if len(before) == 0 {
		return nil
	}
	var moves []facts.Move
	add := func(from, to string) {
		move.From, move.To = from, to
		if from != to && !slices.Contains(moves, move) {
			moves = append(moves, move)
		}
	}
	for _, u := range after {
		old := before[max(0, slices.IndexFunc(before, func(o *url.URL) bool { return o.Host == u.Host }))]
		add(old.Host, u.Host)
		if !settings.IP(u).IsValid() {
			// A name can stay while its address changes, and the laptop may not know the name.
			add(net.JoinHostPort(formerAddress(w, s), old.Port()), net.JoinHostPort(s.Address, u.Port()))
		}
	}
	return slices.DeleteFunc(moves, func(m facts.Move) bool {
		to, _ := netip.ParseAddrPort(m.To)
		return to.Addr().IsLoopback()
	})
}

// formerAddress is the one that the hosts have on record for a node.
func formerAddress(w facts.World, s facts.Seat) string {
	if w.Record == nil {
		return s.Address
	}
	for _, n := range w.Record.Nodes {
		if n.Name == s.Name {
			return n.Address
		}
	}
	return s.Address
}
