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
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

func (t task) begin(ctx context.Context, a plan.Begin) error {
	j := &t.journal
	j.Unfinished = a.Job
	j.Subject = a.Subject
	j.Restoration = a.Restoration
	j.Rotation = cmp.Or(a.Rotation, j.Rotation)
	j.Lineage = cmp.Or(j.Lineage, rand.Text())
	j.Nonce = cmp.Or(j.Nonce, t.Nonce)
	hasCA := t.Cluster.TLS.On() && t.Laptop.CA != nil
	// A cluster that has formed keeps the CA on record, unless the job is to rotate it.
	takesLaptopCA := !j.Formed() || j.CA == "" || a.Rotation != ""
	if a.Job != jobs.DestroyKind && hasCA && takesLaptopCA {
		j.CA = pki.Fingerprint(t.Laptop.CA)
	}
	if a.Job.Refounds() {
		t.fenceUnrecorded()
	}
	members := t.Cluster.Members()
	if a.Job != jobs.BootstrapKind {
		// Departed members stay on the record until the job is finished.
		for _, s := range t.Departed {
			members = append(members, s.Member)
		}
	}
	return t.record(ctx, t.hostsToTell(a.Job), t.nodes(members, a.Joining), nil)
}

// hostsToTell lists the hosts whose record is to say that the job has begun.
func (t task) hostsToTell(job jobs.Kind) []facts.Seat {
	if job == jobs.BootstrapKind {
		return t.Seats()
	}
	var seats []facts.Seat
	// destroy must not put a record on a host that has none of this cluster.
	if job != jobs.DestroyKind {
		seats = t.Seats()
	}
	for _, s := range t.AllSeats() {
		listed := slices.ContainsFunc(seats, func(other facts.Seat) bool { return other.Name == s.Name })
		if t.Owns(s.Host) && !listed {
			seats = append(seats, s)
		}
	}
	return seats
}

func (t task) noteFile(ctx context.Context) error {
	if err := t.putFileInJournal(); err != nil {
		return err
	}
	return t.recordOnOwnHosts(ctx)
}

// putFileInJournal tells the laptop of the change before any host, or its next edit of the file would count as stale.
func (t task) putFileInJournal() error {
	t.journal = t.journal.WithFile(t.File, t.Commit, rand.Text())
	return t.Folder.See(t.journal.FileChange())
}

// recordOnOwnHosts writes the journal, and leaves the rest of the record as it is.
func (t task) recordOnOwnHosts(ctx context.Context) error {
	owned := slices.DeleteFunc(t.AllSeats(), func(s facts.Seat) bool { return !t.Owns(s.Host) })
	if record := t.Record(); record != nil {
		return t.record(ctx, owned, record.Nodes, nil)
	}
	// An adopted cluster has no record until its first change.
	t.journal.Lineage = cmp.Or(t.journal.Lineage, rand.Text())
	return t.record(ctx, owned, t.nodes(t.Cluster.Members(), nil), nil)
}

func (t task) forgetCluster() error { return t.Folder.SaveJournal(facts.Journal{}) }

// record writes the journal to the hosts, and then to the laptop. If then is set, its code runs on each
// host after the write, in the same round trip.
func (t task) record(ctx context.Context, seats []facts.Seat, nodes []facts.Node, then func(task) shell.Code) error {
	t.journal.Serial++
	if t.appliesFile {
		if err := t.putFileInJournal(); err != nil {
			return err
		}
	}
	now := time.Now().UTC().Truncate(time.Second)
	err := t.onEach(seats, func(t task) error {
		text, err := json.MarshalIndent(facts.Record{
			Format: facts.RecordFormat, Cluster: t.Cluster.Name, Member: t.seat.Called(), Journal: t.journal, Nodes: nodes, Fenced: t.fenced, By: state.Operator(), At: now,
		}, "", "  ")
		if err != nil {
			return err
		}
		code := put(render.File{Path: render.Paths(t.seat.Member).Record, Content: append(text, '\n'), Mode: 0o600})
		if then != nil {
			code += then(t)
		}
		err = t.change(ctx, code)
		if err != nil && ctx.Err() == nil && slices.Contains(t.dispensable, t.seat.Name) {
			t.note("%s could not be told of this change. The job goes on without it.", t.seat.Address)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := t.Folder.SaveJournal(t.journal); err != nil {
		return err
	}
	known := slices.Clone(nodes)
	for _, f := range t.fenced {
		known = append(known, f.Node)
	}
	return t.Folder.SaveHosts(known)
}

func (t task) nodes(members []spec.Member, joining []string) []facts.Node {
	nodes := make([]facts.Node, len(members))
	for i, m := range members {
		name := facts.Seat{Member: m}.Called()
		nodes[i] = facts.Node{
			Name: name, Address: m.Address, PeerURL: render.PeerURL(t.Cluster, m), Root: m.Root, Joining: slices.Contains(joining, name),
			SSHHost: m.SSH.Host, SSHUser: m.SSH.User, SSHPort: m.SSH.Port, SSHJump: m.SSH.Jump,
		}
	}
	return nodes
}

func (t task) finish(ctx context.Context, a plan.Finish) error {
	notAsked := slices.Concat(a.Without, a.Absent)
	members := slices.DeleteFunc(t.Seats(), func(s facts.Seat) bool { return slices.Contains(notAsked, s.Name) })
	size := len(a.Absent)
	for _, n := range t.Cluster.Nodes {
		if !slices.Contains(notAsked, n.Name) {
			size++
		}
	}
	var answers []facts.Answer
	err := retryFor(ctx, agreeDeadline, func() error {
		answers = t.lookAll(ctx, members)
		return t.disagreement(members, answers, size)
	})
	if err != nil {
		return err
	}
	j := &t.journal
	j.ClusterID = cmp.Or(j.ClusterID, answers[0].ClusterID)
	if j.Restoration.Phase == facts.Refounded {
		j.Revision = max(j.Revision, answers[0].Revision)
		j.OpenWatches = false
	}
	j.Unfinished, j.Subject, j.Nonce = "", "", ""
	j.Restoration = facts.Restoration{}
	if a.Rotated {
		j.Rotation = ""
	}
	// A fenced host that is a member again needs no more watching.
	t.fenced = slices.DeleteFunc(t.fenced, func(f facts.Fenced) bool {
		return slices.ContainsFunc(members, func(s facts.Seat) bool { return s.Address == f.Address })
	})
	return t.record(ctx, t.Seats(), t.nodes(t.Cluster.Members(), a.Without), func(t task) shell.Code {
		if slices.Contains(notAsked, t.seat.Name) {
			return ""
		}
		paths := render.Paths(t.seat.Member)
		return shell.Format("%s\nrm -f %s; sync %s", t.runtime().Settle(), []string{paths.FirstStart, trialMarker(paths), paths.Discovery.Key}, paths.Home)
	})
}

// disagreement says how the members fall short of being one cluster of that size, with one leader.
func (t task) disagreement(members []facts.Seat, answers []facts.Answer, size int) error {
	var evidence []string
	culprit := ""
	id := cmp.Or(t.journal.ClusterID, answers[0].ClusterID)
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
	if n := len(answers[0].Members); culprit == "" && n != size && n > 0 {
		return facts.Refusal(checkname.Membership, "", fmt.Sprintf("The cluster has %s, and the file %d.", facts.Count(n, "member"), size), facts.Say("Run etcdwiz plan to see what is left to do."))
	}
	if culprit == "" {
		return nil
	}
	return facts.Refusal(checkname.Cluster, culprit, fmt.Sprintf("The members do not all serve as cluster %x under one leader.", id),
		facts.Say("Read that member's log with etcdwiz logs.").Then(fixAndRerun), evidence...)
}
