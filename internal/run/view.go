package run

import (
	"context"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// view is the cluster at this moment, which may no longer be what the plan saw.
type view struct {
	members []facts.Member
	// serving holds the members that serve, in the file's order.
	serving []servingMember
}

// servingMember is a member that serves, and what it has just answered.
type servingMember struct {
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
		v.serving = append(v.serving, servingMember{seats[i], a})
		// The leader has the newest member list.
		if v.members == nil || a.Leads() {
			v.members = a.Members
		}
	}
	return v
}

func (r *Runner) peerPort(s facts.Seat) etcd.Config {
	return r.Fleet.Peer(s.SSH, s.Host.Settings().Local(settings.PeerPort), nil)
}

// leader is the member to ask for a change: the leader if that is known, else any that serves.
func (v view) leader() (servingMember, error) {
	if len(v.serving) == 0 {
		return servingMember{}, facts.Refusal(checkname.Quorum, "", "No member serves, so the cluster cannot be changed.", fixAndRerun)
	}
	if leader, known := v.findServing(servingMember.Leads); known {
		return leader, nil
	}
	return v.serving[0], nil
}

// findServing returns the first member that serves and matches.
func (v view) findServing(matches func(servingMember) bool) (member servingMember, found bool) {
	i := slices.IndexFunc(v.serving, matches)
	if i < 0 {
		return member, false
	}
	return v.serving[i], true
}

// votersWithout counts the voters apart from the one with that ID, and names those of them that do not serve.
func (v view) votersWithout(id uint64) (count int, down []string) {
	for _, m := range v.members {
		if m.Learner || m.ID == id {
			continue
		}
		count++
		if !slices.ContainsFunc(v.serving, func(s servingMember) bool { return s.ID == m.ID }) {
			down = append(down, strings.TrimSpace(m.Name+" at "+facts.Join(m.PeerURLs)))
		}
	}
	return count, down
}

// askLeader makes a request of the leader, again and again while the cluster is not ready for it.
// etcd refuses a change of members for five seconds after one has connected.
func (t task) askLeader(ctx context.Context, request func(context.Context, view, *etcd.Client) error) error {
	return retryFor(ctx, agreeDeadline, func() error {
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

// moveLeaderFrom hands the leadership to another member, if the one with that ID has it. It picks the
// first that serves, because the file's members come before those that are leaving.
func (t task) moveLeaderFrom(ctx context.Context, v view, id uint64) error {
	leader, leads := v.findServing(func(s servingMember) bool { return s.ID == id && s.Leads() })
	successor, found := v.findServing(func(s servingMember) bool { return s.ID != id })
	if !leads || !found {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookDeadline)
	defer cancel()
	err := t.client(leader.Seat).MoveLeader(ctx, successor.ID)
	if etcd.IsDenied(err) {
		// etcd also hands the leadership on by itself as it stops. That only takes longer.
		return nil
	}
	return err
}
