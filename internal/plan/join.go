package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// completeAddedVoters starts the joiners that an interrupted run has added as voters. Until they
// serve, they count against the quorum.
func (b *builder) completeAddedVoters(r *roster) error {
	b.join(r, where(r.joiners, func(s facts.Seat) bool {
		// The vote of a node that is being replaced is its old member's.
		mustLeaveFirst := slices.ContainsFunc(r.leavers, func(l leaver) bool { return l.name == s.Name })
		return r.votes(s) && !mustLeaveFirst
	}))
	return nil
}

// addNewcomers adds all other joiners.
func (b *builder) addNewcomers(r *roster) error {
	b.join(r, slices.Clone(r.joiners))
	return nil
}

// join readies the newcomers' hosts side by side, and then adds the newcomers one at a time.
func (b *builder) join(r *roster, newcomers []facts.Seat) {
	b.nextStage()
	var changes []*change
	entries := r.entries
	for _, s := range newcomers {
		b.clearForNewcomer(r, s)
		c := b.compare(s, b.joinSettings(s, entries))
		b.prepareHost(c)
		b.writeFiles(c)
		changes = append(changes, c)
		entries = b.listWith(s, entries)
	}
	for _, c := range changes {
		b.addMember(r, c)
		r.joiners = slices.DeleteFunc(r.joiners, func(s facts.Seat) bool { return s.Name == c.Name })
	}
	// A recovery may leave hosts out, and gives its own count.
	if len(changes) > 0 && b.job.Kind != jobs.Recover {
		size := len(b.Cluster.Nodes)
		b.note("A cluster of %s %s.", facts.Count(size, "member"), tolerance(size))
	}
}

// joinSettings is what a node runs with that enters a cluster with these members.
func (b *builder) joinSettings(s facts.Seat, entries []facts.Member) settings.List {
	if s.Store().HasData() {
		return Settings(b.World, s)
	}
	return render.Settings(b.Cluster, s.Member, render.Joining(initialCluster(b.listWith(s, entries))))
}

// listWith is the member list once a node is on it.
func (b *builder) listWith(s facts.Seat, entries []facts.Member) []facts.Member {
	url := render.PeerURL(b.Cluster, s.Member)
	others := where(entries, func(m facts.Member) bool { return !slices.Contains(m.PeerURLs, url) })
	return append(others, facts.Member{Name: s.Name, PeerURLs: []string{url}})
}

// clearForNewcomer clears a newcomer's host of any etcd that is not the member it is to be.
func (b *builder) clearForNewcomer(r *roster, s facts.Seat) {
	entry, listed := s.Entry(r.entries)
	if listed && entry.ID == s.Store().MemberID {
		return
	}
	holdsData := slices.ContainsFunc(s.DataDirs(), func(dir string) bool { return s.Host.Stores[dir].HasData() })
	runsUnlisted := s.Host.Process != nil && !listed
	if !holdsData && !runsUnlisted {
		return
	}
	unexpected := b.holdsOtherEtcd(s) || holdsData && !b.Rebuilds(s.Name)
	confirmedAlready := b.oldDataConfirmed && b.Owns(s.Host)
	if unexpected && !confirmedAlready {
		b.confirmOtherData(s)
	}
	b.stopAndSetAside(s)
	assumeSetAside(s)
}

// holdsOtherEtcd reports whether the etcd on a host is not this cluster's.
func (b *builder) holdsOtherEtcd(s facts.Seat) bool {
	return !b.Owns(s.Host) || slices.ContainsFunc(s.DataDirs(), func(dir string) bool {
		id := s.Host.Stores[dir].ClusterID
		return id != 0 && id != b.journal.ClusterID
	})
}

func (b *builder) confirmOtherData(s facts.Seat) {
	dirs := facts.Join(s.DataDirs())
	holds := fmt.Sprintf("%s holds other etcd data in %s.", s.Address, dirs)
	if b.HasGivenUpData(s.Host) {
		holds = fmt.Sprintf("%s holds data in %s from before the cluster was restored or recovered.", s.Address, dirs)
	}
	b.confirm(holds + " That etcd is stopped, and its data set aside.")
}

// addMember takes one newcomer from its ready host to a voter that serves.
func (b *builder) addMember(r *roster, c *change) {
	url := render.PeerURL(b.Cluster, c.Member)
	entry, listed := c.Entry(r.entries)
	// The oldest member decides, because a release without learners adds a voter when asked for a learner.
	oldest := render.Version(c.Member)
	running := oldestOf(slices.Concat(r.voters, r.staying()))
	if !running.IsZero() && running.Compare(oldest) < 0 {
		oldest = running
	}
	asLearner := oldest.Has(settings.Learners) && (!listed || entry.Learner)
	r.entries = b.listWith(c.Seat, r.entries)
	voters := r.size()
	others := Votes{Up: voters - 1, All: voters - 1}

	b.nextStage()
	if asLearner {
		b.disruptiveStep(c.Name, "add", "Add it as a learner, which does not vote", AddMember{PeerURL: url, Learner: true}, others)
	} else {
		b.disruptiveStep(c.Name, "add", "Add it as a voter (until it starts, %s)", AddMember{PeerURL: url}, others)
		if !oldest.Has(settings.Learners) {
			b.note("etcd %s has no learners: a new member counts towards the quorum from the moment it is added.", oldest.Series())
		}
		if !AddsVoter.Leaves(others).HaveQuorum() {
			b.note("The cluster pauses until %s has started.", c.Name)
		}
	}
	if c.Host.Process == nil || c.restart != "" {
		b.step(c.Name, "start", "Start etcd", Start{URL: c.settings.LocalURL()})
	}
	if asLearner {
		b.step(c.Name, "promote", fmt.Sprintf("Promote it once it has caught up (then %s)", Votes{Up: voters, All: voters}), Promote{})
	}
	b.awaitServing(c.Seat)
	b.nextStage()

	c.assumeRunning()
	r.voters = append(r.voters, c.Seat)
	for _, record := range render.Records(b.Cluster) {
		if record.Target == c.Hostname && !b.Rebuilds(c.Name) {
			b.noteAboutDNS("Publish this record once %s has joined: %s", c.Name, record.Line(render.BIND))
		}
	}
}
