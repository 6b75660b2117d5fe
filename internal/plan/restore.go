package plan

import (
	"fmt"
	"path/filepath"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/render"
)

// restore founds the cluster anew from a snapshot, on the hosts that the file lists.
func (b *builder) restore() error {
	if !b.journal.Formed() {
		if err := b.needAll(); err != nil {
			return err
		}
	}
	if b.packages(b.Seats()) {
		return nil
	}
	snap, equipped := b.Snapshot, b.equipped()
	f := b.unfinishedRefounding(jobs.Restore)
	switch {
	case snap == nil && b.journal.Unfinished != jobs.Restore:
		return facts.Refusal(checkname.Snapshot, "", "No snapshot is named, and no restore is unfinished.", facts.Say("Run etcdwiz restore FILE. etcdwiz backup fetch brings a scheduled backup here."))
	case snap == nil && (f == nil || len(f.unstaged()) > 0):
		return facts.Refusal(checkname.Snapshot, "", "The hosts do not all hold the restored data yet, so the snapshot is needed.", facts.Say("Run etcdwiz restore FILE."))
	case snap == nil || f != nil && f.From == snap.SHA256:
		b.note("This goes on with the restore that was begun.")
	case len(b.Seats()) == 0:
		return b.needAll()
	case len(equipped) == 0:
		// The plan is refused for want of the CA, in the usual words.
		equipped = b.Seats()
		fallthrough
	default:
		f = b.newRefounding(jobs.Restore, snap.SHA256, snap.Revision, equipped)
	}
	for _, s := range f.unstaged() {
		if err := b.fits(s); err != nil {
			return err
		}
	}
	if b.Record() == nil {
		b.confirm(fmt.Sprintf("The cluster %s is founded on these hosts, with the snapshot's keys and no others.", b.Cluster.Name))
		b.note("These hosts are new. If the cluster that the snapshot came from still runs elsewhere, it is left running: stop it before clients move.")
	} else {
		b.confirm(fmt.Sprintf("The cluster %s stops for a moment, and then holds the snapshot's keys and no others. Its present data stays on the hosts, set aside.", b.Cluster.Name))
	}
	for _, s := range b.Seats() {
		if !b.Owns(s.Host) && (s.Host.Process != nil || s.Store().HasData()) {
			b.confirmOtherData(s)
		}
	}
	b.Outcome = "The cluster " + b.Cluster.Name + " is restored."
	b.refound(f, func() {
		for _, s := range f.unstaged() {
			summary := fmt.Sprintf("Restore %s (revision %d, %s) beside the live data", filepath.Base(snap.Path), snap.Revision, facts.Size(snap.Size))
			b.step(s.Name, "restore", summary, MakeNewData{Restoration: f.Restoration})
		}
	})
	b.conclude(f.founders)
	return nil
}

// fits refuses a snapshot that a member could not run on.
func (b *builder) fits(s facts.Seat) error {
	snap, v := b.Snapshot, render.Version(s.Member)
	if snap.Series.Minor > v.Minor {
		return facts.Refusal(checkname.Version, s.Address, fmt.Sprintf("The snapshot is from etcd %s, and the file gives %s etcd %s.", snap.Series.Series(), s.Name, v),
			facts.Say("Set etcd.version to "+snap.Series.Series()+" or later. Nothing was changed."))
	}
	if !snap.Series.IsZero() && snap.Series.Minor+1 < v.Minor {
		b.note("The snapshot is from etcd %s, more than one release before %s. Its keys carry over; check its users and roles afterwards.", snap.Series.Series(), v.Series())
	}
	if quota := Settings(b.World, s).Quota(); snap.Size >= quota {
		b.note("The snapshot is larger than the quota of %s, so the first write raises the alarm NOSPACE. Raise quota-backend-bytes, or run etcdwiz defrag afterwards.", facts.Size(quota))
	}
	return room(s, snap.Size, 2)
}
