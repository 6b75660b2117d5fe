package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// SaveLiveData saves the data that a restore is about to replace, in the state folder.
type SaveLiveData struct {
	harmless
	// Without is the job to run if that cannot be done.
	Without jobs.Job
}

// protectLiveData says what a restore would replace, and saves that first, if the old cluster still serves.
func (b *builder) protectLiveData(f *refounding) {
	if f.Phase == facts.Refounded || len(b.Serving()) == 0 {
		return
	}
	if b.Snapshot != nil && b.Snapshot.Comparison != nil {
		b.noteFigures(*b.Snapshot.Comparison)
		b.warnOfOtherCluster(*b.Snapshot.Comparison)
	}
	const stillKept = "It is only set aside on the hosts."
	isAllowed := slices.ContainsFunc(b.Serving(), func(h *facts.Host) bool { return !h.Etcd.Denied })
	switch {
	case b.job.SkipBackup:
		b.note("The live data is not saved on this machine, as you ask. %s", stillKept)
	case !isAllowed:
		b.note("The live data is not saved on this machine, because etcd's own authentication refuses this login. %s", stillKept)
	default:
		without := b.job
		without.SkipBackup = true
		b.stepAlone("", "snapshot", "Save a snapshot of the live data in "+b.Laptop.Folder, SaveLiveData{Without: without})
	}
}

func (b *builder) noteFigures(c facts.Comparison) {
	b.note("The snapshot: revision %d, %s, in a file that is %s.", b.Snapshot.Revision, facts.Count(int(b.Snapshot.Contents.Keys), "key"), howOld(c.Age))
	if c.Live == nil {
		b.note("The live cluster: its keys could not be counted.")
		return
	}
	b.note("The live cluster: revision %d, %s.", c.Live.Revision, facts.Count(int(c.Live.Keys), "key"))
}

func howOld(age time.Duration) string {
	if age < -time.Minute {
		return "dated in the future"
	}
	if age < time.Minute {
		return "less than a minute old"
	}
	var start time.Time
	return humanize.RelTime(start, start.Add(age), "old", "")
}

func (b *builder) warnOfOtherCluster(c facts.Comparison) {
	contents := b.Snapshot.Contents
	if len(contents.Members) == 0 || c.Ancestor || contents.SharesMember(b.KnownMembers()) {
		return
	}
	var members []string
	for _, m := range contents.Members {
		members = append(members, nameOrID(m)+" at "+strings.Join(m.PeerURLs, ","))
	}
	slices.Sort(members)
	const warning = "The snapshot seems to come from another cluster."
	b.note("Warning: %s", facts.Printable(fmt.Sprintf("%s It lists %s, and %s has no trace of them.", warning, facts.Join(members), b.Cluster.Name)))
	b.confirm(warning)
}
