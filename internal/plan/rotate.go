package plan

import (
	"crypto/x509"
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// A rotation makes the new CA the cluster's at its very start. The old one is whatever else the
// members trust, so the rotation needs no more of it than its certificate.

// beginRotation sets how the plan treats certificates, and returns the way of a rotation that it starts.
func (b *builder) beginRotation(r *roster) (facts.Rotation, error) {
	resumed := b.journal.Rotation != "" && b.Laptop.CA != nil && pki.Fingerprint(b.Laptop.CA) == b.journal.CA
	if b.job.Kind != jobs.RotateCA && !resumed {
		return "", nil
	}
	if !b.Cluster.TLS.On() || b.journal.CA == "" {
		return "", facts.Refusal(checkname.CA, "", "The cluster has no CA to replace.", facts.Say("To move it to TLS, remove tls.enabled: false from the file and apply."))
	}
	var started facts.Rotation
	if !resumed {
		if err := b.newCA(r); err != nil {
			return "", err
		}
		started = facts.Rolling
		if b.hasExpiredChain(r) {
			started = facts.AtOnce
		}
		b.journal.Rotation = started
	}
	b.trust = Trust{Alone: true}
	finishing := b.job.Kind == jobs.RotateCA && b.job.StopAfter == "" && b.allLeavesAreNew(r)
	if b.journal.Rotation == facts.Rolling && !finishing {
		b.trust.Keep, b.acceptsOldCA = b.oldCAs(r), true
	}
	if started != "" && b.Laptop.OwnCA {
		b.step("", "bundle", "Have this machine's clients trust both CAs", WriteClientTrust{Beside: b.trust.Keep})
	}
	return started, nil
}

// checkRotation refuses what would part members that trust the new CA from those that do not yet.
func (b *builder) checkRotation(r *roster) error {
	atOnce := b.journal.Rotation == facts.AtOnce && b.hasCA()
	if !atOnce && b.job.Kind != jobs.RotateCA {
		return nil
	}
	const inTurn = "Take that change out of the file, and apply it after the rotation."
	switch {
	case atOnce && len(r.voters) < facts.Quorum(r.size()):
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("Only %d of %s can be given the new CA, and they are no quorum.", len(r.voters), facts.Count(r.size(), "voter")),
			facts.Say("List every member in the file, and bring its host back. If they are lost, run etcdwiz recover."))
	case !atOnce && len(r.staying()) > 0:
		return facts.Refusal(checkname.CA, "", "The file exchanges members, and those that leave would not trust the new CA.", facts.Say(inTurn))
	}
	someLackNewCA := slices.ContainsFunc(r.voters, func(s facts.Seat) bool {
		return b.Laptop.CA == nil || !slices.ContainsFunc(s.Host.Files[s.Host.Settings().TrustFile(settings.PeerPort)].Certs, b.Laptop.CA.Equal)
	})
	for _, s := range r.voters {
		if atOnce && render.Version(s.Member).Minor > oldest(r).Minor && !isUpgrading(r) {
			return facts.Refusal(checkname.Version, s.Address, "The file upgrades etcd, and no snapshot can be taken first.", facts.Say(inTurn))
		}
		c := b.compare(s, Settings(b.World, s))
		if !atOnce && someLackNewCA && r.size() > 1 && len(c.write.Leaves) > 0 {
			return facts.Refusal(checkname.CA, s.Address, fmt.Sprintf("%s would get a new certificate before the others trust the new CA: %s.", s.Name, b.leafFault(c, c.write.Leaves[0])),
				facts.Say("Run etcdwiz apply first. Without the old CA's key, undo that change, or take the node out of the file until after the rotation."))
		}
	}
	return nil
}

// newCA readies the CA to move to: the file's, one that an interrupted run has made, or a new one.
func (b *builder) newCA(r *roster) error {
	l := b.Laptop
	isClustersCA := l.CA != nil && pki.Fingerprint(l.CA) == b.journal.CA
	bundled, _ := pki.ParseCerts(l.CAFile)
	madeByEarlierRun := !isClustersCA && l.CanSign && slices.ContainsFunc(bundled, func(c *x509.Certificate) bool { return pki.Fingerprint(c) == b.journal.CA })
	// The operator's own CA has been swapped in the file by now. An admin certificate shows that this
	// machine held the former one. A journal alone does not, because any job leaves one.
	heldOldKey := isClustersCA && l.CanSign || l.OwnCA && l.Admin != nil && l.Journal.CA == b.journal.CA
	switch {
	case l.OwnCA && isClustersCA:
		return facts.Refusal(checkname.CA, "", "tls.ca-cert still names the CA that the cluster has.", facts.Say("Point tls.ca-cert and tls.ca-key at the new CA, or remove both to have one made, and run this again."))
	case !heldOldKey && !madeByEarlierRun:
		b.confirm("The key of the cluster's CA is not on this machine. A new CA takes its place, and every certificate from the old one stops working, a colleague's too.")
	}
	if !l.OwnCA && !madeByEarlierRun {
		b.Laptop.CA, b.Laptop.CAFile, b.caCreated = nil, nil, true
		b.step("", "create CA", "Create a new certificate authority in "+l.Folder, CreateCA{Beside: b.oldCAs(r)})
	}
	return nil
}

// oldCAs are those that a member trusts and that are not part of the new one.
func (b *builder) oldCAs(r *roster) []*x509.Certificate {
	fresh, _ := pki.ParseCerts(Trust{Alone: true}.File(b.Laptop))
	var old []*x509.Certificate
	for _, s := range r.voters {
		for _, p := range settings.Ports {
			for _, ca := range s.Host.Files[s.Host.Settings().TrustFile(p)].Certs {
				if !slices.ContainsFunc(slices.Concat(fresh, old), ca.Equal) {
					old = append(old, ca)
				}
			}
		}
	}
	slices.SortFunc(old, func(a, b *x509.Certificate) int { return slices.Compare(a.Raw, b.Raw) })
	return old
}

// anyLeaf reports whether a voter uses a certificate for which test holds.
func anyLeaf(r *roster, test func(chain, trusted []*x509.Certificate) bool) bool {
	for _, s := range r.voters {
		for _, p := range settings.Ports {
			list := s.Host.Settings()
			if chain := s.Host.Files[list.Get(p.Flag("cert-file"))].Certs; len(chain) > 0 && test(chain, s.Host.Files[list.TrustFile(p)].Certs) {
				return true
			}
		}
	}
	return false
}

// hasExpiredChain reports whether a member that restarted could not rejoin with the certificate it has.
func (b *builder) hasExpiredChain(r *roster) bool {
	return anyLeaf(r, func(chain, trusted []*x509.Certificate) bool {
		path, _ := pki.Path(chain, trusted)
		return slices.ContainsFunc(append(path, chain[0]), func(c *x509.Certificate) bool { return b.Now.After(c.NotAfter) })
	})
}

// allLeavesAreNew reports whether every certificate comes from the new CA.
func (b *builder) allLeavesAreNew(r *roster) bool {
	old := func(cert *x509.Certificate) bool {
		return b.Laptop.CA == nil || cert == nil || cert.CheckSignatureFrom(b.Laptop.CA) != nil
	}
	return !old(b.Laptop.Admin) && !anyLeaf(r, func(chain, _ []*x509.Certificate) bool { return old(chain[0]) })
}

// restartAllOnNewCA gives every voter the new CA and certificates at one stroke, if the old ones have expired.
func (b *builder) restartAllOnNewCA(r *roster) error {
	if b.journal.Rotation != facts.AtOnce || !b.hasCA() {
		return nil
	}
	var changes []*change
	for _, s := range r.voters {
		c := b.compare(s, b.settingsAtListedURL(r, s))
		if c.restart != "" || c.writes() || !serves(s) {
			changes = append(changes, c)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	b.startTogether(changes)
	b.note("The members' certificates or their CA have expired, so all members restart together, and the cluster pauses for a few seconds.")
	b.More = r.changesMembers()
	return nil
}

// continueRotation takes the phases after the first. In the first, updateVoters had the members trust both CAs.
func (b *builder) continueRotation(r *roster) error {
	if b.job.Kind != jobs.RotateCA {
		return nil
	}
	if b.restsAfter(jobs.Trusted) {
		b.Outcome = "The members trust both CAs." + b.whatFollowsRest()
		return nil
	}
	b.swapLeaves(r)
	if b.restsAfter(jobs.Swapped) {
		b.Outcome = "The members trust both CAs, and have certificates from the new one." + b.whatFollowsRest()
		return nil
	}
	b.dropOldCA(r)
	b.Outcome = "The cluster " + b.Cluster.Name + " has a new CA, and trusts no other. Run etcdwiz state export to keep a copy."
	return nil
}

// whatFollowsRest says how to move each known client, and how to go on.
func (b *builder) whatFollowsRest() string {
	const finish = " Then run etcdwiz certs rotate-ca to finish."
	if moves := b.movesLeft(); moves != "" {
		return " " + moves + " Give any other client the three files from etcdwiz certs issue. etcdwiz doctor lists who is left." + finish
	}
	return " Give outside clients the CA file that etcdwiz env names, and a certificate from etcdwiz certs issue." + finish
}

func (b *builder) restsAfter(phase jobs.Phase) bool {
	return b.job.StopAfter == phase && b.journal.Rotation != facts.AtOnce
}

func (b *builder) swapLeaves(r *roster) {
	b.acceptsOldCA = false
	b.issueLaptopCredentials()
	b.updateInTurn(r, r.voters, b.changeToFile)
}

func (b *builder) dropOldCA(r *roster) {
	b.note("At the end, any client that trusts only the old CA, or has a certificate from it, is cut off.")
	b.trust.Keep = nil
	b.updateInTurn(r, r.voters, b.changeToFile)
	b.reissueLeftovers(r)
	b.stepAlone("", "drop old CA", "Have this machine's clients trust the new CA alone", WriteClientTrust{})
	b.rotationEnds = true
}
