package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// view is the cluster at this moment, which may no longer be what the plan saw.
type view struct {
	members []facts.Member
	// serving holds the members that serve, in the file's order.
	serving []served
}

type served struct {
	facts.Seat
	facts.Answer
}

func (r *Runner) view(ctx context.Context) view { return r.viewOf(ctx, r.AllSeats()) }

func (r *Runner) viewOf(ctx context.Context, seats []facts.Seat) view {
	var v view
	for i, a := range r.lookAll(ctx, seats) {
		if a.Denied && a.Members == nil {
			// etcd's own authentication hides the member list from a borrowed certificate.
			a.Members, a.ClusterID, _ = etcd.Members(ctx, r.peerPort(seats[i]))
			entry, _ := seats[i].Entry(a.Members)
			a.ID = entry.ID
		}
		if !a.Serving || a.ClusterID != r.journal.ClusterID {
			continue
		}
		if v.serving = append(v.serving, served{seats[i], a}); v.members == nil || a.Leads() {
			v.members = a.Members
		}
	}
	return v
}

func (r *Runner) peerPort(s facts.Seat) etcd.Config {
	return r.Fleet.Peer(s.SSH, s.Host.Settings().Local(settings.PeerPort), nil)
}

// leader is the member to ask for a change: the leader if that is known, else any that serves.
func (v view) leader() (served, error) {
	if len(v.serving) == 0 {
		return served{}, facts.Refusal(checkname.Quorum, "", "No member serves, so the cluster cannot be changed.", again)
	}
	return v.serving[max(0, slices.IndexFunc(v.serving, func(s served) bool { return s.Leads() }))], nil
}

// voters counts the voters apart from one, and names those of them that do not serve.
func (v view) voters(without uint64) (count int, down []string) {
	for _, m := range v.members {
		if m.Learner || m.ID == without {
			continue
		}
		if count++; !slices.ContainsFunc(v.serving, func(s served) bool { return s.ID == m.ID }) {
			down = append(down, strings.TrimSpace(m.Name+" at "+facts.Join(m.PeerURLs)))
		}
	}
	return count, down
}

// atLeader makes a request of the leader, again and again while the cluster is not ready for it.
// etcd refuses a change of members for five seconds after one has connected.
func (t task) atLeader(ctx context.Context, request func(context.Context, view, *etcd.Client) error) error {
	return patiently(ctx, agreeDeadline, func() error {
		v := t.view(ctx)
		leader, err := v.leader()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 4*lookDeadline)
		defer cancel()
		return request(ctx, v, t.client(leader.Seat))
	})
}

// depose hands the leadership on, if the member has it. One that stays in the file is the best heir.
func (t task) depose(ctx context.Context, v view, id uint64) error {
	self := slices.IndexFunc(v.serving, func(s served) bool { return s.ID == id && s.Leads() })
	heir := slices.IndexFunc(v.serving, func(s served) bool { return s.ID != id })
	if self < 0 || heir < 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookDeadline)
	defer cancel()
	// Without the right to ask for it, etcd still hands over as it stops, only later.
	if err := t.client(v.serving[self].Seat).MoveLeader(ctx, v.serving[heir].ID); !etcd.IsDenied(err) {
		return err
	}
	return nil
}

const agreeDeadline = 15 * time.Second
