package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// records keeps the journal, and writes it to the hosts and to the laptop.
type records struct {
	world  *facts.World
	folder *state.Folder
	// journal and fenced are what the next record on the hosts will say.
	journal facts.Journal
	fenced  []facts.Fenced
	// appliesFile means that the journal is to name the cluster file as the one last applied.
	appliesFile bool
	// dispensable are the nodes whose hosts need not take the record.
	dispensable []string
}

func newRecords(w *facts.World, folder *state.Folder, p plan.Plan, now time.Time) *records {
	r := &records{world: w, folder: folder, journal: w.Journal, appliesFile: p.ImposesFile(), dispensable: p.Dispensable}
	if record := w.Record; record != nil {
		expired := func(f facts.Fenced) bool { return now.After(f.Until) }
		r.fenced = slices.DeleteFunc(slices.Clone(record.Fenced), expired)
	}
	return r
}

func (r *records) begin(ctx context.Context, sh hostShell, a plan.Begin) error {
	if a.Job.Refounds() {
		r.fenceUnrecorded()
	}
	return r.record(ctx, sh, a.Recording(*r.world, r.journal, rand.Text()), nil)
}

func (r *records) noteFile(ctx context.Context, sh hostShell) error {
	if err := r.putFileInJournal(); err != nil {
		return err
	}
	return r.recordOnOwnHosts(ctx, sh)
}

// putFileInJournal tells the laptop of the change before any host, or its next edit of the file would count as stale.
func (r *records) putFileInJournal() error {
	r.journal = r.journal.WithFile(r.world.File, r.world.Commit, rand.Text())
	return r.folder.See(r.journal.FileChange())
}

// recordOnOwnHosts writes the journal, and leaves the rest of the record as it is.
func (r *records) recordOnOwnHosts(ctx context.Context, sh hostShell) error {
	next := plan.NewRecording(*r.world, r.journal, nil)
	next.Seats = ownSeats(*r.world)
	if record := r.world.Record; record != nil {
		next.Nodes = record.Nodes
	} else {
		// An adopted cluster has no record until its first change.
		next.Journal.Lineage = cmp.Or(next.Journal.Lineage, rand.Text())
	}
	return r.record(ctx, sh, next, nil)
}

func (r *records) forgetCluster() error { return r.folder.SaveJournal(facts.Journal{}) }

// record writes the journal to the hosts, and then to the laptop. If then is set, its code runs on each
// host after the write, in the same round trip.
func (r *records) record(ctx context.Context, sh hostShell, next plan.Recording, then func(facts.Seat) shell.Code) error {
	r.journal = next.Journal
	if r.appliesFile {
		if err := r.putFileInJournal(); err != nil {
			return err
		}
	}
	now := recordTime()
	err := sh.onEach(next.Seats, func(sh hostShell) error {
		text, err := json.MarshalIndent(facts.Record{
			Format: facts.RecordFormat, Cluster: r.world.Cluster.Name, Member: sh.seat.Called(), Journal: r.journal, Nodes: next.Nodes, Fenced: r.fenced, By: state.Operator(), At: now,
		}, "", "  ")
		if err != nil {
			return err
		}
		code := putPrivate(render.Paths(sh.seat.Member).Record, append(text, '\n'))
		if then != nil {
			code += then(sh.seat)
		}
		err = sh.change(ctx, code)
		if err != nil && ctx.Err() == nil && slices.Contains(r.dispensable, sh.seat.Name) {
			sh.note("%s could not be told of this change. The job goes on without it.", sh.seat.Address)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := r.folder.SaveJournal(r.journal); err != nil {
		return err
	}
	known := slices.Clone(next.Nodes)
	for _, f := range r.fenced {
		known = append(known, f.Node)
	}
	return r.folder.SaveHosts(known)
}

func (r *records) finish(ctx context.Context, sh hostShell, api *memberAPI, runtimes *runtimes, a plan.Finish) error {
	notAsked := slices.Concat(a.Without, a.Absent)
	members := slices.DeleteFunc(r.world.Seats(), func(s facts.Seat) bool { return slices.Contains(notAsked, s.Name) })
	size := len(a.Absent)
	for _, n := range r.world.Cluster.Nodes {
		if !slices.Contains(notAsked, n.Name) {
			size++
		}
	}
	var answers []facts.Answer
	err := retryFor(ctx, agreeDeadline, func() error {
		answers = api.lookAll(ctx, members)
		return r.disagreement(members, answers, size)
	})
	if err != nil {
		return err
	}
	// A fenced host that is a member again needs no more watching.
	r.fenced = slices.DeleteFunc(r.fenced, func(f facts.Fenced) bool {
		return slices.ContainsFunc(members, func(s facts.Seat) bool { return s.Address == f.Address })
	})
	return r.record(ctx, sh, a.Recording(*r.world, r.journal, answers[0]), func(seat facts.Seat) shell.Code {
		if slices.Contains(notAsked, seat.Name) {
			return ""
		}
		paths := render.Paths(seat.Member)
		return shell.Format("%s\nrm -f %s; sync %s", runtimes.current(seat).Settle(), []string{paths.FirstStart, trialMarker(paths), paths.Discovery.Key}, paths.Home)
	})
}

// disagreement says how the members fall short of being one cluster of that size, with one leader.
func (r *records) disagreement(members []facts.Seat, answers []facts.Answer, size int) error {
	var evidence []string
	culprit := ""
	id := cmp.Or(r.journal.ClusterID, answers[0].ClusterID)
	for i, s := range members {
		a := answers[i]
		if a.Serving {
			evidence = append(evidence, fmt.Sprintf("%s: cluster %x, leader %x", s.Name, a.ClusterID, a.Leader))
		} else {
			evidence = append(evidence, s.Name+": "+a.Problem)
		}
		// etcd's own authentication can hide the cluster's ID.
		idHidden := a.Denied && a.ClusterID == 0
		agrees := a.Serving && (a.ClusterID == id || idHidden) && a.Leader == answers[0].Leader
		if !agrees && culprit == "" {
			culprit = s.Address
		}
	}
	n := len(answers[0].Members)
	if culprit == "" && n != size && n > 0 {
		return facts.Refusal(checkname.Membership, "", fmt.Sprintf("The cluster has %s, and the file %d.", facts.Count(n, "member"), size), facts.Say("Run etcdwiz plan to see what is left to do."))
	}
	if culprit == "" {
		return nil
	}
	return facts.Refusal(checkname.Cluster, culprit, fmt.Sprintf("The members do not all serve as cluster %x under one leader.", id),
		facts.Say("Read that member's log with etcdwiz logs.").Then(fixAndRerun), evidence...)
}

// recordOnMembers writes the journal late in a run. If that applies the file, the members are the file's by then.
func (r *records) recordOnMembers(ctx context.Context, sh hostShell) error {
	if r.appliesFile {
		return r.record(ctx, sh, plan.NewRecording(*r.world, r.journal, nil), nil)
	}
	return r.recordOnOwnHosts(ctx, sh)
}

// ownSeats lists the seats whose hosts belong to this cluster.
func ownSeats(w facts.World) []facts.Seat {
	return slices.DeleteFunc(w.AllSeats(), func(s facts.Seat) bool { return !s.Host.Claimed })
}

// recordTime is the present time as the hosts' records hold it.
func recordTime() time.Time { return time.Now().UTC().Truncate(time.Second) }
