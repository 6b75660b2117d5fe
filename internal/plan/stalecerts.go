package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// A new certificate keeps what the present one has, unless the file asks for something else.
// If the file is stale, that may be just what a colleague has changed.

// certificateChanges lists what the plan's new certificates take from the file and the present ones
// do not have, as phrases such as "the name db.corp". observed is the world before any step.
func (b *builder) certificateChanges(observed facts.World) []string {
	var changes []string
	for _, s := range observed.AllSeats() {
		for _, leaf := range b.leavesOf(s.Name) {
			changes = append(changes, b.changesTo(s, leaf.Port)...)
		}
	}
	slices.Sort(changes)
	return slices.Compact(changes)
}

// leavesOf are the certificates that the plan issues for a node.
func (b *builder) leavesOf(node string) []Leaf {
	var leaves []Leaf
	for _, step := range b.Steps {
		if write, writes := step.Action.(Write); writes && step.Node == node {
			leaves = append(leaves, write.Leaves...)
		}
	}
	return leaves
}

// changesTo lists what the file asks of a member's certificate, and the present one does not have.
func (b *builder) changesTo(s facts.Seat, p settings.Port) []string {
	certs := s.Host.Files[s.Host.Settings().Get(p.Flag("cert-file"))].Certs
	if len(certs) == 0 {
		return nil
	}
	present := certs[0]
	profile := Profile(b.Cluster.TLS, b.Cluster.TLS.Validity)
	names := pki.Request{Hosts: namesFromFile(b.Cluster, s, p)}
	changes := slices.Concat(names.Unmet(present), profile.Unmet(present))
	issuers, _ := pki.ParseCerts(b.Laptop.CAFile)
	if !profile.GivesValidityOf(present, issuers) {
		changes = append(changes, "another validity")
	}
	return changes
}

// noteFileOfRenewal tells the hosts of a file that changes their certificates, so that other checkouts count
// as old from then on. A stale file is not noted, for it must go on counting as stale.
func (b *builder) noteFileOfRenewal(r *roster) {
	if b.Record() == nil || b.journal.File == b.File || b.FileIsStale() {
		return
	}
	for _, s := range r.voters {
		for _, p := range settings.Ports {
			if _, dropped := b.legacyFor(s, p); len(dropped) > 0 || len(b.changesTo(s, p)) > 0 {
				b.stepAlone("", "note file", "Note on the hosts that this file changes their certificates", NoteFile{})
				return
			}
		}
	}
}
