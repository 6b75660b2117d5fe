package plan

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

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
