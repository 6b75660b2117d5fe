package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// bootstrap founds a cluster, or goes on with founding it.
func (b *builder) bootstrap() error {
	if err := b.needAll(); err != nil {
		return err
	}
	var changes []*change
	for _, s := range b.Seats() {
		wanted := Settings(b.World, s)
		// A member's first start fixes the member list, whether or not a quorum ever met.
		differences := wanted.Filter(settings.IsBootstrap).Differences(render.Founding(b.Cluster, s.Member, token(b.World)))
		if s.Store().HasData() && (len(differences) > 0 || !b.sameNodes()) {
			return facts.Refusal(checkname.Unfinished, s.Address,
				fmt.Sprintf("%s was already started, and the members or the discovery in the file have changed since.", s.Name),
				facts.Say("Put them back and finish, then change them. Or run etcdwiz destroy, and apply afresh."))
		}
		changes = append(changes, b.compare(s, wanted))
	}
	b.note("A cluster of %s %s.", facts.Count(len(changes), "member"), tolerance(len(changes)))
	if b.Cluster.Discovery.Mode == spec.Service && !slices.ContainsFunc(changes, func(c *change) bool { return c.Store().HasData() }) {
		for _, c := range changes {
			b.step(c.Name, "register", "Register the cluster at "+b.Cluster.Discovery.URL, Register{Token: token(b.World)})
		}
		b.then()
	}
	b.credentials()
	unclaimed := b.Hosts.Where(func(h *facts.Host) bool { return !b.Owns(h) })
	if len(unclaimed) > 0 || b.Cluster.TLS.On() && b.journal.CA == "" || !b.sameNodes() {
		b.alone("", "claim hosts", "Mark the hosts as members of "+b.Cluster.Name, Begin{Job: jobs.Bootstrap})
	}
	if !b.packages(b.Seats()) {
		b.startTogether(changes)
		b.schedule(b.Seats())
		b.finish(Finish{})
	}
	return nil
}

// sameNodes reports whether the hosts' record lists the file's members and no others.
func (b *builder) sameNodes() bool {
	record, members := b.Record(), b.Cluster.Members()
	return record != nil && len(record.Nodes) == len(members) && !slices.ContainsFunc(members, func(m spec.Member) bool {
		return !slices.ContainsFunc(record.Nodes, func(n facts.Node) bool { return n.Name == m.Name && n.PeerURL == render.PeerURL(b.Cluster, m) })
	})
}

// packages installs the distribution's etcd where it is wanted and missing. If it does, the plan
// ends there, because the settings depend on the version that the package turns out to hold.
func (b *builder) packages(seats []facts.Seat) bool {
	for _, s := range seats {
		if own := s.Host.Own; s.Source == spec.Package && (own == nil || !own.Ctl) {
			b.step(s.Name, "package", "Install the distribution's etcd package, without starting it", InstallPackage{})
			b.More = true
		}
	}
	if b.More {
		b.note("The rest is planned once the package's version is known.")
	}
	return b.More
}
