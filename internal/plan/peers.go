package plan

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// Both ports trust one CA, so the peer port also asks for a common name that only members have. A member
// that asks for it refuses any other that lacks it. So all get the name before the first one asks.

// closePeerPorts brings that rule to the members that do not have it yet.
func (cv *convergence) closePeerPorts() {
	isOpen := func(s facts.Seat) bool {
		return peerRule(s) != Settings(cv.world.World, s).Get(settings.AllowedPeerName)
	}
	open := lists.Where(cv.roster.voters, isOpen)
	if len(open) == 0 || !cv.world.Cluster.TLS.On() {
		return
	}
	const staysOpen = "The peer port goes on answering any certificate of the CA, until apply runs "
	// A rule from the file's options is not skipped for want of the key. The plan is refused then.
	isAskedFor := render.HasPeerRule(settings.List(open[0].Options))
	switch {
	case cv.roster.up() < cv.roster.size():
		cv.plan.note(staysOpen + "with every member in service.")
	case cv.world.Journal.Rotation != "" && !cv.certs.rotationEnds:
		cv.plan.note(staysOpen + "after the CA rotation.")
	case !cv.certs.canIssue() && !isAskedFor:
		cv.plan.note(staysOpen + "with the CA's key.")
	default:
		cv.plan.note("The peer ports begin to answer members alone. First every peer certificate gets the common name that they ask for.")
		cv.certs.namingPeers = true
		cv.members.updateInTurn(cv.roster, cv.roster.voters, cv.members.changeToFile)
		cv.members.updateInTurn(cv.roster, lists.Where(cv.roster.voters, isOpen), cv.members.changeToFile)
	}
}

// peerRule is the list of common names that a member asks its peers for, or "".
func peerRule(s facts.Seat) string { return s.Host.Settings().Get(settings.AllowedPeerName) }

// postponePeerRule takes the rule out of a member's new settings, if it would part that member from another.
func (cr *credentials) postponePeerRule(c *change) {
	rule, names := c.settings.Get(settings.AllowedPeerName), c.settings.Items(settings.AllowedPeerName)
	members := lists.Where(cr.world.AllSeats(), func(s facts.Seat) bool { return s.Host.Claimed && !cr.hasLeft(s) })
	isInForce := slices.ContainsFunc(members, func(s facts.Seat) bool { return peerRule(s) == rule })
	if rule == "" || isInForce {
		return
	}
	someLackName := slices.ContainsFunc(members, func(s facts.Seat) bool { return cr.lacksPeerName(s, names) })
	someAreUnknown := c.Host.Configured != nil && len(cr.world.unreachedNodes()) > 0
	if !someLackName && !someAreUnknown {
		return
	}
	c.settings = c.settings.Filter(func(name string) bool { return name != settings.AllowedPeerName })
	// While a member asks for some other name, the certificates must keep that one.
	if !slices.ContainsFunc(members, func(s facts.Seat) bool { return peerRule(s) != "" }) {
		c.comingPeerNames = names
	}
}

// hasLeft reports whether a node that the file no longer lists is stopped, as the steps so far leave it.
func (cr *credentials) hasLeft(s facts.Seat) bool {
	_, isListed := cr.world.Cluster.Member(s.Name)
	return !isListed && (s.Host.Process == nil || hasStep[Uninstall](cr.plan.Steps, s.Name))
}

// lacksPeerName reports whether a member has a peer certificate, as the steps so far leave it, with none of the names.
func (cr *credentials) lacksPeerName(s facts.Seat, names []string) bool {
	issued, isIssued := cr.peerNames[s.Name]
	if isIssued {
		return !slices.Contains(names, issued)
	}
	list := s.Host.Settings()
	served := cmp.Or(list.Get(settings.PeerPort.Flag("cert-file")), render.Paths(s.Member).Peer.Cert)
	files := []string{served, list.Outgoing(settings.PeerPort)}
	return slices.ContainsFunc(files, func(file string) bool {
		chain := s.Host.Files[file].Certs
		return len(chain) > 0 && !slices.Contains(names, chain[0].Subject.CommonName)
	})
}

// peerNameFault says why a certificate must be replaced before the rule can come, or "".
func (cr *credentials) peerNameFault(c *change, p settings.Port) string {
	isDue := cr.namingPeers && p == settings.PeerPort && len(c.comingPeerNames) > 0
	if !isDue || !cr.lacksPeerName(c.Seat, c.comingPeerNames) {
		return ""
	}
	return fmt.Sprintf("it lacks the common name %q", c.comingPeerNames[0])
}

// nameAmong is the given name if that is allowed, and otherwise one that is. An empty list allows all.
func nameAmong(allowed []string, name string) string {
	if len(allowed) == 0 || slices.Contains(allowed, name) {
		return name
	}
	return allowed[0]
}
