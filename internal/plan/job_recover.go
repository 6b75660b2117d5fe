package plan

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

func init() {
	register(func(t tools, options *jobs.Recover) planner {
		return &recoverJob{refounder{tools: t, job: options, lost: options.Lost}}
	})
}

// recoverJob founds the cluster anew from its freshest survivor, and has the other hosts join.
type recoverJob struct{ refounder }

func (j *recoverJob) phases() []phase {
	return []phase{
		j.checkNoRestoreInTheWay,
		j.world.checkFormed,
		always(j.useAuthInForce),
		always(j.keepSettingsIfFileIsStale),
		always(j.settleCertificates),
		always(j.completeIfEnded),
		j.recover,
	}
}

// checkNoRestoreInTheWay refuses while a restore is swapping the data and could go on, or has yet to found the cluster.
func (j *recoverJob) checkNoRestoreInTheWay() error {
	restoreCanGoOn := j.world.Journal.IsSwappingData() && j.unfinishedRefounding(jobs.RestoreKind) != nil
	awaitsFirstRestore := !j.world.Journal.Formed() && j.world.Unfinished.Obstacle != jobs.NoObstacle
	if restoreCanGoOn || awaitsFirstRestore {
		return j.world.finishFirst()
	}
	return nil
}

// completeIfEnded is for a run that died after it had told a host of its end. The plan tells any that has not heard.
func (j *recoverJob) completeIfEnded() {
	w := j.world
	if jobs.KindOf(w.Laptop.Begun) != jobs.RecoverKind || w.Journal.Unfinished != "" || len(w.ServingMembers()) == 0 {
		return
	}
	j.plan.complete("Nothing to do: the recovery has ended, and the cluster serves.")
	serving := lists.Where(w.presentRoster().voters, func(s facts.Seat) bool { return serves(s) && w.isInFile(s) })
	if w.hostsAwaitEnd() && len(serving) > 0 {
		j.plan.Outcome = "The cluster " + w.Cluster.Name + " is recovered."
		j.plan.Dispensable = w.nodesOtherThan(serving)
		j.concludeRefounding(serving, w.nodeNames(membersOtherThan(w.Members(), serving)))
	}
}

// recover goes on from wherever an earlier run has left the cluster.
func (j *recoverJob) recover() error {
	usable := lists.Where(j.certified, func(s facts.Seat) bool { return !slices.Contains(j.world.Unfit, s.Name) })
	begun := j.unfinishedRefounding(jobs.RecoverKind)
	isRefounded := j.world.Journal.Unfinished == jobs.RecoverKind && j.world.Journal.Restoration.Phase == facts.Refounded
	// The order matters: a job that was begun is dealt with before a new recovery is considered.
	switch {
	case j.world.Journal.IsSwappingData() && begun != nil:
		j.plan.note("This goes on with the recovery from %s that was begun.", begun.From)
		return j.recoverFrom(begun, facts.Copy{}, usable)
	case j.world.Journal.IsSwappingData():
		// The old cluster's members are stopped and disabled, so it is too late to go back to it.
		return j.beginRecovery(usable)
	case isRefounded && len(j.world.ServingMembers()) > 0:
		return j.finishRecovery(usable)
	case isRefounded && j.startingGivesQuorum():
		j.startRecoveredCluster()
		return nil
	case len(j.world.ServingMembers()) == 0 && !j.startingGivesQuorum():
		return j.beginRecovery(usable)
	case j.world.Unfinished.Obstacle == jobs.Refounding:
		j.giveUpAndStart()
		return nil
	}
	return j.nothingToRecover()
}

func (j *recoverJob) nothingToRecover() error {
	if serving := j.world.ServingMembers(); len(serving) > 0 {
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("The cluster has a quorum: %s serves. There is nothing to recover.", serving[0].Node),
			facts.Say("To rebuild a member that is lost, run etcdwiz replace."))
	}
	return facts.Refusal(checkname.Quorum, "",
		fmt.Sprintf("%d of the %s still have their data, which is a quorum. Starting them is enough, and loses nothing.", len(j.startableVoters()), facts.Count(j.world.VoterCount(), "voter")),
		facts.Say("Run etcdwiz restart, and etcdwiz doctor if they do not serve.").RunningJob(&jobs.Restart{}).Then(
			facts.Say("If a member's data is beyond use, say so with --lost NODE.").OnScreens(`If a member's data is beyond use, say so under "Lost".`)))
}

// giveUpAndStart ends an unfinished job that is no longer needed, because enough members are back.
func (j *recoverJob) giveUpAndStart() {
	j.plan.note("Enough members have their data for a quorum, so nothing needs to be recovered.")
	j.plan.Outcome = "The cluster " + j.world.Cluster.Name + " serves, with the data that it had. Run etcdwiz doctor to see what is left to mend."
	voters := j.startableVoters()
	j.plan.Dispensable = j.world.nodesOtherThan(voters)
	endRefounding(j.world, j.plan, jobs.RecoverKind)
	down := lists.Where(voters, func(s facts.Seat) bool { return !serves(s) && s.Host.Configured != nil })
	for _, s := range down {
		j.plan.step(s.Name, "enable", "Enable etcd at boot", Write{})
		j.plan.step(s.Name, "start", "Start etcd", Start{URL: s.Host.Configured.Settings.LocalURL()})
	}
	j.plan.nextStage()
	j.plan.awaitServing(Await{}, down...)
}

// beginRecovery starts from the best copy of the data that can be reached.
func (j *recoverJob) beginRecovery(usable []facts.Seat) error {
	if err := j.world.checkNewClusterCanForm(); err != nil {
		return err
	}
	best, err := j.bestSurvivor()
	if err != nil {
		return err
	}
	// The copy that the new data is made from includes the member's log.
	const logAllowance = 256 << 20
	if err := checkRoom(best.Seat, best.data.DBSize+logAllowance, facts.Sayf("To recover from a member that may have fewer writes, add --lost %s.", best.Name)); err != nil {
		return err
	}
	f := j.newRefounding(jobs.RecoverKind, best.Name, best.Host.Etcd.Revision, []facts.Seat{best.Seat})
	f.Lost = strings.Join(j.lost, ",")
	f.amendment = survivorAmendment(j.world.World, best, f.takeOverBump())
	if f.amendment != nil {
		f.EndsLogins = f.amendment.EndsLogins
		j.plan.Notes = append(j.plan.Notes, f.amendment.notesOnSurvivor(j.world.World, best)...)
	}
	j.confirmLoss(best)
	if j.stopServingCluster(f, best) {
		return nil
	}
	return j.recoverFrom(f, best.data, usable)
}

// stopServingCluster stops the cluster that is to be recovered, if that serves. Its members still take
// writes, so the freshest can be told only afterwards.
func (j *recoverJob) stopServingCluster(f *refounding, best survivor) (stops bool) {
	if !slices.ContainsFunc(j.world.AllHosts().Serving(), func(h *facts.Host) bool { return h.ClusterID() == best.data.ClusterID }) {
		return false
	}
	j.confirmFenced()
	j.plan.note("The rest is planned once the old members have stopped.")
	j.stopOldMembers(f)
	j.plan.More = true
	return true
}

// recoverFrom plans a recovery whose new cluster has not started yet.
func (j *recoverJob) recoverFrom(f *refounding, data facts.Copy, usable []facts.Seat) error {
	installPackages(j.world, j.plan)
	if j.plan.More {
		return nil
	}
	if f.resumed {
		j.plan.confirm(j.rebuiltFrom(f.From))
	}
	j.refound(f, func() {
		// The old data must lie still while it is copied.
		j.stopOldMembers(f)
		j.plan.step(f.From, "salvage", "Make a new cluster's data from a copy of its own", MakeNewData{Restoration: f.Restoration, Salvage: data, Amendment: f.amendment})
	})
	j.members.startMembers(f.founders)
	return j.addOthers(f, &roster{voters: f.founders, entries: j.world.asMembers(f.founders)}, usable)
}

// finishRecovery plans a recovery whose new cluster serves.
func (j *recoverJob) finishRecovery(usable []facts.Seat) error {
	f := &refounding{Restoration: j.world.Journal.Restoration, job: jobs.RecoverKind, resumed: true}
	j.plan.note("This goes on with the recovery from %s that was begun.", f.From)
	j.confirmFinishing()
	r := &roster{entries: j.world.Members(), voters: lists.Where(j.startableVoters(), j.world.isInFile)}
	j.plan.Dispensable = j.world.nodesOtherThan(r.voters)
	if j.certs.canIssue() {
		j.certs.issueLaptopCredentials()
	}
	j.stopOldMembers(f)
	return j.addOthers(f, r, usable)
}

func (j *recoverJob) confirmFinishing() {
	j.plan.confirm(fmt.Sprintf("The recovery of %s goes on. Whatever clients have written to the recovered cluster is kept. All old data stays on the hosts, set aside.", j.world.Cluster.Name))
	for _, h := range j.world.AllHosts().Serving().With(facts.HostGivenUp) {
		j.plan.confirm(fmt.Sprintf("%s serves the old data as part of a second cluster. What clients have written there since the recovery began is lost.", h.Address))
	}
}

// addOthers has the usable hosts join the new cluster, unless one of its members is missing. Then it ends the job.
func (j *recoverJob) addOthers(f *refounding, r *roster, usable []facts.Seat) error {
	r.hasQuorum, r.replaced = true, facts.Replaced{}
	j.members.oldDataConfirmed = true
	j.plan.Outcome = fmt.Sprintf("The cluster %s is recovered from %s.", j.world.Cluster.Name, f.From)
	unserved := membersOtherThan(r.entries, r.voters)
	notVoting := slices.Clone(unserved)
	for _, s := range usable {
		entry, listed := s.Entry(r.entries)
		// A member that is to be rebuilt or that has lost its data is left for etcdwiz replace.
		isBeyondJoining := listed && !j.world.canJoinAs(s, entry)
		if isAmong(s.Name, r.voters) || isBeyondJoining {
			continue
		}
		unserved.take(s)
		if err := j.world.sortNode(r, s, entry, listed); err != nil {
			return err
		}
	}
	openFirewalls(j.world, j.plan, slices.Concat(r.voters, r.joiners), nil)
	if err := j.members.startStoppedVoters(r); err != nil {
		return err
	}
	if len(unserved) > 0 {
		j.concludeRefounding(r.voters, j.world.nodeNames(notVoting))
		return nil
	}
	j.members.join(r, slices.Clone(r.joiners))
	j.concludeRefounding(r.voters, nil)
	return nil
}

// canJoinAs reports whether a node can complete the joining of a member that is on the list.
func (w *forecast) canJoinAs(s facts.Seat, entry facts.Member) bool {
	hasOwnData := s.Host.Standing == facts.HostMember && s.Store().MemberID == entry.ID
	return isAt(w.Cluster, s, entry) && (!entry.Started() || entry.Learner && hasOwnData)
}

// nodeNames names members as the file does. One that has never started has no name of its own.
func (w *forecast) nodeNames(members []facts.Member) []string {
	return lists.Map(members, func(m facts.Member) string {
		name := nameOrID(m)
		for _, s := range w.fileSeats() {
			if m.Name == "" && isAt(w.Cluster, s, m) {
				name = s.Name
			}
		}
		return name
	})
}

// startRecoveredCluster starts what there is of the new cluster, whose member list is needed for the rest.
func (j *recoverJob) startRecoveredCluster() {
	voters := lists.Where(j.startableVoters(), j.world.isInFile)
	possibleVoters := lists.Where(j.world.AllSeats(), func(s facts.Seat) bool {
		isJoining := s.Host.Standing == facts.HostMember || isStagedNewcomer(s)
		return isJoining && !isAmong(s.Name, voters)
	})
	changes := lists.Map(voters, j.members.compareToFile)
	j.confirmFinishing()
	j.members.startTogether(changes, possibleVoters...)
	j.plan.More = true
}
