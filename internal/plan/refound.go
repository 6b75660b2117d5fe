package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// A restore and a recovery both found the cluster anew, under a new ID, so that no old member can
// mix with it. The new data is made beside the old, and takes its place only when every founder has it.

// refounding is one such job.
type refounding struct {
	facts.Restoration
	job      jobs.Kind
	founders []facts.Seat
	resumed  bool
}

// revisionLeap is more than a busy cluster writes in a week, so no watcher can have seen the new revisions.
const revisionLeap = 1_000_000_000

// newRefounding starts afresh from a database of the given revision.
func (b *builder) newRefounding(job jobs.Kind, from string, revision int64, founders []facts.Seat) *refounding {
	f := &refounding{job: job, founders: founders, Restoration: facts.Restoration{
		Token: render.Token(b.Cluster, b.Nonce), From: from, Founders: initialCluster(b.asMembers(founders)), Phase: facts.Preparing,
	}}
	cannotBump := func(s facts.Seat) bool { return !render.Version(s.Member).Has(settings.RevisionBump) }
	if slices.ContainsFunc(founders, cannotBump) {
		b.note("etcd %s cannot bump the revision, so watchers may miss that it has gone back. Restart the clients afterwards: kube-apiserver, and the controllers too.", render.Version(founders[0].Member))
		return f
	}
	reached := b.journal.Revision
	for _, h := range b.AllHosts() {
		reached = max(reached, h.Etcd.Revision)
	}
	// The bump is counted in whole leaps, so that the plan stays the same while clients write.
	f.Bump = (max(0, reached-revision)/revisionLeap + 2) * revisionLeap
	b.note("The revision leaps past the old cluster's and is marked compacted, so watchers start again instead of going stale.")
	return f
}

// unfinishedRefounding returns the job that was begun, or nil if it cannot go on as it was.
func (b *builder) unfinishedRefounding(job jobs.Kind) *refounding {
	if b.journal.Unfinished != job {
		return nil
	}
	f := &refounding{Restoration: b.journal.Restoration, job: job, resumed: true}
	listed := settings.List{{Name: "initial-cluster", Value: f.Founders}}.InitialCluster()
	for _, s := range b.Seats() {
		_, isFounder := listed.Find(s.Name)
		hasNewData := f.reached(s, facts.Prepared) || f.reached(s, facts.Placed) && s.Store().HasData()
		if isFounder && (hasNewData || f.Phase == facts.Preparing) {
			f.founders = append(f.founders, s)
		}
	}
	if len(f.founders) == 0 || initialCluster(b.asMembers(f.founders)) != f.Founders {
		return nil
	}
	return f
}

// swappingData reports whether the hosts may hold a mix of old data and new.
func (b *builder) swappingData() bool { return b.journal.Restoration.Phase == facts.Committed }

// reached reports whether the job stands at exactly that point on a host.
func (f *refounding) reached(s facts.Seat, p facts.Progress) bool {
	return s.Host.Files[render.Paths(s.Member).Restored].Text == f.Marker(p)
}

// withoutNewData returns the founders that have yet to get the new data.
func (f *refounding) withoutNewData() []facts.Seat {
	return where(f.founders, func(s facts.Seat) bool { return !f.reached(s, facts.Prepared) && !f.reached(s, facts.Placed) })
}

// asMembers is the member list of a cluster that consists of these nodes.
func (b *builder) asMembers(seats []facts.Seat) []facts.Member {
	var members []facts.Member
	for _, s := range seats {
		members = append(members, facts.Member{
			Name: s.Name, PeerURLs: []string{render.PeerURL(b.Cluster, s.Member)}, ClientURLs: []string{render.ClientURL(b.Cluster, s.Member)},
		})
	}
	return members
}

// seatsWithCertificates returns the seats that have their certificates, or can be given them from this laptop.
func (b *builder) seatsWithCertificates() []facts.Seat {
	// A rotation may be resting, during which both CAs count.
	_, _ = b.beginRotation(&roster{voters: b.Seats()})
	if b.canIssue() {
		return b.Seats()
	}
	return where(b.Seats(), func(s facts.Seat) bool { return !b.needsCAKey(b.compare(s, Settings(b.World, s)).write) })
}

// refound plans what is left of the job. makeNewData adds the steps that make the founders' new data.
func (b *builder) refound(f *refounding, makeNewData func()) {
	begin := Begin{Job: f.job, Restoration: f.Restoration, Joining: b.nodesNotMembers()}
	var fenced []string
	if f.Phase != facts.Refounded {
		fenced = b.confirmFenced()
	}
	if b.canIssue() {
		b.issueLaptopCredentials()
	}
	if !f.resumed {
		b.stepAlone("", "begin", fmt.Sprintf("Note on the hosts that a %s is under way", f.job.Noun()), begin)
	}
	if f.Phase == facts.Preparing {
		b.prepareFounders(f)
		makeNewData()
		begin.Restoration.Phase = facts.Committed
		b.stepAlone("", "commit", "Note on the hosts that the new data is ready, and is to replace the old", begin)
	}
	if f.Phase != facts.Refounded {
		b.stopOldMembers(f)
		b.uninstallDeparted()
	}
	b.swapData(f)
	b.startFounders(f)
	if f.Phase != facts.Refounded {
		b.stepAlone("", "new cluster", "Note the new cluster's ID on the hosts", NoteNewCluster{Founders: names(f.founders), Fenced: fenced})
	}
}

// nodesNotMembers names the file's nodes that are known not to be members.
func (b *builder) nodesNotMembers() []string {
	members := knownMembers(b.World)
	return names(where(b.fileSeats(), func(s facts.Seat) bool {
		_, listed := s.Entry(members)
		return members != nil && !listed
	}))
}

// confirmFenced has the operator answer for each old member that cannot be stopped, and returns their names.
func (b *builder) confirmFenced() (fenced []string) {
	ask := func(name, address string) {
		fenced = append(fenced, name)
		b.Confirmations = append(b.Confirmations, Confirmation{Flag: jobs.FencedFlag, Word: name, Text: fmt.Sprintf(
			"%s, at %s, cannot be reached. It must be switched off: old members that come back can serve the old data as a second cluster.", name, address)})
	}
	unmatched := memberPool(knownMembers(b.World))
	// Without a member list or a record, any host may hold a member.
	membersUnknown := unmatched == nil
	for _, s := range slices.Concat(b.Departed, b.fileSeats()) {
		_, listed := unmatched.take(s)
		if s.Host.Failure != nil && (listed || membersUnknown) {
			ask(s.Called(), s.Address)
		}
	}
	for _, m := range unmatched {
		if m.Started() {
			ask(m.Name, facts.Join(m.PeerURLs))
		}
	}
	return fenced
}

// prepareFounders gives each founder all but its data. It may not start without that.
func (b *builder) prepareFounders(f *refounding) {
	for _, s := range f.founders {
		wanted := Settings(b.World, s)
		if !s.Store().HasData() {
			wanted = render.Settings(b.Cluster, s.Member, render.Joining(f.Founders))
		}
		s.Host.Service.Enabled = true
		c := b.compare(s, wanted)
		c.write.FirstStart = false
		c.write.Copies = nil
		b.prepareHost(c)
		b.writeFiles(c)
	}
}

// stopOldMembers stops and disables whatever runs, or could run, on the old data.
func (b *builder) stopOldMembers(f *refounding) {
	stop := Stop{Together: len(b.Serving()) > 0}
	b.nextStage()
	for _, s := range b.AllSeats() {
		couldRun := s.Host.Process != nil || s.Host.Service.Enabled
		isOurs := b.Owns(s.Host) || b.Hosts.Node(s.Name) != nil
		if couldRun && isOurs && !f.reached(s, facts.Placed) {
			b.step(s.Name, "stop", "Stop etcd and disable it", stop)
			assumeStopped(s)
		}
	}
	b.nextStage()
}

func (b *builder) uninstallDeparted() {
	for _, s := range b.Departed {
		if s.Host.Failure == nil && b.Owns(s.Host) {
			b.uninstall(s)
		}
	}
}

func (b *builder) swapData(f *refounding) {
	for _, s := range f.founders {
		if !f.reached(s, facts.Placed) {
			b.step(s.Name, "swap data", "Set the old data aside, and put the new in its place", SwapData{Restoration: f.Restoration, Dirs: s.DataDirs()})
			s.Host.Stores[s.DataDir] = facts.Store{WALDir: render.WALDir(s.Member)}
			s.Host.Service.Enabled = true
		}
	}
}

func (b *builder) startFounders(f *refounding) {
	var changes []*change
	for _, s := range f.founders {
		if !serves(s) {
			changes = append(changes, b.compare(s, Settings(b.World, s)))
		}
	}
	b.startTogether(changes)
}

// concludeRefounding ends the job with these members, and says what is left for apply.
func (b *builder) concludeRefounding(members []facts.Seat) {
	var leftOut []string
	for _, h := range b.Hosts {
		switch {
		case slices.Contains(names(members), h.Node):
			continue
		case h.Failure != nil:
			b.note("%s cannot be reached, and is left out. Once it can be, or the file has another host for it, run etcdwiz apply.", h.Node)
		default:
			b.note("%s is left out: it needs certificates, and the CA's key is not here. Whoever has the key runs etcdwiz apply.", h.Node)
		}
		leftOut = append(leftOut, h.Node)
	}
	if !b.KeepsSettings {
		b.scheduleBackups(members)
	}
	b.verify(Finish{Without: leftOut})
	b.Outcome += " It has " + facts.Count(len(members), "member") + "."
	if len(leftOut) > 0 {
		b.Outcome += " " + facts.Join(leftOut) + " can join with etcdwiz apply."
	}
}

// checkRoom refuses a host that cannot hold the new data, and the copy that it is made from, beside its old data.
func checkRoom(s facts.Seat, databaseSize int64) error {
	// A log takes 64 MB from its start, and etcd keeps a second file ready.
	need := 2 * (databaseSize + 128<<20)
	free := s.Store().Free
	if free >= need {
		return nil
	}
	return facts.Refusal(checkname.DiskSpace, s.Address,
		fmt.Sprintf("%s on %s has %s free, and the new data needs %s beside the old.", s.DataDir, s.Address, facts.Size(free), facts.Size(need)),
		facts.Say("Free some space there; set-aside folders of earlier runs may be among what takes it. Nothing was changed."))
}

// takeOverFromRefounding lets apply end a restore or a recovery that is not swapping data.
func (b *builder) takeOverFromRefounding() {
	job := b.journal.Unfinished
	b.note("%s", job.Reminder())
	if b.journal.Restoration.Phase == facts.Preparing {
		b.confirm(fmt.Sprintf("A %s is unfinished, and has not replaced any data yet. This plan gives it up.", job.Noun()))
		for _, s := range b.Seats() {
			b.step(s.Name, "clean up", fmt.Sprintf("Delete what the %s had staged", job.Noun()), DiscardNewData{})
		}
	}
	b.journal.Unfinished = ""
	if !b.journal.Formed() {
		b.journal.Unfinished = jobs.Bootstrap
	}
	begin := Begin{Job: b.journal.Unfinished}
	for _, n := range b.Record().Nodes {
		if n.Joining {
			begin.Joining = append(begin.Joining, n.Name)
		}
	}
	b.stepAlone("", "take over", fmt.Sprintf("Note on the hosts that the %s is over", job.Noun()), begin)
}
