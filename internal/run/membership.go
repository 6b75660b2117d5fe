package run

import (
	"context"
	"errors"
	"slices"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/render"
)

// newcomer is a member that this run has added, and that is not yet a voter that serves.
type newcomer struct {
	facts.Seat
	id uint64
}

func (t task) addMember(ctx context.Context, a plan.AddMember) error {
	return t.askLeader(ctx, func(ctx context.Context, v view, leader *etcd.Client) error {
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
	return t.awaitReady(ctx, "has not caught up", func() error {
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

// removeNewcomer takes the newcomer off the member list after a failure, because a learner that is
// stuck there keeps every other node from joining.
func (r *Runner) removeNewcomer(ctx context.Context) {
	remove := plan.RemoveMember{ID: r.newcomer.id}
	t := task{Runner: r, seat: r.newcomer.Seat, planned: plan.Step{Action: remove}}
	if err := t.removeMember(ctx, remove); err != nil {
		t.note("%s could not be taken off the member list again (%v).", t.seat.Name, err)
		return
	}
	if err := t.stop(ctx, plan.Stop{}); err == nil {
		// The facts are from before the newcomer had data, so its folders are taken from the file.
		t.seat.Host = &facts.Host{Stores: map[string]facts.Store{t.seat.DataDir: {WALDir: render.WALDir(t.seat.Member)}}}
		// If this fails, the next plan finds the data and asks about it.
		_ = t.setAside(ctx, plan.SetAside{Dirs: []string{t.seat.DataDir}})
	}
	t.note("%s was taken off the member list again.", t.seat.Name)
}

func (t task) removeMember(ctx context.Context, a plan.RemoveMember) error {
	return t.askLeader(ctx, func(ctx context.Context, v view, _ *etcd.Client) error {
		if err := t.testQuorum(v, a.Disrupts(), a.ID); err != nil {
			return err
		}
		if err := t.moveLeaderFrom(ctx, v, a.ID); err != nil {
			return err
		}
		// A member that stops sends its clients elsewhere, and one that is removed leaves them waiting.
		// So it is stopped first, if the others have a quorum while it still counts as a voter.
		others, down := v.votersWithout(a.ID)
		leaving, serves := v.findServing(func(s servingMember) bool { return s.ID == a.ID })
		if serves && others-len(down) >= facts.Quorum(others+1) {
			if err := t.on(leaving.Seat).stop(context.WithoutCancel(ctx), plan.Stop{}); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*lookDeadline)
		defer cancel()
		// The quorum test has shown that another member serves.
		stays, _ := v.findServing(func(s servingMember) bool { return s.ID != a.ID })
		return t.client(stays.Seat).RemoveMember(ctx, a.ID)
	})
}

func (t task) updateMember(ctx context.Context, id uint64, peerURL string) error {
	return t.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error {
		return leader.UpdateMember(ctx, id, peerURL)
	})
}
