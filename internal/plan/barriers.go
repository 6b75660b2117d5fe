package plan

import (
	"crypto/x509"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// barrier is something that a plan does to a member's client port, and that some clients cannot get past.
type barrier struct {
	// reason is a sentence.
	reason string
	// node is empty if all members have the barrier.
	node    string
	hinders func(client) bool
	// isUnlikely means that those clients probably have a way round it. They are named, but nothing must be typed.
	isUnlikely bool
}

func (b barrier) stops(c client) bool {
	return (c.node == "" || b.node == "" || c.node == b.node) && b.hinders(c)
}

// clientPort is how a member meets clients.
type clientPort struct {
	settings settings.List
	version  settings.Version
	trusted  []*x509.Certificate
}

// portChange is a member's client port before a plan and after it.
type portChange struct {
	before, after clientPort
	// oldChain is the server certificate from before, and newLeaf the one that the plan issues, if any.
	oldChain []*x509.Certificate
	newLeaf  *Leaf
}

// barriers compares each member's client port as it was observed with what the steps make of it.
func (g *guards) barriers() []barrier {
	var all []barrier
	for _, s := range g.observed.Seats() {
		if !s.Host.Claimed || s.Host.Settings() == nil {
			continue
		}
		change := g.portChange(s)
		found := slices.Concat(g.closedListeners(change), demandedCertificate(change), g.changedCertificate(s, change), g.droppedCAs(change), g.closedFirewall(s))
		for _, barrier := range found {
			barrier.node = s.Name
			all = append(all, barrier)
		}
	}
	return slices.Concat(all, g.departures(), g.newcomersFromNewCA(), g.authBarrier())
}

// departures stop the clients that may know only members which leave their hosts. The others go on to the next member.
func (g *guards) departures() []barrier {
	leaving := lists.Where(g.observed.Departed, func(s facts.Seat) bool { return hasStep[Uninstall](g.plan.Steps, s.Name) })
	var barriers []barrier
	for _, s := range leaving {
		if s.Host.APIServerCallsOnlyOwnHost() {
			reason := "The member leaves " + s.Address + ", where the API server has no other in --etcd-servers."
			barriers = append(barriers, barrier{reason: reason, node: s.Host.Node, hinders: func(c client) bool { return c.hasNoOtherMember }})
		}
		if serves(s) {
			barriers = append(barriers, g.lostConnections(s))
		}
	}
	return barriers
}

// lostConnections stops the clients that are connected to the leaver alone. Most such clients know other members too.
// That is unlikely if all those that stay have joined after the leaver.
func (g *guards) lostConnections(leaver facts.Seat) barrier {
	joinedLater := func(s facts.Seat) bool {
		hasJoined := s.Host.Settings().Get("initial-cluster-state") == "existing" || s.Host.Standing != facts.HostMember
		return hasJoined && leaver.Host.Settings().InitialCluster().Get(s.Name) == ""
	}
	b := barrier{node: leaver.Host.Node, hinders: func(c client) bool {
		return c.connection != nil && !g.alsoCallsMemberThatStays(*c.connection)
	}}
	b.reason = "The member leaves " + leaver.Address + ". A client that is connected there may know only that member, or only older ones."
	if !lists.All(g.observed.Seats(), joinedLater) {
		b.isUnlikely = true
		b.reason = "The member leaves " + leaver.Address + ". A client that is connected there must know of another."
	}
	return b
}

func (g *guards) alsoCallsMemberThatStays(caller facts.Caller) bool {
	isSame := func(other facts.Caller) bool { return other.From == caller.From && other.Program == caller.Program }
	return slices.ContainsFunc(g.observed.Hosts, func(h *facts.Host) bool { return slices.ContainsFunc(h.Callers, isSame) })
}

// newcomersFromNewCA stop the clients that have not moved in a rotation, if the other members still suit them.
func (g *guards) newcomersFromNewCA() []barrier {
	getsOne := slices.ContainsFunc(g.plan.Steps, func(step Step) bool {
		write, _ := step.Action.(Write)
		return write.FirstStart && slices.ContainsFunc(write.Leaves, func(leaf Leaf) bool { return leaf.Port == settings.ClientPort && leaf.Issuer == nil })
	})
	if !getsOne || g.world.Journal.Rotation == "" || len(g.certs.issuersOfKeptLeaves()) == 0 {
		return nil
	}
	return []barrier{{reason: "A new member gets a certificate from the new CA.", hinders: func(c client) bool { return !c.knowsCA }}}
}

func (g *guards) portChange(s facts.Seat) portChange {
	before := clientPort{s.Host.Settings(), s.Host.Runs(), s.Host.ClientCAs()}
	change := portChange{before: before, after: before, oldChain: s.Host.ServerChain()}
	planned := g.world.Hosts.Node(s.Name)
	var writes []Write
	ownSteps := lists.Where(g.plan.Steps, func(step Step) bool { return step.Node == s.Name })
	for _, step := range ownSteps {
		switch action := step.Action.(type) {
		case Write:
			writes = append(writes, action)
		case Start, Restart:
			if planned.Configured != nil {
				list := planned.Configured.Settings
				change.after = clientPort{list, planned.Version, planned.Files[list.TrustFile(settings.ClientPort)].Certs}
			}
		}
	}
	for _, write := range writes {
		if write.Trust != nil && change.after.settings.TrustFile(settings.ClientPort) == render.Paths(s.Member).CA {
			change.after.trusted, _ = pki.ParseCerts(write.Trust.File(g.world.Laptop))
		}
		for _, leaf := range write.Leaves {
			if leaf.Cert == change.after.settings.Get("cert-file") {
				change.newLeaf = &leaf
			}
		}
	}
	return change
}

// closedListeners stop those who are connected there. If the file gives a member another URL, they
// stop every client that was told the old one. Undoing a hand edit does not: no client was told of that.
func (g *guards) closedListeners(change portChange) []barrier {
	const advertise = "advertise-client-urls"
	before, after := change.before.settings, change.after.settings
	var barriers []barrier
	for _, old := range before.ClientListeners() {
		isKeptFor := func(to netip.AddrPort) bool {
			return slices.ContainsFunc(after.ClientListeners(), func(u *url.URL) bool { return u.Scheme == old.Scheme && takes(u, to) })
		}
		if !slices.ContainsFunc(after.ClientListeners(), sameURL(old)) {
			barriers = append(barriers, barrier{reason: whyClosed(old, after), hinders: func(c client) bool {
				return c.connection != nil && takes(old, c.connection.To) && !isKeptFor(c.connection.To)
			}})
		}
	}
	isAppliedAlready := g.world.Journal.File != "" && g.world.Journal.File == g.world.File
	for _, old := range before.URLs(advertise) {
		stays := slices.ContainsFunc(slices.Concat(after.URLs(advertise), after.ClientListeners()), sameURL(old))
		if !stays && !isAppliedAlready {
			barriers = append(barriers, barrier{reason: whyClosed(old, after), hinders: func(c client) bool {
				return c.connection == nil && old.Scheme == "https"
			}})
		}
	}
	return barriers
}

func whyClosed(old *url.URL, after settings.List) string {
	if old.Scheme == "http" && after.Secure(settings.ClientPort) {
		return "The client port moves to TLS."
	}
	return "A client address or port changes."
}

func sameURL(u *url.URL) func(*url.URL) bool {
	return func(other *url.URL) bool { return u.Scheme == other.Scheme && u.Host == other.Host }
}

// takes reports whether a listener gets the connections to an address.
func takes(listener *url.URL, to netip.AddrPort) bool {
	ip := settings.IP(listener)
	return listener.Port() == strconv.Itoa(int(to.Port())) && (ip == to.Addr() || ip.IsUnspecified() || !ip.IsValid())
}

// usesTLS is false only for a client that is connected to a plain listener.
func (p clientPort) usesTLS(c client) bool {
	return c.connection == nil || slices.ContainsFunc(p.settings.ClientListeners(), func(u *url.URL) bool {
		return u.Scheme == "https" && takes(u, c.connection.To)
	})
}

func (p clientPort) wantsCertificate() bool {
	return p.settings.Secure(settings.ClientPort) && p.settings.RequiresCertificate(settings.ClientPort, p.version)
}

// mayRefuse reports whether the port is not known to accept the client's certificate.
func (p clientPort) mayRefuse(c client) bool {
	return c.chain == nil || !pki.Trusts(p.trusted, c.chain)
}

func demandedCertificate(change portChange) []barrier {
	before, after := change.before, change.after
	if !before.settings.Secure(settings.ClientPort) || before.wantsCertificate() || !after.wantsCertificate() {
		return nil
	}
	return []barrier{{reason: "The members begin to demand a certificate.", hinders: func(c client) bool {
		return before.usesTLS(c) && after.mayRefuse(c)
	}}}
}

// droppedCAs stop the clients that have a certificate from one. Outside a rotation, a CA that not
// every member trusts is a fault which the plan mends.
func (g *guards) droppedCAs(change portChange) []barrier {
	before, after := change.before, change.after
	isDropped := func(ca *x509.Certificate) bool {
		alone := []*x509.Certificate{ca}
		someRefuse := slices.ContainsFunc(g.observed.Hosts, func(h *facts.Host) bool { return h.Refuses(alone) })
		return !pki.Trusts(after.trusted, alone) && (g.world.Journal.Rotation != "" || !someRefuse)
	}
	if !before.wantsCertificate() || !after.wantsCertificate() || !slices.ContainsFunc(before.trusted, isDropped) {
		return nil
	}
	reason := "The members stop accepting certificates from the old CA."
	if g.world.Laptop.OwnCA && g.world.Journal.Rotation == "" {
		reason = "The members stop accepting certificates from other CAs than the cluster's."
	}
	return []barrier{{reason: reason, hinders: func(c client) bool {
		getsInNow := c.chain == nil || pki.Trusts(before.trusted, c.chain)
		return before.usesTLS(c) && getsInNow && after.mayRefuse(c)
	}}}
}

// changedCertificate stops the clients that would not accept a member's new certificate.
func (g *guards) changedCertificate(s facts.Seat, change portChange) []barrier {
	before := change.before
	if change.newLeaf == nil || len(change.oldChain) == 0 || !before.settings.Secure(settings.ClientPort) {
		return nil
	}
	// No client relies on a stranger's certificate that has got into etcdwiz's own file.
	if before.settings.Get("cert-file") == render.Paths(s.Member).Server.Cert && !pki.Trusts(before.trusted, change.oldChain) {
		return nil
	}
	var barriers []barrier
	if !g.world.Laptop.IsFromCA(change.oldChain[0]) {
		barriers = append(barriers, barrier{reason: "The members get certificates from another CA.", hinders: func(c client) bool {
			return before.usesTLS(c) && !c.knowsCA
		}})
	}
	kept := slices.Concat(change.newLeaf.Hosts, change.newLeaf.Keeps.Hosts())
	for _, name := range pki.AttributesOf(change.oldChain[0]).Without(kept).Hosts() {
		barriers = append(barriers, barrier{reason: "The name " + name + " leaves the certificates.", hinders: before.usesTLS})
	}
	return barriers
}
