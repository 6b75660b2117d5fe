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
		Token: render.Token(b.Cluster, b.Nonce), From: from, Founders: initialCluster(b.entriesOf(founders)), Phase: facts.Preparing,
	}}
	if slices.ContainsFunc(founders, func(s facts.Seat) bool { return !render.Version(s.Member).Has(settings.RevisionBump) }) {
		b.note("etcd %s cannot bump the revision, so watchers may miss that it has gone back. Restart the clients afterwards: kube-apiserver, and the controllers too.", render.Version(founders[0].Member))
		return f
	}
	// The old revision is counted in whole leaps, so that the plan holds still while clients write.
	reached := b.journal.Revision
	for _, h := range b.AllHosts() {
		reached = max(reached, h.Etcd.Revision)
	}
	f.Bump = (max(0, reached-revision)/revisionLeap + 2) * revisionLeap
	b.note("The revision leaps past the old cluster's and is marked compacted, so watchers start again instead of going stale.")
	return f
}

// unfinishedRefounding returns the job that was begun, or nil if it cannot go on as it was.
func (b *builder) unfinishedRefounding(job jobs.Kind) *refounding {
	f := &refounding{Restoration: b.journal.Restoration, job: job, resumed: true}
	listed := settings.List{{Name: "initial-cluster", Value: f.Founders}}.InitialCluster()
	for _, s := range b.Seats() {
		if _, founder := listed.Find(s.Name); founder && (f.Phase == facts.Preparing || f.has(s, facts.Prepared) || f.has(s, facts.Placed) && s.Store().HasData()) {
			f.founders = append(f.founders, s)
		}
	}
	if b.journal.Unfinished != job || len(f.founders) == 0 || initialCluster(b.entriesOf(f.founders)) != f.Founders {
		return nil
	}
	return f
}

func (f *refounding) has(s facts.Seat, p facts.Progress) bool {
	return s.Host.Files[render.Paths(s.Member).Restored].Text == f.Marker(p)
}

// unstaged returns the founders that have yet to get the new data.
func (f *refounding) unstaged() []facts.Seat {
	return slices.DeleteFunc(slices.Clone(f.founders), func(s facts.Seat) bool { return f.has(s, facts.Prepared) || f.has(s, facts.Placed) })
}

func (b *builder) entriesOf(seats []facts.Seat) []facts.Member {
	var entries []facts.Member
	for _, s := range seats {
		entries = append(entries, facts.Member{Name: s.Name, PeerURLs: []string{render.PeerURL(b.Cluster, s.Member)}, ClientURLs: []string{render.ClientURL(b.Cluster, s.Member)}})
	}
	return entries
}

// equipped returns the seats that have their certificates, or can be given them from this laptop.
func (b *builder) equipped() []facts.Seat {
	// A rotation may be resting, during which both CAs count.
	_, _ = b.beginRotation(&roster{voters: b.Seats()})
	if b.signs() {
		return b.Seats()
	}
	return slices.DeleteFunc(b.Seats(), func(s facts.Seat) bool {
		w := b.compare(s, Settings(b.World, s)).write
		return len(w.Leaves) > 0 || w.Trust != nil && !b.hasCA()
	})
}

func (b *builder) signs() bool { return b.journal.CA == "" || b.hasCA() && b.Laptop.CanSign }

// fence has the operator answer for each old member that cannot be stopped, and returns their names.
func (b *builder) fence() (fenced []string) {
	old := b.entries()
	vouch := func(name, where string) {
		fenced = append(fenced, name)
		b.Confirmations = append(b.Confirmations, Confirmation{Flag: "fenced", Word: name, Text: fmt.Sprintf(
			"%s, at %s, cannot be reached. It must be switched off: old members that come back can serve the old data as a second cluster.", name, where)})
	}
	seats := slices.Clone(b.Departed)
	for _, m := range b.Cluster.Members() {
		seats = append(seats, facts.Seat{Member: m, Host: b.Hosts.Node(m.Name)})
	}
	for _, s := range seats {
		entry, listed := s.Entry(old)
		old = slices.DeleteFunc(old, func(m facts.Member) bool { return listed && m.ID == entry.ID && m.Name == entry.Name })
		// Without a member list or a record, any host may hold a member.
		if s.Host.Failure != nil && (listed || b.entries() == nil) {
			vouch(s.Called(), s.Address)
		}
	}
	for _, m := range old {
		if m.Started() {
			vouch(m.Name, facts.Join(m.PeerURLs))
		}
	}
	return fenced
}

// refound plans what is left of the job. stage adds the steps that make the new data.
func (b *builder) refound(f *refounding, stage func()) {
	begin := Begin{Job: f.job, Restoration: f.Restoration}
	for _, m := range b.Cluster.Members() {
		if _, listed := (facts.Seat{Member: m, Host: b.Hosts.Node(m.Name)}).Entry(b.entries()); !listed && b.entries() != nil {
			begin.Joining = append(begin.Joining, m.Name)
		}
	}
	var fenced []string
	if f.Phase != facts.Refounded {
		fenced = b.fence()
	}
	if b.signs() {
		b.credentials()
	}
	if !f.resumed {
		b.alone("", "begin", fmt.Sprintf("Note on the hosts that a %s is under way", f.job.Noun()), begin)
	}
	if f.Phase == facts.Preparing {
		for _, s := range f.founders {
			b.equip(f, s)
		}
		stage()
		begin.Restoration.Phase = facts.Committed
		b.alone("", "commit", "Note on the hosts that the new data is ready, and is to replace the old", begin)
	}
	if f.Phase != facts.Refounded {
		b.stopOld(f)
		for _, s := range b.Departed {
			if s.Host.Failure == nil && b.Owns(s.Host) {
				b.dismantle(s)
			}
		}
	}
	var changes []*change
	for _, s := range f.founders {
		if !f.has(s, facts.Placed) {
			b.step(s.Name, "swap data", "Set the old data aside, and put the new in its place", SwapData{Restoration: f.Restoration, Dirs: s.DataDirs()})
			s.Host.Stores[s.DataDir], s.Host.Service.Enabled = facts.Store{WALDir: render.WALDir(s.Member)}, true
		}
		if !s.Host.Etcd.Serving {
			changes = append(changes, b.compare(s, Settings(b.World, s)))
		}
	}
	b.startTogether(changes)
	if f.Phase != facts.Refounded {
		b.alone("", "new cluster", "Note the new cluster's ID on the hosts", NoteNewCluster{Founders: names(f.founders), Fenced: fenced})
	}
}

// equip gives a founder all but its data. It may not start without that.
func (b *builder) equip(f *refounding, s facts.Seat) {
	wanted := Settings(b.World, s)
	if !s.Store().HasData() {
		wanted = render.Settings(b.Cluster, s.Member, render.Joining(f.Founders))
	}
	s.Host.Service.Enabled = true
	c := b.compare(s, wanted)
	c.write.FirstStart, c.write.Copies = false, nil
	b.stock(c)
	b.writeFiles(c)
}

// stopOld stops and disables whatever runs, or could run, on the old data.
func (b *builder) stopOld(f *refounding) {
	b.then()
	for _, s := range b.AllSeats() {
		if h := s.Host; !f.has(s, facts.Placed) && (h.Process != nil || h.Service.Enabled) && (b.Owns(h) || b.Hosts.Node(s.Name) != nil) {
			b.step(s.Name, "stop", "Stop etcd and disable it", Stop{})
			h.Process, h.Etcd, h.Service.Enabled = nil, facts.Answer{}, false
		}
	}
	b.then()
}

// conclude ends the job with these members, and says what is left for apply.
func (b *builder) conclude(members []facts.Seat) {
	var without []string
	for _, h := range b.Hosts {
		switch {
		case slices.Contains(names(members), h.Node):
			continue
		case h.Failure != nil:
			b.note("%s cannot be reached, and is left out. Once it can be, or the file has another host for it, run etcdwiz apply.", h.Node)
		default:
			b.note("%s is left out: it needs certificates, and the CA's key is not here. Whoever has the key runs etcdwiz apply.", h.Node)
		}
		without = append(without, h.Node)
	}
	b.schedule(members)
	b.finish(Finish{Without: without})
	b.Outcome += " It has " + facts.Count(len(members), "member") + "."
	if len(without) > 0 {
		b.Outcome += " " + facts.Join(without) + " can join with etcdwiz apply."
	}
}

// room refuses a host that cannot hold so many copies of a database beside its old data.
func room(s facts.Seat, size int64, copies int64) error {
	// A log takes 64 MB from its start, and etcd keeps a second file ready.
	need := copies * (size + 128<<20)
	if free := s.Store().Free; free < need {
		return facts.Refusal(checkname.DiskSpace, s.Address, fmt.Sprintf("%s on %s has %s free, and the new data needs %s beside the old.", s.DataDir, s.Address, facts.Size(free), facts.Size(need)),
			facts.Say("Free some space there; set-aside folders of earlier runs may be among what takes it. Nothing was changed."))
	}
	return nil
}

// settleRefounding lets apply take over from a restore or a recovery, unless that is in mid-swap.
func (b *builder) settleRefounding() {
	job := b.journal.Unfinished
	b.note("%s", job.Reminder())
	if b.journal.Restoration.Phase == facts.Preparing {
		b.confirm(fmt.Sprintf("A %s is unfinished, and has not replaced any data yet. This plan gives it up.", job.Noun()))
		for _, s := range b.Seats() {
			b.step(s.Name, "clean up", fmt.Sprintf("Delete what the %s had staged", job.Noun()), DiscardNewData{})
		}
	}
	if b.journal.Unfinished = ""; !b.journal.Formed() {
		b.journal.Unfinished = jobs.Bootstrap
	}
	begin := Begin{Job: b.journal.Unfinished}
	for _, n := range b.Record().Nodes {
		if n.Joining {
			begin.Joining = append(begin.Joining, n.Name)
		}
	}
	b.alone("", "take over", fmt.Sprintf("Note on the hosts that the %s is over", job.Noun()), begin)
}
