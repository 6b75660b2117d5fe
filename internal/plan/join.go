package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// join readies the newcomers' hosts side by side, and then adds the newcomers one at a time.
func (mw *memberWork) join(r *roster, newcomers []facts.Seat) {
	mw.plan.nextStage()
	var changes []*change
	entries := r.entries
	for _, s := range newcomers {
		mw.clearForNewcomer(r, s)
		c := mw.compare(s, mw.world.joinSettings(s, entries))
		mw.plan.prepareHost(c)
		mw.writeFiles(c)
		changes = append(changes, c)
		entries = mw.world.listWith(s, entries)
	}
	for _, c := range changes {
		mw.addMember(r, c)
		r.joiners = slices.DeleteFunc(r.joiners, func(s facts.Seat) bool { return s.Name == c.Name })
	}
}

// joinSettings is what a node runs with that enters a cluster with these members.
func (w *forecast) joinSettings(s facts.Seat, entries []facts.Member) settings.List {
	if hasMemberData(s) {
		return Settings(w.World, s)
	}
	return render.Settings(w.Cluster, s.Member, render.Joining(initialCluster(w.listWith(s, entries))))
}

// listWith is the member list once a node is on it.
func (w *forecast) listWith(s facts.Seat, entries []facts.Member) []facts.Member {
	url := render.PeerURL(w.Cluster, s.Member)
	others := lists.Where(entries, func(m facts.Member) bool { return !slices.Contains(m.PeerURLs, url) })
	return append(others, facts.Member{Name: s.Name, PeerURLs: []string{url}})
}

// clearForNewcomer clears a newcomer's host of any etcd that is not the member it is to be.
func (mw *memberWork) clearForNewcomer(r *roster, s facts.Seat) {
	entry, listed := s.Entry(r.entries)
	if listed && (entry.ID == s.Store().MemberID || isInFirstStart(s, entry)) {
		return
	}
	holdsData := slices.ContainsFunc(s.DataDirs(), func(dir string) bool { return s.Host.Stores[dir].HasData() })
	runsUnlisted := s.Host.Process != nil && !listed
	if !holdsData && !runsUnlisted {
		return
	}
	unexpected := mw.world.holdsOtherData(s) || holdsData && !mw.world.Rebuilds(s.Name)
	confirmedAlready := mw.oldDataConfirmed && s.Host.Claimed
	if unexpected && !confirmedAlready {
		mw.confirmOtherData(s)
	}
	mw.plan.stopAndSetAside(s, false)
	assumeSetAside(s)
}

// isInFirstStart reports whether an earlier run has only just started the newcomer.
// etcd makes its database first. It writes the log, which holds its ID, only after the members have answered.
func isInFirstStart(s facts.Seat, entry facts.Member) bool {
	hasLog := slices.ContainsFunc(s.DataDirs(), func(dir string) bool { return s.Host.Stores[dir].HasLog() })
	return s.Host.Claimed && mayStartEmpty(s) && s.Host.Process != nil && !entry.Started() && !hasLog
}

// holdsOtherData reports whether a folder that would be set aside is not known to be the present cluster's.
func (w *forecast) holdsOtherData(s facts.Seat) bool {
	return !s.Host.Claimed || slices.ContainsFunc(s.DataDirs(), func(dir string) bool {
		id := s.Host.Stores[dir].ClusterID
		return id != 0 && id != w.Journal.ClusterID
	})
}

func (mw *memberWork) confirmOtherData(s facts.Seat) {
	dirs := facts.Join(s.DataDirs())
	holds := fmt.Sprintf("%s holds other etcd data in %s.", s.Address, dirs)
	if s.Host.Standing == facts.HostGivenUp {
		holds = fmt.Sprintf("%s holds data in %s from before the cluster was restored or recovered.", s.Address, dirs)
	}
	mw.plan.confirm(holds + " That etcd is stopped, and its data set aside.")
}

// addMember takes one newcomer from its ready host to a voter that serves.
func (mw *memberWork) addMember(r *roster, c *change) {
	url := render.PeerURL(mw.world.Cluster, c.Member)
	entry, listed := c.Entry(r.entries)
	// The oldest member decides, because a release without learners adds a voter when asked for a learner.
	oldest := render.Version(c.Member)
	running := oldestOf(slices.Concat(r.voters, r.staying()))
	if !running.IsZero() && running.Compare(oldest) < 0 {
		oldest = running
	}
	asLearner := oldest.Has(settings.Learners) && (!listed || entry.Learner)
	r.entries = mw.world.listWith(c.Seat, r.entries)
	voters := r.size()
	others := Votes{Up: voters - 1, All: voters - 1}

	mw.plan.nextStage()
	if asLearner {
		mw.plan.disruptiveStep(c.Name, "add", "Add it as a learner, which does not vote", AddMember{PeerURL: url, Learner: true}, others)
	} else {
		mw.plan.disruptiveStep(c.Name, "add", "Add it as a voter (until it starts, %s)", AddMember{PeerURL: url}, others)
		if !oldest.Has(settings.Learners) {
			mw.plan.note("etcd %s has no learners: a new member counts towards the quorum from the moment it is added.", oldest.Series())
		}
		if !AddsVoter.Leaves(others).HaveQuorum() {
			mw.plan.note("The cluster pauses until %s has started.", c.Name)
		}
	}
	if c.Host.Process == nil || c.restart != "" {
		mw.plan.step(c.Name, "start", "Start etcd", Start{URL: c.settings.LocalURL()})
	}
	if asLearner {
		mw.plan.step(c.Name, "promote", fmt.Sprintf("Promote it once it has caught up (then %s)", Votes{Up: voters, All: voters}), Promote{})
	}
	mw.plan.awaitServing(Await{}, c.Seat)
	mw.plan.nextStage()

	c.assumeRunning()
	r.voters = append(r.voters, c.Seat)
	for _, record := range render.Records(mw.world.Cluster) {
		if record.Target == c.Hostname && !mw.world.Rebuilds(c.Name) {
			mw.noteAboutDNS("Publish this record once %s has joined: %s", c.Name, record.Line(render.BIND))
		}
	}
}
