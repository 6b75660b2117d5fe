package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

func (t task) begin(ctx context.Context, a plan.Begin) error {
	t.journal.Unfinished = a.Job
	if t.journal.Lineage == "" {
		t.journal.Lineage = rand.Text()
	}
	t.journal.Nonce = cmp.Or(t.journal.Nonce, t.Nonce)
	seats := t.Seats()
	if a.Job == facts.Destroy {
		seats = nil
		for _, s := range t.AllSeats() {
			if t.Owns(s.Host) {
				seats = append(seats, s)
			}
		}
	} else if t.Cluster.TLS.On() {
		t.journal.CA = pki.Fingerprint(t.Laptop.CA)
	}
	return t.record(ctx, seats, func(render.Layout) shell.Code { return "" })
}

// record writes the journal to the hosts, each time followed by more code, and then to the laptop.
func (t task) record(ctx context.Context, seats []facts.Seat, then func(render.Layout) shell.Code) error {
	t.journal.Serial++
	now := time.Now().UTC().Truncate(time.Second)
	err := t.everywhere(seats, func(t task) error {
		text, err := json.MarshalIndent(facts.Record{
			Format: facts.RecordFormat, Cluster: t.Cluster.Name, Member: t.seat.Name, Journal: t.journal, Nodes: t.nodes(), By: state.Operator(), At: now,
		}, "", "  ")
		if err != nil {
			return err
		}
		paths := render.Paths(t.seat.Member)
		return t.change(ctx, put(render.File{Path: paths.Record, Content: append(text, '\n'), Mode: 0o600})+then(paths))
	})
	if err != nil {
		return err
	}
	return t.Folder.SaveJournal(t.journal)
}

// nodes lists the members for the record. Departed ones stay on it until the job is finished.
func (t task) nodes() []facts.Node {
	members := t.Cluster.Members()
	if t.journal.Unfinished != "" && t.journal.Unfinished != facts.Bootstrap {
		for _, s := range t.Departed {
			members = append(members, s.Member)
		}
	}
	nodes := make([]facts.Node, len(members))
	for i, m := range members {
		nodes[i] = facts.Node{
			Name: m.Name, Address: m.Address, PeerURL: render.PeerURL(t.Cluster, m), Root: m.Root,
			SSHHost: m.SSH.Host, SSHUser: m.SSH.User, SSHPort: m.SSH.Port, SSHJump: m.SSH.Jump,
		}
	}
	return nodes
}

const agreeDeadline = 15 * time.Second

func (t task) finish(ctx context.Context) error {
	for deadline := time.Now().Add(agreeDeadline); ; {
		answers := t.lookAll(ctx)
		err := t.disagreement(answers)
		if err == nil {
			t.journal.ClusterID, t.journal.Unfinished, t.journal.Nonce = answers[0].ClusterID, "", ""
			break
		}
		if time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return t.record(ctx, t.Seats(), func(paths render.Layout) shell.Code {
		return shell.Format("rm -f %s; sync %s", []string{paths.FirstStart, paths.Previous + trialMarker, paths.Discovery.Key}, paths.Home)
	})
}

// disagreement says how the members fall short of being one cluster with one leader.
func (t task) disagreement(answers []facts.Answer) error {
	var evidence []string
	culprit := ""
	id := t.journal.ClusterID
	if id == 0 {
		id = answers[0].ClusterID
	}
	for i, s := range t.Seats() {
		a := answers[i]
		if a.Serving {
			evidence = append(evidence, fmt.Sprintf("%s: cluster %x, leader %x", s.Name, a.ClusterID, a.Leader))
		} else {
			evidence = append(evidence, s.Name+": "+a.Problem)
		}
		if culprit == "" && (!a.Serving || a.ClusterID != id || a.Leader != answers[0].Leader) {
			culprit = s.Address
		}
	}
	if n := len(answers[0].Members); culprit == "" && n != len(t.Cluster.Nodes) {
		return failure("membership", "", fmt.Sprintf("The cluster has %s, and the file %d.", facts.Count(n, "member"), len(t.Cluster.Nodes)),
			"Run etcdwiz plan to see what is left to do.")
	}
	if culprit == "" {
		return nil
	}
	return failure("cluster", culprit, fmt.Sprintf("The members do not all serve as cluster %x under one leader.", id),
		"Read that member's log with etcdwiz logs. "+again, evidence...)
}
