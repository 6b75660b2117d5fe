package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/render"
)

// newcomer is a member that has not proved itself yet.
type newcomer struct {
	facts.Seat
	id uint64
}

func (t task) addMember(ctx context.Context, a plan.AddMember) error {
	return t.atLeader(ctx, func(ctx context.Context, v view, leader *etcd.Client) error {
		self, _ := t.seat.Entry(v.members)
		// etcd may turn the request away for some seconds, so the test is repeated at each try.
		if err := t.testQuorum(v, a.Disrupts(), self.ID); err != nil {
			return err
		}
		id, err := leader.AddMember(ctx, a.PeerURL, a.Learner)
		if err == nil {
			t.newcomer = &newcomer{t.seat, id}
		}
		return err
	})
}

func (t task) promote(ctx context.Context) error {
	others := slices.DeleteFunc(t.AllSeats(), func(s facts.Seat) bool { return s.Name == t.seat.Name })
	return t.until(ctx, "has not caught up", func() error {
		// Old releases would promote a learner that has never started.
		if a, _ := t.look(ctx, t.seat); !a.Up && !a.Blind {
			return errors.New(a.Problem)
		}
		leader, err := t.viewOf(ctx, others).leader()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 2*lookDeadline)
		defer cancel()
		return t.client(leader.Seat).Promote(ctx, t.newcomer.id)
	})
}

// withdraw takes a newcomer off the member list after a failure, since a learner that is stuck
// there keeps every other out. A run that the operator has stopped leaves it for the next.
func (r *Runner) withdraw(ctx context.Context, err error) error {
	findings, failed := errors.AsType[facts.Findings](err)
	if !failed {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if findings = r.Diagnose(ctx, findings); r.newcomer == nil {
		return findings
	}
	remove := plan.RemoveMember{ID: r.newcomer.id}
	t := task{Runner: r, seat: r.newcomer.Seat, planned: plan.Step{Action: remove}}
	outcome := " was taken off the member list again."
	if err := t.removeMember(ctx, remove); err != nil {
		outcome = fmt.Sprintf(" could not be taken off the member list again (%v).", err)
	} else if t.stop(ctx) == nil {
		// If this fails too, the next plan finds the data and asks about it.
		t.seat.Host = &facts.Host{Stores: map[string]facts.Store{t.seat.DataDir: {WALDir: render.WALDir(t.seat.Member)}}}
		_ = t.setAside(ctx, plan.SetAside{Dirs: []string{t.seat.DataDir}})
	}
	t.note("%s", t.seat.Name+outcome)
	return findings
}

func (t task) removeMember(ctx context.Context, a plan.RemoveMember) error {
	return t.atLeader(ctx, func(ctx context.Context, v view, _ *etcd.Client) error {
		if err := t.testQuorum(v, a.Disrupts(), a.ID); err != nil {
			return err
		}
		left, down := v.voters(a.ID)
		if err := t.depose(ctx, v, a.ID); err != nil {
			return err
		}
		// A member that stops sends its clients elsewhere; one that is removed leaves them waiting.
		if i := slices.IndexFunc(v.serving, func(s served) bool { return s.ID == a.ID }); i >= 0 && left-len(down) >= facts.Quorum(left+1) {
			if err := t.on(v.serving[i].Seat).stop(context.WithoutCancel(ctx)); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*lookDeadline)
		defer cancel()
		stays := v.serving[slices.IndexFunc(v.serving, func(s served) bool { return s.ID != a.ID })]
		return t.client(stays.Seat).RemoveMember(ctx, a.ID)
	})
}

func (t task) updateMember(ctx context.Context, id uint64, peerURL string) error {
	return t.atLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error {
		return leader.UpdateMember(ctx, id, peerURL)
	})
}
