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
// The journal gets the new ID before the new cluster starts. So whatever goes wrong after a client
// could write to it, every command already takes it for the cluster.

// refounding is one such job.
type refounding struct {
	facts.Restoration
	job jobs.Kind
	// founders are those that can still play their part.
	founders []facts.Seat
	resumed  bool
	// amendment is nil if the new data needs none, or has it already.
	amendment *Amendment
}

// listed is the new cluster's first member list.
func (f *refounding) listed() settings.List {
	return settings.List{{Name: "initial-cluster", Value: f.Founders}}.InitialCluster()
}

// revisionLeap is more than a busy cluster writes in a week, so no watcher can have seen the new revisions.
const revisionLeap = 1_000_000_000

// newRefounding starts afresh from a database of the given revision.
func (b *builder) newRefounding(job jobs.Kind, from string, revision int64, founders []facts.Seat) *refounding {
	f := &refounding{job: job, founders: founders, Restoration: facts.Restoration{
		Token: render.Token(b.Cluster, b.Nonce), From: from, Founders: initialCluster(b.asMembers(founders)), Phase: facts.Preparing,
	}}
	reached := b.journal.Revision
	for _, h := range b.AllHosts() {
		reached = max(reached, h.Etcd.Revision)
	}
	// The bump is counted in whole leaps, so that the plan stays the same while clients write.
	f.Bump = (max(0, reached-revision)/revisionLeap + 2) * revisionLeap
	b.note("The revision leaps past the old cluster's and is marked compacted, so watchers start again instead of going stale.")
	return f
}

// takeOverBump returns the bump if a founder's own tool cannot make it. It is then left to the amendment.
func (f *refounding) takeOverBump() int64 {
	cannotBump := func(s facts.Seat) bool { return !render.Version(s.Member).Has(settings.RevisionBump) }
	if !slices.ContainsFunc(f.founders, cannotBump) {
		return 0
	}
	f.BumpedByAmendment = true
	return f.Bump
}

// unfinishedRefounding returns the job that was begun, or nil if it must begin again.
func (b *builder) unfinishedRefounding(job jobs.Kind) *refounding {
	if b.journal.Unfinished != job {
		return nil
	}
	f := &refounding{Restoration: b.journal.Restoration, job: job, resumed: true}
	for _, s := range b.Seats() {
		isFounder := f.listed().Get(s.Name) == render.PeerURL(b.Cluster, s.Member)
		hasNewData := f.reached(s, facts.Prepared) || b.hasPlacedData(f, s)
		isLost := slices.Contains(b.job.Nodes, s.Name)
		if isFounder && !isLost && (hasNewData || f.Phase == facts.Preparing) {
			f.founders = append(f.founders, s)
		}
	}
	// Data that is in place may have taken writes, so it is never passed over.
	anyPlaced := len(b.withPlacedData(f)) > 0
	allThere := len(f.founders) == len(f.listed())
	if !anyPlaced && f.carriesThePast(b.Present) {
		return nil
	}
	if allThere || anyPlaced || f.Phase != facts.Preparing && f.foundersAreQuorum() {
		return f
	}
	return nil
}

// carriesThePast reports whether the old cluster may have changed what the new data has carried over from it.
func (f *refounding) carriesThePast(present *facts.Present) bool {
	if present != nil {
		return f.Phase != facts.Refounded && present.Digest() != f.Carried
	}
	// Once the job is committed, it is the job itself that has stopped the old cluster.
	return f.CarriesPatroni && f.Phase == facts.Preparing
}

func (b *builder) withPlacedData(f *refounding) []facts.Seat {
	return where(f.founders, func(s facts.Seat) bool { return b.hasPlacedData(f, s) })
}

func (f *refounding) foundersAreQuorum() bool {
	return len(f.founders) >= facts.Quorum(len(f.listed()))
}

// hasPlacedData reports whether the host has the new cluster's data in its data folder.
func (b *builder) hasPlacedData(f *refounding, s facts.Seat) bool {
	id := s.Store().ClusterID
	if f.Phase == facts.Refounded {
		return id == b.journal.ClusterID
	}
	return f.reached(s, facts.Placed) && id != 0 && id != b.journal.ClusterID
}

// swappingData reports whether the hosts may hold a mix of old data and new.
func (b *builder) swappingData() bool { return b.journal.Restoration.Phase == facts.Committed }

// reached reports whether the job stands at exactly that point on a host.
func (f *refounding) reached(s facts.Seat, p facts.Progress) bool {
	return s.Host.Files[render.Paths(s.Member).Restored].Text == f.Marker(p)
}

// withoutNewData returns the founders that have yet to get the new data.
func (f *refounding) withoutNewData() []facts.Seat {
	if f.Phase != facts.Preparing {
		return nil
	}
	return where(f.founders, func(s facts.Seat) bool { return !f.reached(s, facts.Prepared) })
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

// refound plans what is left of the job, up to the start of the new cluster. makeNewData adds the steps
// that make the founders' new data.
func (b *builder) refound(f *refounding, makeNewData func()) {
	begin := Begin{Job: f.job, Restoration: f.Restoration, Joining: b.nodesNotMembers()}
	b.Dispensable = b.nodesOtherThan(f.founders)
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
	b.openFirewalls(f.founders, nil)
	if f.Phase == facts.Preparing {
		b.prepareFounders(f)
		makeNewData()
	}
	if b.Present != nil && f.Phase != facts.Refounded && len(b.withPlacedData(f)) == 0 {
		b.stepAlone("", "check live", "Confirm that the live users and Patroni's keys have not changed meanwhile", CheckPresent{Restoration: f.Restoration})
	}
	if f.Phase == facts.Preparing {
		begin.Restoration.Phase = facts.Committed
		b.stepAlone("", "commit", "Note on the hosts that the new data is ready, and is to replace the old", begin)
	}
	b.stopOldMembers(f)
	if f.Phase != facts.Refounded {
		b.uninstallDeparted()
	}
	b.swapData(f)
	if f.Phase != facts.Refounded {
		joining := where(names(b.fileSeats()), func(name string) bool { return f.listed().Get(name) == "" })
		b.stepAlone("", "new cluster", "Note the new cluster's ID on the hosts", NoteNewCluster{Founders: names(f.founders), Joining: joining, Fenced: fenced})
	}
}

// nodesOtherThan names the file's nodes and the departed ones, apart from these.
func (b *builder) nodesOtherThan(seats []facts.Seat) []string {
	return where(names(b.AllSeats()), func(name string) bool { return !slices.Contains(names(seats), name) })
}

// nodesNotMembers names the file's nodes that are known not to be members.
func (b *builder) nodesNotMembers() []string {
	members := b.KnownMembers()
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
	unmatched := memberPool(b.KnownMembers())
	// Without a member list, a record that is up to date is the only proof that a host holds no member.
	recordMayLack := unmatched == nil || b.RecordIsBehind() || b.journal.Restoration.Phase == facts.Refounded
	anyMayBeMember := b.Members() == nil && recordMayLack
	for _, s := range slices.Concat(b.Departed, b.fileSeats()) {
		_, listed := unmatched.take(s)
		if s.Host.Failure != nil && (listed || anyMayBeMember) {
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
		if f.EndsLogins {
			c.leaveTokenKey()
		}
		b.prepareHost(c)
		b.writeFiles(c)
	}
}

// stopOldMembers stops and disables whatever runs, or could run, on the old data.
func (b *builder) stopOldMembers(f *refounding) {
	stop := Stop{Together: len(b.Serving()) > 0 && f.Phase != facts.Refounded}
	b.nextStage()
	for _, s := range b.AllSeats() {
		couldRun := s.Host.Process != nil || s.Host.Service.Enabled
		isOurs := b.Owns(s.Host) || b.Hosts.Node(s.Name) != nil
		isOld := isOurs && !b.hasPlacedData(f, s)
		if f.Phase == facts.Refounded {
			// Other hosts may be joining the new cluster by now.
			isOld = b.HasGivenUpData(s.Host)
		}
		if couldRun && isOld {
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
	if f.EndsLogins && f.Phase != facts.Refounded {
		b.replaceTokenKey(f.founders, b.withPlacedData(f))
	}
	for _, s := range f.founders {
		if !b.hasPlacedData(f, s) {
			b.step(s.Name, "swap data", "Set the old data aside, and put the new in its place", SwapData{Restoration: f.Restoration, Dirs: s.DataDirs()})
			s.Host.Stores[s.DataDir] = facts.Store{WALDir: render.WALDir(s.Member)}
		}
	}
}

// startMembers starts those of the new cluster's members that do not serve.
func (b *builder) startMembers(seats []facts.Seat) {
	var changes []*change
	for _, s := range seats {
		if !serves(s) {
			changes = append(changes, b.compare(s, Settings(b.World, s)))
		}
	}
	b.startTogether(changes)
}

// concludeRefounding ends the job with these members in service, and says what is left to do.
// absent names the others on the member list.
func (b *builder) concludeRefounding(members []facts.Seat, absent []string) {
	var leftOut []string
	for _, h := range b.Hosts {
		if !slices.Contains(names(members), h.Node) && !slices.Contains(absent, h.Node) {
			b.noteLeftOut(h, absent)
			leftOut = append(leftOut, h.Node)
		}
	}
	if !b.KeepsSettings {
		b.closeFirewalls(members)
		b.scheduleBackups(members)
	}
	b.verify(Finish{Without: leftOut, Absent: absent})
	b.Outcome += " It has " + facts.Count(len(members)+len(absent), "member") + "."
	if len(absent) > 0 {
		b.Outcome += " It serves without " + facts.Join(absent) + "; etcdwiz doctor says how to mend that."
	}
	if len(leftOut) > 0 {
		b.Outcome += " " + facts.Join(leftOut) + " can join with etcdwiz apply."
	}
}

func (b *builder) noteLeftOut(h *facts.Host, absent []string) {
	hasCertificates := slices.Contains(names(b.seatsWithCertificates()), h.Node)
	switch {
	case h.Failure != nil:
		b.note("%s cannot be reached, and is left out. Once it can be, or the file has another host for it, run etcdwiz apply.", h.Node)
	case slices.Contains(b.Unfit, h.Node):
		b.note("%s is left out, because its host has a fault. Mend that, and run etcdwiz apply.", h.Node)
	case !hasCertificates:
		b.note("%s is left out: it needs certificates, and the CA's key is not here. Whoever has the key runs etcdwiz apply.", h.Node)
	case len(absent) > 0:
		b.note("%s is left out, because no member is added while another is missing.", h.Node)
	default:
		b.note("%s is left out, because it had no part in the job when that began. Run etcdwiz apply afterwards.", h.Node)
	}
}

// checkRoom refuses a host that cannot hold the new data, and the copy that it is made from, beside its old data.
// otherWay is added to the fix.
func checkRoom(s facts.Seat, databaseSize int64, otherWay facts.Fix) error {
	// A log takes 64 MB from its start, and etcd keeps a second file ready.
	need := 2 * (databaseSize + 128<<20)
	free := s.Store().Free
	if free >= need {
		return nil
	}
	return facts.Refusal(checkname.DiskSpace, s.Address,
		fmt.Sprintf("%s on %s has %s free, and the new data needs %s beside the old.", s.DataDir, s.Address, facts.Size(free), facts.Size(need)),
		facts.Say("Free some space there; set-aside folders of earlier runs may be among what takes it. Nothing was changed.").Then(otherWay))
}
