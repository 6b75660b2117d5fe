package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// recover founds the cluster anew from its freshest survivor, and has the other hosts join.
func (b *builder) recover() error {
	if b.Laptop.Begun == jobs.Recover && b.journal.Unfinished == "" && len(b.Serving()) > 0 {
		b.Outcome = "Nothing to do: the recovery has ended, and the cluster serves."
		return nil
	}
	equipped := b.equipped()
	f := b.unfinishedRefounding(jobs.Recover)
	// Until the data is to be replaced, members that have come back meanwhile still count.
	if f == nil || f.Phase == facts.Preparing {
		best, err := b.survivor()
		if err != nil {
			return err
		}
		if f == nil || slices.Contains(b.job.Nodes, f.From) || best.Host.Position.Commit > f.founders[0].Host.Position.Commit {
			if err := room(best, best.Store().DBSize+256<<20, 2); err != nil {
				return err
			}
			f = b.newRefounding(jobs.Recover, best.Name, best.Host.Etcd.Revision, []facts.Seat{best})
		}
	}
	if f.resumed {
		b.note("This goes on with the recovery from %s that was begun.", f.From)
	}
	if b.packages(b.Seats()) {
		return nil
	}
	b.confirm(fmt.Sprintf("The cluster %s is rebuilt from %s alone. Writes that never reached it are lost. All old data stays on the hosts, set aside.", b.Cluster.Name, f.From))
	b.Outcome = fmt.Sprintf("The cluster %s is recovered from %s.", b.Cluster.Name, f.From)
	// That confirmation covers the other members' data, which is about to be another cluster's.
	b.superseded = true
	r := &roster{live: true, voters: f.founders, entries: b.entriesOf(f.founders), replaced: facts.Replaced{}}
	if f.Phase == facts.Refounded && len(b.Serving()) == 0 {
		return b.restartRefounded()
	} else if f.Phase == facts.Refounded {
		r.entries = b.Members()
	}
	b.refound(f, func() {
		b.stopOld(f)
		for _, s := range f.unstaged() {
			b.step(s.Name, "salvage", "Make a new cluster's data from a copy of its own", MakeNewData{Restoration: f.Restoration, Salvage: true})
		}
	})
	for _, s := range equipped {
		if entry, listed := s.Entry(r.entries); s.Name != f.From {
			if err := b.place(r, s, entry, listed); err != nil {
				return err
			}
		}
	}
	if err := b.mend(r); err != nil {
		return err
	}
	b.join(r, func(facts.Seat) bool { return true })
	b.conclude(r.voters)
	return nil
}

// restartRefounded starts what there is of the new cluster, whose member list is needed for the rest.
func (b *builder) restartRefounded() error {
	var changes []*change
	var halfIn []facts.Seat
	for _, s := range b.Seats() {
		switch {
		case s.Name == b.journal.Restoration.From:
			changes = append(changes, b.compare(s, Settings(b.World, s)))
		case s.Store().ClusterID == b.journal.ClusterID, !s.Store().HasData() && s.Host.Files[render.Paths(s.Member).FirstStart].Exists:
			halfIn = append(halfIn, s)
		}
	}
	b.startTogether(changes, halfIn...)
	b.More = true
	return nil
}

// survivor picks the member to recover from, and says what became of each.
func (b *builder) survivor() (facts.Seat, error) {
	giveUp := ""
	if b.journal.Unfinished.Refounds() && b.journal.Restoration.Phase == facts.Preparing {
		giveUp = fmt.Sprintf("First give the unfinished %s up, with etcdwiz apply. ", b.journal.Unfinished.Noun())
	}
	if serving := b.Serving(); len(serving) > 0 {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "", fmt.Sprintf("The cluster has a quorum: %s serves. There is nothing to recover.", serving[0].Node),
			facts.Say(giveUp+"To rebuild a member that is lost, run etcdwiz replace."))
	}
	r := &roster{entries: b.entries()}
	var survivors []facts.Seat
	startable := 0
	for _, s := range b.AllSeats() {
		entry, listed := s.Entry(r.entries)
		switch store := s.Store(); {
		case slices.Contains(b.job.Nodes, s.Name):
			b.note("%s is lost, as you say.", s.Name)
		case store.WALDir == "" || store.ClusterID != b.journal.ClusterID:
			b.note("%s is lost: %s holds none of the cluster's data.", s.Name, s.Address)
		case entry.Learner || !listed && r.entries != nil:
			b.note("%s is no voter, so it is passed over.", s.Name)
		default:
			b.note("%s survives: %s.", s.Name, standingOf(s.Host))
			if !slices.ContainsFunc(s.Host.Settings().URLs(settings.PeerPort.Listen()), func(u *url.URL) bool { return settings.IP(u).IsValid() && !s.Host.Has(settings.IP(u)) }) {
				startable++
			}
			if b.Hosts.Node(s.Name) != nil {
				survivors = append(survivors, s)
			}
		}
	}
	if voters := cmp.Or(r.size(), len(b.Hosts)); startable >= facts.Quorum(voters) {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "", fmt.Sprintf("%d of the %s still have their data, which is a quorum. Starting them is enough, and loses nothing.", startable, facts.Count(voters, "voter")),
			facts.Say(giveUp+"Run etcdwiz restart, and etcdwiz doctor if they do not serve. If a member's data is beyond use, say so with --lost NODE."))
	}
	if len(survivors) == 0 {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "", "No host that answers holds a voter's data.", facts.Say("Bring one back, or run etcdwiz restore with a backup. etcdwiz backup list shows those on the hosts."))
	}
	best := slices.MaxFunc(survivors, func(a, b facts.Seat) int {
		return cmp.Or(cmp.Compare(a.Host.Position.Commit, b.Host.Position.Commit), cmp.Compare(a.Host.Position.Last, b.Host.Position.Last))
	})
	if have, want := best.Host.Runs(), render.Version(best.Member); !have.IsZero() && have.Minor != want.Minor {
		return best, facts.Refusal(checkname.Version, best.Address, fmt.Sprintf("%s has etcd %s, and the file asks for %s.", best.Name, have, want), facts.Say("Put the version back for the recovery, and upgrade afterwards."))
	}
	if commit := best.Host.Position.Commit; commit > 0 {
		b.note("%s is the freshest in the file. Whatever the others agreed on after its log entry %d is lost.", best.Name, commit)
	}
	for _, s := range b.Departed {
		if s.Store().ClusterID == b.journal.ClusterID && s.Host.Position.Commit > best.Host.Position.Commit {
			b.note("%s has got further, but the file no longer lists it. To keep its writes, put it back and run etcdwiz recover again.", s.Name)
		}
	}
	return best, nil
}

func standingOf(h *facts.Host) string {
	text := "it is stopped"
	if h.Etcd.Up {
		text = fmt.Sprintf("it runs, at revision %d", h.Etcd.Revision)
	} else if h.Process != nil {
		text = "it runs, and answers no client"
	}
	if h.Position.Commit == 0 {
		return text + ", and its log could not be read"
	}
	return text + fmt.Sprintf(", and its log is committed up to entry %d", h.Position.Commit)
}
