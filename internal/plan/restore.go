package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/render"
)

// restore founds the cluster anew from a snapshot, on the hosts that the file lists.
func (b *builder) restore() error {
	if b.journal.Unfinished == jobs.Destroy {
		return b.checkNothingUnfinished()
	}
	authInFile := b.AuthOfFile()
	b.Cluster = withAuthInForce(b.World)
	b.leaveOutBackupCommand()
	if !b.journal.Formed() || len(b.Seats()) == 0 {
		if err := b.checkAllReached(); err != nil {
			return err
		}
	}
	b.installPackages()
	if b.More {
		return nil
	}
	b.keepSettingsIfFileIsStale()
	if err := cmp.Or(checkNotServingElsewhere(b.World), b.checkAuthPossible(), b.checkNewClusterCanForm()); err != nil {
		return err
	}
	f, err := b.resumeOrBeginRestore()
	if err != nil {
		return err
	}
	for _, s := range f.withoutNewData() {
		if err := b.checkSnapshotFits(s); err != nil {
			return err
		}
	}
	if f.Phase == facts.Refounded && !f.foundersAreQuorum() && len(b.Serving()) == 0 {
		return facts.Refusal(checkname.Quorum, "",
			fmt.Sprintf("The restored cluster has no quorum: only %d of its %s can be started.", len(f.founders), facts.Count(len(f.listed()), "member")),
			facts.Say("Bring the other hosts back. If they are lost, run etcdwiz recover, which keeps what clients have written since the restore.").RunningJob(jobs.Recover))
	}
	b.confirmRestore(f)
	b.protectLiveData(f)
	b.amendSnapshot(f)
	b.Outcome = "The cluster " + b.Cluster.Name + " is restored."
	b.refound(f, func() { b.restoreBesideOldData(f) })
	if !f.foundersAreQuorum() {
		b.More = true
		return nil
	}
	b.startMembers(f.founders)
	b.seeToUnappliedUsers(authInFile)
	b.concludeRefounding(f.founders, f.absentFounders())
	return nil
}

// leaveOutBackupCommand is for a cluster that begins with this restore. That may be a drill, whose backups must not
// be sent where the real cluster's go.
func (b *builder) leaveOutBackupCommand() {
	beginsHere := !b.journal.Formed() || len(b.journal.GivenUp) == 0 && b.journal.Restoration.Phase == facts.Refounded
	if beginsHere && b.Cluster.Backup.After != "" {
		b.Cluster.Backup.After = ""
		b.note("backup.after is left out, in case this is a drill. If it is none, run etcdwiz apply afterwards.")
	}
}

// absentFounders names the new cluster's members that were lost after the job had begun.
func (f *refounding) absentFounders() []string {
	var absent []string
	for _, listed := range f.listed() {
		if !slices.Contains(names(f.founders), listed.Name) {
			absent = append(absent, listed.Name)
		}
	}
	return absent
}

func (b *builder) resumeOrBeginRestore() (*refounding, error) {
	founders := b.seatsWithCertificates()
	begun := b.unfinishedRefounding(jobs.Restore)
	snap := b.Snapshot
	// All founders must have the same data, so none can be given another amended copy later.
	if begun != nil && begun.Amended && len(begun.withoutNewData()) > 0 {
		begun = nil
	}
	switch {
	case snap == nil && b.journal.Unfinished != jobs.Restore:
		return nil, facts.Refusal(checkname.Snapshot, "", "No snapshot is named, and no restore is unfinished.",
			facts.Say("Run etcdwiz restore FILE. etcdwiz backup fetch brings a scheduled backup here."))
	case snap == nil && (begun == nil || len(begun.withoutNewData()) > 0):
		return nil, facts.Refusal(checkname.Snapshot, "", "The hosts do not all hold restored data that is up to date, so the snapshot is needed.", b.withoutSnapshot())
	case snap == nil || begun != nil && begun.From == snap.SHA256:
		b.note("This goes on with the restore that was begun.")
		return begun, nil
	}
	if len(founders) == 0 {
		// The plan then issues certificates, and is refused for want of the CA's key, in the usual words.
		founders = b.Seats()
	}
	f := b.newRefounding(jobs.Restore, snap.SHA256, snap.Revision, founders)
	f.amendment = snapshotAmendment(b.World, f.takeOverBump())
	f.Amended, f.EndsLogins = f.amendment != nil, true
	f.Carried = b.Present.Digest()
	f.CarriesPatroni = b.Present != nil && len(b.Present.Patroni) > 0
	return f, nil
}

func (b *builder) amendSnapshot(f *refounding) {
	if f.amendment == nil {
		return
	}
	b.Notes = append(b.Notes, f.amendment.notesOnSnapshot(b.World)...)
	b.stepAlone("", "amend", "Settle "+f.amendment.subjects()+" in a copy of the snapshot", AmendSnapshot{Amendment: *f.amendment})
}

// seeToUnappliedUsers gives the users of a cluster on new hosts their certificates. Any other edit of them waits for apply.
func (b *builder) seeToUnappliedUsers(inFile facts.AppliedAuth) {
	known := b.LastKnownAuth()
	isAsInFile := known != nil && known.HasSameUsers(inFile)
	switch {
	case isAsInFile && known.On && b.canIssue():
		b.issueUserCertificates()
	case !isAsInFile && (known != nil || inFile.On) && !b.FileIsStale():
		b.note("The file has other users than were last applied. A restore does not apply them, so run etcdwiz apply afterwards.")
	}
}

// withoutSnapshot is the fix for an unfinished restore whose snapshot was not named.
func (b *builder) withoutSnapshot() facts.Fix {
	fix := facts.Say("Run etcdwiz restore FILE.")
	switch {
	case !b.journal.Formed():
		return fix
	case b.journal.Restoration.Phase == facts.Preparing && len(b.Hosts.Reached()) == len(b.Hosts):
		return fix.Then(facts.Say("If the snapshot is not at hand, etcdwiz apply gives the restore up.").RunningJob(jobs.Apply))
	case b.swappingData() && b.Present != nil:
		return fix.Then(facts.Say("If the snapshot is not at hand, make one of the live data with etcdwiz backup, and restore that."))
	}
	return fix.Then(facts.Say("If the snapshot is not at hand, etcdwiz recover goes back to the data from before.").RunningJob(jobs.Recover))
}

func (b *builder) confirmRestore(f *refounding) {
	if len(b.withPlacedData(f)) > 0 {
		b.confirm(fmt.Sprintf("The restore of %s goes on. Whatever clients have written to the restored cluster is kept.", b.Cluster.Name))
		return
	}
	if b.Record() == nil {
		b.confirm(fmt.Sprintf("The cluster %s is founded on these hosts, with the snapshot's keys and no others.", b.Cluster.Name))
		b.note("These hosts are new. If the cluster that the snapshot came from still runs elsewhere, it is left running: stop it before clients move.")
		b.confirmFormerHosts()
	} else {
		b.confirm(fmt.Sprintf("The cluster %s stops for a moment, and then holds the snapshot's keys in place of its own. Its present data stays on the hosts, set aside.", b.Cluster.Name))
	}
	for _, s := range b.Seats() {
		if !b.Owns(s.Host) && (s.Host.Process != nil || hasData(s)) {
			b.confirmOtherData(s)
		}
	}
}

func (b *builder) restoreBesideOldData(f *refounding) {
	for _, s := range f.withoutNewData() {
		summary := fmt.Sprintf("Restore %s (revision %d, %s) beside the live data", filepath.Base(b.Snapshot.Path), b.Snapshot.Revision, facts.Size(b.Snapshot.Size))
		b.step(s.Name, "restore", summary, MakeNewData{Restoration: f.Restoration})
	}
}

// checkSnapshotFits refuses a snapshot that a member could not run on.
func (b *builder) checkSnapshotFits(s facts.Seat) error {
	snap, v := b.Snapshot, render.Version(s.Member)
	if snap.Series.Minor > v.Minor {
		return facts.Refusal(checkname.Version, s.Address, fmt.Sprintf("The snapshot is from etcd %s, and the file gives %s etcd %s.", snap.Series.Series(), s.Name, v),
			facts.Say("Set etcd.version to "+snap.Series.Series()+" or later. Nothing was changed."))
	}
	if !snap.Series.IsZero() && snap.Series.Minor+1 < v.Minor {
		b.note("The snapshot is from etcd %s, more than one release before %s. Its keys carry over.", snap.Series.Series(), v.Series())
	}
	if quota := Settings(b.World, s).Quota(); snap.Size >= quota {
		return facts.Refusal(checkname.Snapshot, s.Address, fmt.Sprintf("The snapshot takes %s, and the quota is %s. The restored cluster would refuse every write.", facts.Size(snap.Size), facts.Size(quota)),
			facts.ByHand("Raise quota-backend-bytes under etcd.options in the file. Nothing was changed."))
	}
	return checkRoom(s, snap.Size, nil)
}
