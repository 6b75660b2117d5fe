package plan

import (
	"fmt"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// bootstrap founds a cluster, or goes on with founding it.
func (b *builder) bootstrap() error {
	if err := b.needAll(); err != nil {
		return err
	}
	founding := render.Founding(b.Cluster, render.Token(b.Cluster))
	var changes []*change
	for _, s := range b.Seats() {
		wanted := Settings(b.World, s)
		// A member's first start fixes the member list, whether or not a quorum ever met.
		if was := wanted.Get("initial-cluster"); was != founding.Get("initial-cluster") {
			return refuse("unfinished", s.Address,
				fmt.Sprintf("%s was already started with the members %s, and the file has changed since.", s.Name, was),
				"Put those members back and finish, then change them. Or run etcdwiz destroy, and apply afresh.")
		}
		changes = append(changes, b.compare(s, wanted))
	}
	b.note("A cluster of %s %s.", facts.Count(len(changes), "member"), tolerance(len(changes)))
	b.credentials()
	unclaimed := b.Hosts.Where(func(h *facts.Host) bool { return !b.Owns(h) })
	if len(unclaimed) > 0 || b.Cluster.TLS.On() && b.journal.CA == "" {
		b.alone("", "claim hosts", "Mark the hosts as members of "+b.Cluster.Name, Begin{Job: facts.Bootstrap})
	}
	b.startTogether(changes)
	b.finish()
	return nil
}
