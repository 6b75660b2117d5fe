package plan

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// recover founds the cluster anew from its freshest survivor, and has the other hosts join.
func (b *builder) recover() error {
	restoreIsSwapping := b.swappingData() && b.unfinishedRefounding(jobs.Restore) != nil
	if !b.journal.Formed() || b.journal.Unfinished == jobs.Destroy || restoreIsSwapping {
		return b.checkFormed()
	}
	if b.Laptop.Begun.Kind == jobs.Recover && b.journal.Unfinished == "" && len(b.Serving()) > 0 {
		b.Outcome = "Nothing to do: the recovery has ended, and the cluster serves."
		return nil
	}
	b.Cluster = withAuthInForce(b.World)
	b.keepSettingsIfFileIsStale()
	usable := where(b.seatsWithCertificates(), func(s facts.Seat) bool { return !slices.Contains(b.Unfit, s.Name) })
	begun := b.unfinishedRefounding(jobs.Recover)
	isRefounded := b.journal.Unfinished == jobs.Recover && b.journal.Restoration.Phase == facts.Refounded
	// The order matters: a job that was begun is dealt with before a new recovery is considered.
	switch {
	case b.swappingData() && begun != nil:
		b.note("This goes on with the recovery from %s that was begun.", begun.From)
		return b.recoverFrom(begun, facts.Copy{}, usable)
	case b.swappingData():
		// The old cluster's members are stopped and disabled, so it is too late to go back to it.
		return b.beginRecovery(usable)
	case isRefounded && len(b.Serving()) > 0:
		return b.finishRecovery(usable)
	case isRefounded && b.startingGivesQuorum():
		b.startRecoveredCluster()
		return nil
	case len(b.Serving()) == 0 && !b.startingGivesQuorum():
		return b.beginRecovery(usable)
	case b.mayTakeOver():
		b.giveUpAndStart()
		return nil
	}
	return b.nothingToRecover()
}

func (b *builder) nothingToRecover() error {
	if serving := b.Serving(); len(serving) > 0 {
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("The cluster has a quorum: %s serves. There is nothing to recover.", serving[0].Node),
			facts.Say("To rebuild a member that is lost, run etcdwiz replace."))
	}
	return facts.Refusal(checkname.Quorum, "",
		fmt.Sprintf("%d of the %s still have their data, which is a quorum. Starting them is enough, and loses nothing.", len(b.startableVoters()), facts.Count(b.VoterCount(), "voter")),
		facts.Say("Run etcdwiz restart, and etcdwiz doctor if they do not serve.").RunningJob(jobs.Restart).Then(
			facts.Say("If a member's data is beyond use, say so with --lost NODE.").OnScreens(`If a member's data is beyond use, say so under "Lost".`)))
}

// giveUpAndStart ends an unfinished job that is no longer needed, because enough members are back.
func (b *builder) giveUpAndStart() {
	b.note("Enough members have their data for a quorum, so nothing needs to be recovered.")
	b.Outcome = "The cluster " + b.Cluster.Name + " serves, with the data that it had. Run etcdwiz doctor to see what is left to mend."
	voters := b.startableVoters()
	b.Dispensable = b.nodesOtherThan(voters)
	b.takeOverFromRefounding()
	down := where(voters, func(s facts.Seat) bool { return !serves(s) && s.Host.Configured != nil })
	for _, s := range down {
		b.step(s.Name, "enable", "Enable etcd at boot", Write{})
		b.step(s.Name, "start", "Start etcd", Start{URL: s.Host.Configured.Settings.LocalURL()})
	}
	b.nextStage()
	for _, s := range down {
		b.awaitServing(s)
	}
}

// beginRecovery starts from the best copy of the data that can be reached.
func (b *builder) beginRecovery(usable []facts.Seat) error {
	if err := b.checkNewClusterCanForm(); err != nil {
		return err
	}
	best, err := b.bestSurvivor()
	if err != nil {
		return err
	}
	// The copy that the new data is made from includes the member's log.
	const logAllowance = 256 << 20
	if err := checkRoom(best.Seat, best.data.DBSize+logAllowance, facts.Sayf("To recover from a member that may have fewer writes, add --lost %s.", best.Name)); err != nil {
		return err
	}
	f := b.newRefounding(jobs.Recover, best.Name, best.Host.Etcd.Revision, []facts.Seat{best.Seat})
	f.Lost = strings.Join(b.job.Nodes, ",")
	f.amendment = survivorAmendment(b.World, best, f.takeOverBump())
	if f.amendment != nil {
		f.EndsLogins = f.amendment.EndsLogins
		b.Notes = append(b.Notes, f.amendment.notesOnSurvivor(b.World, best)...)
	}
	b.confirmLoss(best)
	if b.stopServingCluster(f, best) {
		return nil
	}
	return b.recoverFrom(f, best.data, usable)
}

// stopServingCluster stops the cluster that is to be recovered, if that serves. Its members still take
// writes, so the freshest can be told only afterwards.
func (b *builder) stopServingCluster(f *refounding, best survivor) (stops bool) {
	if !slices.ContainsFunc(b.AllHosts().Serving(), func(h *facts.Host) bool { return h.ClusterID() == best.data.ClusterID }) {
		return false
	}
	b.confirmFenced()
	b.note("The rest is planned once the old members have stopped.")
	b.stopOldMembers(f)
	b.More = true
	return true
}

// recoverFrom plans a recovery whose new cluster has not started yet.
func (b *builder) recoverFrom(f *refounding, data facts.Copy, usable []facts.Seat) error {
	b.installPackages()
	if b.More {
		return nil
	}
	if f.resumed {
		b.confirm(b.rebuiltFrom(f.From))
	}
	b.refound(f, func() {
		// The old data must lie still while it is copied.
		b.stopOldMembers(f)
		b.step(f.From, "salvage", "Make a new cluster's data from a copy of its own", MakeNewData{Restoration: f.Restoration, Salvage: data, Amendment: f.amendment})
	})
	b.startMembers(f.founders)
	return b.addOthers(f, &roster{voters: f.founders, entries: b.asMembers(f.founders)}, usable)
}

// finishRecovery plans a recovery whose new cluster serves.
func (b *builder) finishRecovery(usable []facts.Seat) error {
	f := &refounding{Restoration: b.journal.Restoration, job: jobs.Recover, resumed: true}
	b.note("This goes on with the recovery from %s that was begun.", f.From)
	b.confirmFinishing()
	r := &roster{entries: b.Members(), voters: where(b.startableVoters(), b.isInFile)}
	b.Dispensable = b.nodesOtherThan(r.voters)
	if b.canIssue() {
		b.issueLaptopCredentials()
	}
	b.stopOldMembers(f)
	return b.addOthers(f, r, usable)
}

func (b *builder) confirmFinishing() {
	b.confirm(fmt.Sprintf("The recovery of %s goes on. Whatever clients have written to the recovered cluster is kept. All old data stays on the hosts, set aside.", b.Cluster.Name))
	for _, h := range b.AllHosts().Serving().Where(b.HasGivenUpData) {
		b.confirm(fmt.Sprintf("%s serves the old data as part of a second cluster. What clients have written there since the recovery began is lost.", h.Address))
	}
}

func (b *builder) isInFile(s facts.Seat) bool { return b.Hosts.Node(s.Name) != nil }

// addOthers has the usable hosts join the new cluster, unless one of its members is missing. Then it ends the job.
func (b *builder) addOthers(f *refounding, r *roster, usable []facts.Seat) error {
	r.hasQuorum, r.replaced = true, facts.Replaced{}
	b.oldDataConfirmed = true
	b.Outcome = fmt.Sprintf("The cluster %s is recovered from %s.", b.Cluster.Name, f.From)
	unserved := memberPool(slices.Clone(r.entries))
	for _, s := range r.voters {
		unserved.take(s)
	}
	notVoting := slices.Clone(unserved)
	for _, s := range usable {
		entry, listed := s.Entry(r.entries)
		// A member that is to be rebuilt or that has lost its data is left for etcdwiz replace.
		isBeyondJoining := listed && !b.canJoinAs(s, entry)
		if slices.Contains(names(r.voters), s.Name) || isBeyondJoining {
			continue
		}
		unserved.take(s)
		if err := b.sortNode(r, s, entry, listed); err != nil {
			return err
		}
	}
	b.openFirewalls(slices.Concat(r.voters, r.joiners), nil)
	if err := b.startStoppedVoters(r); err != nil {
		return err
	}
	if len(unserved) > 0 {
		b.concludeRefounding(r.voters, b.nodeNames(notVoting))
		return nil
	}
	if err := b.addNewcomers(r); err != nil {
		return err
	}
	b.concludeRefounding(r.voters, nil)
	return nil
}

// canJoinAs reports whether a node can complete the joining of a member that is on the list.
func (b *builder) canJoinAs(s facts.Seat, entry facts.Member) bool {
	hasOwnData := b.HasPresentData(s.Host) && s.Store().MemberID == entry.ID
	return isAt(b.Cluster, s, entry) && (!entry.Started() || entry.Learner && hasOwnData)
}

// nodeNames names members as the file does. One that has never started has no name of its own.
func (b *builder) nodeNames(members []facts.Member) []string {
	var list []string
	for _, m := range members {
		name := nameOrID(m)
		for _, s := range b.fileSeats() {
			if m.Name == "" && isAt(b.Cluster, s, m) {
				name = s.Name
			}
		}
		list = append(list, name)
	}
	return list
}

// startRecoveredCluster starts what there is of the new cluster, whose member list is needed for the rest.
func (b *builder) startRecoveredCluster() {
	voters := where(b.startableVoters(), b.isInFile)
	var possibleVoters []facts.Seat
	for _, s := range b.AllSeats() {
		isJoining := b.HasPresentData(s.Host) || !hasData(s) && mayStartEmpty(s)
		if isJoining && !slices.Contains(names(voters), s.Name) {
			possibleVoters = append(possibleVoters, s)
		}
	}
	var changes []*change
	for _, s := range voters {
		changes = append(changes, b.compare(s, Settings(b.World, s)))
	}
	b.confirmFinishing()
	b.startTogether(changes, possibleVoters...)
	b.More = true
}
