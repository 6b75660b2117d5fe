package check

import (
	"crypto/x509"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// checkPeerPort names the peer ports that take a client for a member. Its advice is for the cluster as a whole,
// because a member that follows it alone refuses the others.
func checkPeerPort(w facts.World, r *report) {
	open := lists.Where(members(w), takesClientsForPeers)
	// Without authentication, a client may do everything on the client port too. A file may be about to turn it on.
	matters := w.Cluster != nil || slices.ContainsFunc(open, func(m member) bool { return m.Etcd.Denied })
	if len(open) == 0 || !matters {
		return
	}
	d := r.warn("", "A client's certificate is accepted on the peer port, where etcd's users and roles guard nothing.")
	for _, m := range open {
		d.evidence("%s trusts the clients' CA there, in %s, and asks for no name", m.Address, m.list.TrustFile(settings.PeerPort))
	}
	const rule = settings.AllowedPeerName
	switch {
	case w.Cluster == nil && open[0].Claimed, w.Cluster != nil && !w.Cluster.Etcd.Adopted:
		d.fix(runApply("gives the peer certificates a name of their own, and has each member ask for it"))
	case w.Cluster == nil:
		d.advise("First give every member a peer certificate with one common name that no client has. Then set %s to that name, and restart one member at a time.", rule)
	case w.Laptop.CanSign:
		d.advise("Add `%s: %s` under etcd.options, and run etcdwiz apply. It first gives every member a peer certificate with that name.", rule, render.PeerName(w.Cluster))
	default:
		d.advise("Run etcdwiz adopt --ca-key FILE, so that etcdwiz can issue certificates. Then add `%s: %s` under etcd.options, and run etcdwiz apply.", rule, render.PeerName(w.Cluster))
	}
}

// takesClientsForPeers is false for a port that lets anyone in, which the check exposure names.
func takesClientsForPeers(m member) bool {
	const peer = settings.PeerPort
	if !m.list.Secure(peer) || !m.requiresCertificate(peer) || render.HasPeerRule(m.list) {
		return false
	}
	peerCAs, clientCAs := m.TrustedCAs(peer), m.TrustedCAs(settings.ClientPort)
	return vouchesForAny(clientCAs, peerCAs) || vouchesForAny(peerCAs, clientCAs)
}

func vouchesForAny(trusted, cas []*x509.Certificate) bool {
	return slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return pki.Trusts(trusted, []*x509.Certificate{ca}) })
}
