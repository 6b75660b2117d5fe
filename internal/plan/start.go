package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// regainQuorum starts a cluster that has no quorum. Only then can its member list be known or changed.
func (cv *convergence) regainQuorum() error {
	if cv.roster.hasQuorum {
		return nil
	}
	addedVoters, possibleVoters := cv.world.joinersThatMayVote(cv.roster)
	leavingVoters := cv.world.leaversWithData(cv.roster)
	startable := len(cv.roster.voters) + len(addedVoters)
	if startable+len(leavingVoters) < facts.Quorum(cv.roster.size()) {
		return facts.Refusal(checkname.Quorum, "",
			fmt.Sprintf("The cluster has no quorum: only %d of its %s can be started.", startable+len(leavingVoters), facts.Count(cv.roster.size(), "voter")),
			facts.Say("Bring the other hosts back. If they are lost, run etcdwiz recover.").RunningJob(&jobs.Recover{}))
	}
	changes, err := cv.members.changesToStartVoters(cv.roster)
	if err != nil {
		return err
	}
	for _, s := range addedVoters {
		changes = append(changes, cv.members.compare(s, cv.world.joinSettings(s, cv.roster.entries)))
	}
	// Each possible voter may have raised the quorum. If so, the leavers' votes are needed too.
	support := possibleVoters
	if startable < facts.Quorum(cv.roster.size()+len(possibleVoters)) {
		support = append(support, leavingVoters...)
	}
	anyMoves := slices.ContainsFunc(cv.roster.voters, func(s facts.Seat) bool { return cv.world.moves(cv.roster, s) })
	cv.plan.More = cv.roster.changesMembers() || anyMoves
	cv.members.startTogether(changes, support...)
	if cv.plan.More {
		cv.plan.note("The rest is planned once the cluster has a quorum.")
	}
	return nil
}

// joinersThatMayVote finds the joiners that an interrupted run has left counting towards the quorum.
// Those in added are on the member list as voters. Of those in possible, that cannot be told without a quorum.
func (w *forecast) joinersThatMayVote(r *roster) (added, possible []facts.Seat) {
	for _, s := range r.joiners {
		store := s.Store()
		entry, _ := s.Entry(r.entries)
		oldID, isReplaced := r.replaced[s.Name]
		hasJoined := store.ClusterID == w.Journal.ClusterID && s.Host.Configured != nil && (!isReplaced || store.MemberID != oldID)
		awaitsFirstStart := !hasMemberData(s) && !entry.Started() && isAt(w.Cluster, s, entry)
		switch {
		case hasJoined:
			// It may have been promoted since the hosts' record was written.
			possible = append(possible, s)
		case r.votes(s) && awaitsFirstStart:
			added = append(added, s)
		case isReadyToJoin(s) && w.Members() == nil && !s.Host.Version.Has(settings.Learners):
			// Without learners, a node votes from the moment it is added, and no member can say whether
			// it was. Starting it is safe: if it was not added, it exits.
			possible = append(possible, s)
		}
	}
	return added, possible
}

// leaversWithData are the leavers that are still members, and could be started.
func (w *forecast) leaversWithData(r *roster) []facts.Seat {
	return r.seatsOfLeavers(func(l leaver) bool { return l.PeerURLs != nil && l.seat.Host.Store().ClusterID == w.Journal.ClusterID })
}

// startStoppedVoters starts the voters that do not serve, while the others do.
func (mw *memberWork) startStoppedVoters(r *roster) error {
	changes, err := mw.changesToStartVoters(r)
	if err != nil {
		return err
	}
	mw.startTogether(changes)
	return nil
}

// changesToStartVoters has a change for each voter that does not serve.
func (mw *memberWork) changesToStartVoters(r *roster) ([]*change, error) {
	var changes []*change
	_, down := lists.Partition(r.voters, serves)
	for _, s := range down {
		c, err := mw.changeToStart(r, s)
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (mw *memberWork) changeToStart(r *roster, s facts.Seat) (*change, error) {
	wanted, err := mw.startableSettings(r, s)
	if err != nil {
		return nil, err
	}
	c := mw.compare(s, wanted)
	answer := s.Host.Etcd
	// A firewall that is switched on over a running member also drops the answers on the connections which
	// that member has opened. No rule for its ports mends those, and etcd waits on them for many minutes.
	if c.restart == "" && mw.plan.opensPeerPort && answer.Up && s.Host.Supervisor == nil {
		c.restart = "to connect anew through the firewall"
	}
	mayBeServing := !answer.Up && (answer.Blind || s.Host.Service.State == "active")
	quorumMayRestOnIt := mayBeServing && r.up() < facts.Quorum(r.size())
	if c.restart == "" || !quorumMayRestOnIt {
		return c, nil
	}
	if len(c.write.Leaves) > 0 || mw.certs.adminIssued {
		// With valid certificates it can be asked again. It then restarts in its turn, like any other.
		c.restart = ""
		return c, nil
	}
	return nil, facts.Refusal(checkname.Quorum, s.Address, fmt.Sprintf("%s needs a restart, but cannot be asked whether it serves: %s.", s.Name, answer.Problem),
		facts.Say("Mend that first. If the member is of no use as it is, stop it and apply again."))
}

// restartAll is for a change that cannot roll. The cluster pauses until the members are back.
func (mw *memberWork) restartAll(changes []*change) {
	for _, c := range changes {
		c.restartsWithAll = true
	}
	mw.startTogether(changes)
}

// startTogether brings up members that do not serve. None can be ready before a quorum is, so
// all are started before any is waited for. Those in support start as they are, for their votes alone.
func (mw *memberWork) startTogether(changes []*change, support ...facts.Seat) {
	for _, c := range changes {
		mw.plan.prepareHost(c)
		mw.writeFiles(c)
	}
	mw.plan.nextStage()
	for _, s := range support {
		if s.Host.Process == nil {
			mw.plan.step(s.Name, "start", "Start etcd, which the quorum may need", Start{URL: s.Host.Settings().LocalURL()})
		}
	}
	for i, c := range changes {
		start := Start{URL: c.settings.LocalURL(), Enables: c.enablesAtStart}
		if !mw.world.Journal.Formed() {
			start.Turn = i
		}
		switch {
		case start.Enables:
			mw.plan.step(c.Name, "start", "Start etcd and enable it at boot", start)
		case c.Host.Process == nil:
			mw.plan.step(c.Name, "start", "Start etcd", start)
		case c.restart != "" && c.restartsWithAll:
			start.Together = true
			mw.plan.step(c.Name, "start", "Restart etcd, together with the others, "+c.restart, start)
		case c.restart != "":
			mw.plan.step(c.Name, "start", "Restart etcd, which does not serve, "+c.restart, start)
		}
		c.assumeRunning()
		if c.firstPart == ServerOnly {
			mw.plan.step(c.Name, "tools", "Install etcd's command-line tools", Install{Version: render.Version(c.Member), Part: ToolsOnly})
		}
	}
	mw.plan.nextStage()
	for _, c := range changes {
		mw.plan.awaitServing(Await{}, c.Seat)
	}
	mw.plan.nextStage()
}

func (d *draft) awaitServing(await Await, seats ...facts.Seat) {
	for _, s := range seats {
		d.step(s.Name, "serve", "Wait until it serves a linearizable read", await)
	}
}

// A half-added voter is on the member list and has never started. It counts towards the quorum all the same.

// isReadyToJoin reports whether a host has all that a new member needs for its first start.
func isReadyToJoin(s facts.Seat) bool {
	return isStagedNewcomer(s) && s.Host.Configured != nil
}

// CheckHalfAdded refuses to wait for a quorum that the running nodes lack only because of a half-added voter.
func CheckHalfAdded(w facts.World, members []facts.Member, running []string) error {
	voters := len(facts.Voters(members))
	runningSeats := lists.Where(w.AllSeats(), func(s facts.Seat) bool { return slices.Contains(running, s.Name) })
	absent := membersOtherThan(facts.Voters(members), runningSeats)
	present := voters - len(absent)
	halfAdded := lists.Where(absent, func(m facts.Member) bool { return !m.Started() })
	if present >= facts.Quorum(voters) || present < facts.Quorum(voters-len(halfAdded)) {
		return nil
	}
	summary := facts.Printable(fmt.Sprintf("The cluster has no quorum without the voter at %s, which was added and has never started.", facts.Join(halfAdded[0].PeerURLs)))
	for _, s := range w.Seats() {
		if _, isThatVoter := s.Entry(halfAdded); isThatVoter {
			return facts.Refusal(checkname.Quorum, s.Address, summary, facts.Sayf("Run etcdwiz apply, which sets %s up and starts it.", s.Name).RunningJob(&jobs.Apply{}))
		}
	}
	return facts.Refusal(checkname.Quorum, "", summary,
		facts.Say("Start etcd there, if you can. Otherwise run etcdwiz recover, which founds the cluster anew without that voter, and loses no write.").RunningJob(&jobs.Recover{}))
}
