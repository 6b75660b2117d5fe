package plan

import (
	"cmp"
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
	if err := b.checkAllReached(); err != nil {
		return err
	}
	if err := cmp.Or(b.checkFoundersUnchanged(), b.checkAuthPossible()); err != nil {
		return err
	}
	var changes []*change
	for _, s := range b.Seats() {
		changes = append(changes, b.compare(s, Settings(b.World, s)))
	}
	b.note("A cluster of %s %s.", facts.Count(len(changes), "member"), tolerance(len(changes)))

	b.registerForDiscovery()
	b.issueLaptopCredentials()
	if b.hasUnmarkedHosts() || !b.recordMatchesFile() {
		b.stepAlone("", "claim hosts", "Mark the hosts as members of "+b.Cluster.Name, Begin{Job: jobs.Bootstrap})
	}
	b.installPackages()
	if b.More {
		return nil
	}
	b.openFirewalls(b.Seats(), nil)
	b.startTogether(changes)
	b.closeFirewalls(b.Seats())
	b.scheduleBackups(b.Seats())
	b.foundUsers()
	b.verify(Finish{})
	return nil
}

// checkFoundersUnchanged refuses a new member list once a founder has started. Its first start
// fixes the list, whether or not a quorum ever met.
func (b *builder) checkFoundersUnchanged() error {
	for _, s := range where(b.Seats(), hasData) {
		startedWith := Settings(b.World, s).Filter(settings.IsBootstrap)
		inFile := render.Founding(b.Cluster, s.Member, token(b.World))
		if len(startedWith.Differences(inFile)) > 0 || !b.recordMatchesFile() {
			return facts.Refusal(checkname.Unfinished, s.Address,
				fmt.Sprintf("%s was already started, and the members or the discovery in the file have changed since.", s.Name),
				facts.Say("Put them back and finish, then change them. Or run etcdwiz destroy, and apply afresh."))
		}
	}
	return nil
}

func hasData(s facts.Seat) bool { return s.Store().HasData() }

// registerForDiscovery tells the discovery service of the cluster, unless a founder has used it already.
func (b *builder) registerForDiscovery() {
	if b.Cluster.Discovery.Mode != spec.Service || slices.ContainsFunc(b.Seats(), hasData) {
		return
	}
	for _, s := range b.Seats() {
		b.step(s.Name, "register", "Register the cluster at "+b.Cluster.Discovery.URL, Register{Token: token(b.World)})
	}
	b.nextStage()
}

// recordMatchesFile reports whether the hosts' record lists the file's members and no others.
func (b *builder) recordMatchesFile() bool {
	record, members := b.Record(), b.Cluster.Members()
	if record == nil || len(record.Nodes) != len(members) {
		return false
	}
	for _, m := range members {
		isRecorded := slices.ContainsFunc(record.Nodes, func(n facts.Node) bool { return n.Name == m.Name && n.PeerURL == render.PeerURL(b.Cluster, m) })
		if !isRecorded {
			return false
		}
	}
	return true
}

// installPackages installs the distribution's etcd where it is wanted and missing. If it does, it sets
// More: the settings depend on the version that the package turns out to hold.
func (b *builder) installPackages() {
	for _, s := range b.Seats() {
		hasPackage := s.Host.Own != nil && s.Host.Own.Ctl
		if s.Source == spec.Package && !hasPackage {
			b.step(s.Name, "package", "Install the distribution's etcd package, without starting it", InstallPackage{})
			b.note("The rest is planned once the package's version is known.")
			b.More = true
		}
	}
}
