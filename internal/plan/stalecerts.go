package plan

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// A new certificate keeps what the present one has, unless the file asks for something else.
// If the file is stale, that may be just what a colleague has changed.

// certificateChanges lists what the plan's new certificates take from the file and the present ones
// do not have, as phrases such as "the name db.corp".
func (g *guards) certificateChanges() []string {
	var changes []string
	for _, s := range g.observed.AllSeats() {
		for _, step := range g.plan.Steps {
			write, writes := step.Action.(Write)
			if writes && step.Node == s.Name {
				changes = append(changes, lists.FlatMap(write.Leaves, func(leaf Leaf) []string { return g.world.changesTo(s, leaf.Port) })...)
			}
		}
	}
	slices.Sort(changes)
	return slices.Compact(changes)
}

// changesTo lists what the file asks of a member's certificate, and the present one does not have.
func (w *forecast) changesTo(s facts.Seat, p settings.Port) []string {
	certs := s.Host.Files[s.Host.Settings().Get(p.Flag("cert-file"))].Certs
	if len(certs) == 0 {
		return nil
	}
	present := certs[0]
	profile := Profile(w.Cluster.TLS, w.Cluster.TLS.Validity)
	names := pki.Request{Hosts: namesFromFile(w.Cluster, s, p)}
	changes := slices.Concat(names.Unmet(present), profile.Unmet(present))
	issuers, _ := pki.ParseCerts(w.Laptop.CAFile)
	if !profile.GivesValidityOf(present, issuers) {
		changes = append(changes, "another validity")
	}
	return changes
}
