package plan

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// startableVoters are the voters that have their data, and that could run on it.
func (j *recoverJob) startableVoters() []facts.Seat {
	entries := j.world.KnownMembers()
	return lists.Where(j.world.AllSeats(), func(s facts.Seat) bool {
		entry, listed := s.Entry(entries)
		store := s.Store()
		hasOwnData := store.HasLog() && store.ClusterID == j.world.Journal.ClusterID && (entry.ID == 0 || entry.ID == store.MemberID)
		votes := entries == nil || listed && !entry.Learner
		return hasOwnData && votes && !j.isSaidLost(s) && !listensOnLostAddress(s.Host, s.Host.Settings())
	})
}

// startingGivesQuorum reports whether the cluster needs no recovery, only a start.
func (j *recoverJob) startingGivesQuorum() bool {
	votes := len(j.startableVoters())
	if votes > 0 && j.world.Journal.Restoration.Phase == facts.Refounded {
		// Without learners, a node that the recovery has added votes before its first start.
		votes += len(lists.Where(j.world.Seats(), j.world.awaitsFirstStartAsVoter))
	}
	return votes >= facts.Quorum(j.world.VoterCount())
}

func (w *forecast) awaitsFirstStartAsVoter(s facts.Seat) bool {
	entry, listed := s.Entry(w.Members())
	return listed && !entry.Learner && !entry.Started() && isStagedNewcomer(s) && !s.Host.Version.Has(settings.Learners)
}

func (j *recoverJob) isSaidLost(s facts.Seat) bool { return slices.Contains(j.lost, s.Name) }

// survivor is a host with a copy of the cluster's data.
type survivor struct {
	facts.Seat
	data       facts.Copy
	generation facts.Generation
}

func (s survivor) isSetAside() bool { return s.data.Dir != s.DataDir }

// mayHavePatroni is true of any data that was set aside, which is not searched.
func (s survivor) mayHavePatroni() bool { return s.isSetAside() || s.Host.MayHavePatroni }

// compareSurvivors ranks a later cluster's data above an earlier one's, and then a longer log above a shorter.
func compareSurvivors(a, b survivor) int {
	return cmp.Or(cmp.Compare(a.generation, b.generation), a.data.Compare(b.data.Position))
}

// bestSurvivor picks the copy to recover from, and says what became of each member.
func (j *recoverJob) bestSurvivor() (survivor, error) {
	all := lists.FlatMap(j.world.AllSeats(), j.copiesOn)
	inFile := lists.Where(all, func(s survivor) bool { return j.world.isInFile(s.Seat) })
	if len(inFile) == 0 {
		return survivor{}, j.noSurvivor(all)
	}
	best := slices.MaxFunc(inFile, compareSurvivors)
	have, want := best.Host.Runs(), render.Version(best.Member)
	if !have.IsZero() && have.Minor != want.Minor {
		return best, facts.Refusal(checkname.Version, best.Address, fmt.Sprintf("%s has etcd %s, and the file asks for %s.", best.Name, have, want),
			facts.ByHand("Set etcd.version to %s for the recovery, and change it again afterwards.", have))
	}
	if best.data.Last > 0 {
		j.plan.note("%s is the freshest. Any write after its entry %d is lost.", best.Name, best.data.Last)
	}
	fresher := slices.MaxFunc(all, compareSurvivors)
	if compareSurvivors(fresher, best) > 0 {
		return best, facts.Refusal(checkname.Quorum, fresher.Address, fresher.Address+" has writes that no node of the file has, and the file no longer lists it.",
			facts.ByHand("Put the node %s back in the file with that address, and run etcdwiz recover again. To do without those writes, add --lost %[1]s then.", fresher.Called()))
	}
	return best, nil
}

// noSurvivor is the refusal for a file none of whose hosts has a copy. departed are the copies on other hosts.
func (j *recoverJob) noSurvivor(departed []survivor) error {
	if len(departed) > 0 {
		s := slices.MaxFunc(departed, compareSurvivors)
		return facts.Refusal(checkname.Quorum, s.Address, fmt.Sprintf("Only %s holds a copy of the cluster's data, and the file no longer lists it.", s.Address),
			facts.ByHand("Put the node %s back in the file with that address, and run etcdwiz recover again.", s.Called()))
	}
	return facts.Refusal(checkname.Quorum, "", "No host that answers holds a copy of the cluster's data.",
		facts.Say("Bring one back, or run etcdwiz restore with a backup. etcdwiz backup list shows those on the hosts."))
}

// copiesOn returns the host's copies of the cluster's data, and notes the fate of its member.
func (j *recoverJob) copiesOn(s facts.Seat) []survivor {
	if j.isSaidLost(s) {
		j.plan.note("%s is lost, as you say.", s.Name)
		return nil
	}
	inUse := survivor{Seat: s, data: facts.Copy{Dir: s.DataDir, Store: s.Store(), Position: s.Host.Position}}
	inUse.generation = j.world.GenerationOf(s.Host, inUse.data.ClusterID)
	var copies []survivor
	switch {
	case !inUse.data.HasLog() || inUse.generation == facts.Unrelated:
		j.plan.note("%s is lost: %s holds none of the cluster's data.", s.Name, s.Address)
	case inUse.data.Commit == 0 && !j.world.hasVoted(s):
		j.plan.note("%s was joining and has received no data, so it is passed over.", s.Name)
	case inUse.generation < j.world.Journal.Generation():
		j.plan.note("%s has data from before the last restore or recovery: %s.", s.Name, standingOf(s.Host))
		copies = append(copies, inUse)
	default:
		j.plan.note("%s survives: %s.", s.Name, standingOf(s.Host))
		copies = append(copies, inUse)
	}
	for _, data := range s.Host.SetAside {
		generation := j.world.GenerationOf(s.Host, data.ClusterID)
		if generation != facts.Unrelated && data.Commit > 0 {
			copies = append(copies, survivor{Seat: s, data: data, generation: generation})
		}
	}
	return copies
}

// hasVoted reports whether the node is known to have run as a voter.
func (w *forecast) hasVoted(s facts.Seat) bool {
	entries := w.KnownMembers()
	entry, listed := s.Entry(entries)
	return entries == nil || listed && !entry.Learner && entry.Started()
}

// confirmLoss says what a recovery from this survivor loses.
func (j *recoverJob) confirmLoss(s survivor) {
	if s.generation < j.world.Journal.Generation() {
		j.plan.confirm(fmt.Sprintf("No host that answers has the data of the present cluster, and that of %s is from before the last restore or recovery. All that was written since then is lost.", s.Name))
	}
	if s.isSetAside() {
		j.plan.confirm(fmt.Sprintf("The only data left is what was set aside in %s on %s. All that was written since then is lost, and a backup may be newer.", s.data.Dir, s.Address))
	}
	j.plan.confirm(j.rebuiltFrom(s.Name))
}

func (j *recoverJob) rebuiltFrom(node string) string {
	return fmt.Sprintf("The cluster %s is rebuilt from %s alone. Writes that never reached it are lost. All old data stays on the hosts, set aside.", j.world.Cluster.Name, node)
}

func standingOf(h *facts.Host) string {
	text := "it is stopped"
	if h.Etcd.Up {
		text = fmt.Sprintf("it runs, at revision %d", h.Etcd.Revision)
	} else if h.Process != nil {
		text = "it runs, and answers no client"
	}
	if h.Position.Last == 0 {
		return text + ", and its log could not be read"
	}
	return text + fmt.Sprintf(", and its log goes up to entry %d", h.Position.Last)
}
