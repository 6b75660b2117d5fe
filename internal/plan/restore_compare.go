package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// SaveLiveData saves the data that a restore is about to replace, in the state folder.
type SaveLiveData struct {
	noDisruption
	// Recipients are the public keys that it is encrypted to, if any.
	Recipients []string
	// Without is the job to run if that cannot be done.
	Without jobs.Job
}

// protectLiveData says what a restore would replace, and saves that first, if the old cluster still serves.
func (j *restoreJob) protectLiveData(f *refounding) {
	if f.Phase == facts.Refounded || len(j.world.ServingMembers()) == 0 {
		return
	}
	if j.world.Snapshot != nil && j.world.Snapshot.Comparison != nil {
		j.noteFigures(*j.world.Snapshot.Comparison)
		j.warnOfOtherCluster(*j.world.Snapshot.Comparison)
	}
	const stillKept = "It is only set aside on the hosts."
	isAllowed := slices.ContainsFunc(j.world.ServingMembers(), func(h *facts.Host) bool { return !h.Etcd.Denied })
	switch {
	case j.options.SkipBackup:
		j.plan.note("The live data is not saved on this machine, as you ask. %s", stillKept)
	case !isAllowed:
		j.plan.note("The live data is not saved on this machine, because etcd's own authentication refuses this login. %s", stillKept)
	default:
		without := *j.options
		without.SkipBackup = true
		j.plan.stepAlone("", "snapshot", "Save a snapshot of the live data in "+j.world.Laptop.Folder, SaveLiveData{Recipients: j.options.Recipients, Without: &without})
	}
}

func (j *restoreJob) noteFigures(c facts.Comparison) {
	j.plan.note("The snapshot: revision %d, %s, in a file that is %s.", j.world.Snapshot.Revision, facts.Count(int(j.world.Snapshot.Contents.Keys), "key"), howOld(c.Age))
	if c.Live == nil {
		j.plan.note("The live cluster: its keys could not be counted.")
		return
	}
	j.plan.note("The live cluster: revision %d, %s.", c.Live.Revision, facts.Count(int(c.Live.Keys), "key"))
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

func (j *restoreJob) warnOfOtherCluster(c facts.Comparison) {
	contents := j.world.Snapshot.Contents
	if len(contents.Members) == 0 || c.Ancestor || contents.SharesMember(j.world.KnownMembers()) {
		return
	}
	members := lists.Map(contents.Members, func(m facts.Member) string { return nameOrID(m) + " at " + strings.Join(m.PeerURLs, ",") })
	slices.Sort(members)
	const warning = "The snapshot seems to come from another cluster."
	j.plan.note("Warning: %s", facts.Printable(fmt.Sprintf("%s It lists %s, and %s has no trace of them.", warning, facts.Join(members), j.world.Cluster.Name)))
	j.plan.confirm(warning)
}
