package plan

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/render"
)

// recover founds the cluster anew from its freshest survivor, and has the other hosts join.
func (b *builder) recover() error {
	restoreIsSwapping := b.journal.Unfinished == jobs.Restore && b.swappingData()
	if !b.journal.Formed() || b.journal.Unfinished == jobs.Destroy || restoreIsSwapping {
		return b.checkFormed()
	}
	if b.Laptop.Begun == jobs.Recover && b.journal.Unfinished == "" && len(b.Serving()) > 0 {
		b.Outcome = "Nothing to do: the recovery has ended, and the cluster serves."
		return nil
	}
	b.keepSettingsIfFileIsStale()
	usable := b.seatsWithCertificates()
	f, err := b.resumeOrBeginRecovery()
	if err != nil {
		return err
	}
	b.installPackages()
	if b.More {
		return nil
	}
	b.confirm(fmt.Sprintf("The cluster %s is rebuilt from %s alone. Writes that never reached it are lost. All old data stays on the hosts, set aside.", b.Cluster.Name, f.From))
	b.oldDataConfirmed = true
	b.Outcome = fmt.Sprintf("The cluster %s is recovered from %s.", b.Cluster.Name, f.From)

	r := &roster{hasQuorum: true, voters: f.founders, entries: b.asMembers(f.founders), replaced: facts.Replaced{}}
	if f.Phase == facts.Refounded {
		if len(b.Serving()) == 0 {
			b.startRecoveredCluster()
			return nil
		}
		r.entries = b.Members()
	}
	b.refound(f, func() { b.salvage(f) })
	if err := b.addOthersToFounder(r, f, usable); err != nil {
		return err
	}
	b.concludeRefounding(r.voters)
	return nil
}

func (b *builder) resumeOrBeginRecovery() (*refounding, error) {
	begun := b.unfinishedRefounding(jobs.Recover)
	// Until the data is to be replaced, a better survivor may turn up.
	if begun == nil || begun.Phase == facts.Preparing {
		best, err := b.bestSurvivor()
		if err != nil {
			return nil, err
		}
		if begun == nil || slices.Contains(b.job.Nodes, begun.From) || best.Host.Position.Commit > begun.founders[0].Host.Position.Commit {
			// The copy that the new data is made from includes the member's log.
			const logAllowance = 256 << 20
			if err := checkRoom(best, best.Store().DBSize+logAllowance); err != nil {
				return nil, err
			}
			return b.newRefounding(jobs.Recover, best.Name, best.Host.Etcd.Revision, []facts.Seat{best}), nil
		}
	}
	b.note("This goes on with the recovery from %s that was begun.", begun.From)
	return begun, nil
}

// salvage makes the founder's new data from its old, which must lie still for that.
func (b *builder) salvage(f *refounding) {
	b.stopOldMembers(f)
	for _, s := range f.withoutNewData() {
		b.step(s.Name, "salvage", "Make a new cluster's data from a copy of its own", MakeNewData{Restoration: f.Restoration, Salvage: true})
	}
}

func (b *builder) addOthersToFounder(r *roster, f *refounding, usable []facts.Seat) error {
	for _, s := range usable {
		if s.Name == f.From {
			continue
		}
		entry, listed := s.Entry(r.entries)
		if err := b.sortNode(r, s, entry, listed); err != nil {
			return err
		}
	}
	if err := b.startStoppedVoters(r); err != nil {
		return err
	}
	return b.addNewcomers(r)
}

// startRecoveredCluster starts what there is of the new cluster, whose member list is needed for the rest.
func (b *builder) startRecoveredCluster() {
	var founder []*change
	var possibleVoters []facts.Seat
	for _, s := range b.Seats() {
		switch {
		case s.Name == b.journal.Restoration.From:
			founder = append(founder, b.compare(s, Settings(b.World, s)))
		case s.Store().ClusterID == b.journal.ClusterID, !hasData(s) && mayStartEmpty(s):
			possibleVoters = append(possibleVoters, s)
		}
	}
	b.startTogether(founder, possibleVoters...)
	b.More = true
}

// bestSurvivor picks the member to recover from, and says what became of each.
func (b *builder) bestSurvivor() (facts.Seat, error) {
	if serving := b.Serving(); len(serving) > 0 {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "", fmt.Sprintf("The cluster has a quorum: %s serves. There is nothing to recover.", serving[0].Node),
			b.giveUpFirst().Then(facts.Say("To rebuild a member that is lost, run etcdwiz replace.")))
	}
	r := &roster{entries: knownMembers(b.World)}
	survivors := b.survivors(r)
	startable := len(where(survivors, func(s facts.Seat) bool { return !listensOnLostAddress(s.Host, s.Host.Settings()) }))
	voters := cmp.Or(r.size(), len(b.Hosts))
	if startable >= facts.Quorum(voters) {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "",
			fmt.Sprintf("%d of the %s still have their data, which is a quorum. Starting them is enough, and loses nothing.", startable, facts.Count(voters, "voter")),
			b.giveUpFirst().Then(
				facts.Say("Run etcdwiz restart, and etcdwiz doctor if they do not serve.").RunningJob(jobs.Restart),
				facts.Say("If a member's data is beyond use, say so with --lost NODE.").OnScreens(`If a member's data is beyond use, say so under "Lost".`)))
	}
	inFile := where(survivors, func(s facts.Seat) bool { return b.Hosts.Node(s.Name) != nil })
	if len(inFile) == 0 {
		return facts.Seat{}, facts.Refusal(checkname.Quorum, "", "No host that answers holds a voter's data.",
			facts.Say("Bring one back, or run etcdwiz restore with a backup. etcdwiz backup list shows those on the hosts."))
	}
	best := slices.MaxFunc(inFile, func(a, b facts.Seat) int {
		return cmp.Or(cmp.Compare(a.Host.Position.Commit, b.Host.Position.Commit), cmp.Compare(a.Host.Position.Last, b.Host.Position.Last))
	})
	have, want := best.Host.Runs(), render.Version(best.Member)
	if !have.IsZero() && have.Minor != want.Minor {
		return best, facts.Refusal(checkname.Version, best.Address, fmt.Sprintf("%s has etcd %s, and the file asks for %s.", best.Name, have, want),
			facts.Say("Put the version back for the recovery, and upgrade afterwards."))
	}
	b.noteWhatIsLost(best)
	return best, nil
}

// survivors returns the voters that still have their data, and notes the fate of every member.
func (b *builder) survivors(r *roster) []facts.Seat {
	var survivors []facts.Seat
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
			survivors = append(survivors, s)
		}
	}
	return survivors
}

func (b *builder) noteWhatIsLost(founder facts.Seat) {
	commit := founder.Host.Position.Commit
	if commit > 0 {
		b.note("%s is the freshest in the file. Whatever the others agreed on after its log entry %d is lost.", founder.Name, commit)
	}
	for _, s := range b.Departed {
		if s.Store().ClusterID == b.journal.ClusterID && s.Host.Position.Commit > commit {
			b.note("%s has got further, but the file no longer lists it. To keep its writes, put it back and run etcdwiz recover again.", s.Name)
		}
	}
}

// giveUpFirst begins a fix, if a restore or a recovery that has replaced no data stands in its way.
func (b *builder) giveUpFirst() facts.Fix {
	if !b.journal.Unfinished.Refounds() || b.journal.Restoration.Phase != facts.Preparing {
		return nil
	}
	return facts.Sayf("First give the unfinished %s up, with etcdwiz apply.", b.journal.Unfinished.Noun()).RunningJob(jobs.Apply)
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
