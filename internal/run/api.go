package run

import (
	"context"
	"slices"
	"strings"
	"sync"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// memberAPI asks the members over etcd's own API, and knows where each of them listens.
type memberAPI struct {
	world *facts.World
	fleet *fleet.Fleet
	// journal says which cluster is this one. It is only read here.
	journal *facts.Journal

	mu sync.Mutex
	// urls is where each member listens, which a restart can change.
	urls map[string]string
}

func newMemberAPI(w *facts.World, f *fleet.Fleet, journal *facts.Journal) *memberAPI {
	api := &memberAPI{world: w, fleet: f, journal: journal, urls: map[string]string{}}
	for _, h := range w.AllHosts() {
		api.urls[h.Node] = h.Settings().LocalURL()
	}
	return api
}

// client reaches a member where it listens now.
func (api *memberAPI) client(s facts.Seat) *etcd.Client {
	api.mu.Lock()
	defer api.mu.Unlock()
	return api.fleet.Client(s.SSH, api.urls[s.Name])
}

// setURL notes where the member listens from now on, and returns the URL that it had before.
func (api *memberAPI) setURL(seat facts.Seat, url string) (before string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	before = api.urls[seat.Name]
	api.urls[seat.Name] = url
	return before
}

// look asks a member for its state. ClockDoubt is half a round trip, so a far host gets more time.
func (api *memberAPI) look(ctx context.Context, s facts.Seat) (facts.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, lookDeadline+4*s.Host.ClockDoubt)
	defer cancel()
	return api.client(s).Look(ctx)
}

// lookAll asks the members at once; the answers are in their order.
func (api *memberAPI) lookAll(ctx context.Context, seats []facts.Seat) []facts.Answer {
	answers := make([]facts.Answer, len(seats))
	lists.AtOnce(seats, func(i int, s facts.Seat) { answers[i], _ = api.look(ctx, s) })
	return answers
}

func (api *memberAPI) view(ctx context.Context) view { return api.viewOf(ctx, api.world.AllSeats()) }

func (api *memberAPI) viewOf(ctx context.Context, seats []facts.Seat) view {
	var v view
	for i, a := range api.lookAll(ctx, seats) {
		if a.Denied && a.Members == nil {
			// etcd's own authentication hides the member list from a borrowed certificate.
			a.Members, a.ClusterID, _ = etcd.Members(ctx, api.peerPort(seats[i]))
			entry, _ := seats[i].Entry(a.Members)
			a.ID = entry.ID
		}
		if !a.Serving || a.ClusterID != api.clusterID() {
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

// clusterID is the journal's. The hosts' data decides if there is no cluster file, or if a founding was cut short.
func (api *memberAPI) clusterID() uint64 {
	switch {
	case api.world.Cluster == nil:
		return api.world.NotGivenUp().ClusterID()
	case api.journal.ClusterID == 0 && api.journal.Unfinished == jobs.BootstrapKind:
		return api.world.Hosts.Claimed().ClusterID()
	}
	return api.journal.ClusterID
}

func (api *memberAPI) peerPort(s facts.Seat) etcd.Config {
	return api.fleet.Peer(s.SSH, s.Host.Settings().Local(settings.PeerPort), nil)
}

// askLeader makes a request of the leader, again and again while the cluster is not ready for it.
// etcd refuses a change of members for five seconds after one has connected.
func (api *memberAPI) askLeader(ctx context.Context, request func(context.Context, view, *etcd.Client) error) error {
	return retryFor(ctx, agreeDeadline, func() error {
		v := api.view(ctx)
		leader, err := v.leader()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, 4*lookDeadline)
		defer cancel()
		return request(ctx, v, api.client(leader.Seat))
	})
}

// moveLeaderFrom hands the leadership to another member, if the one with that ID has it. It picks the
// first that serves, because the file's members come before those that are leaving.
func (api *memberAPI) moveLeaderFrom(ctx context.Context, v view, id uint64) error {
	leader, leads := lists.Find(v.serving, func(s servingMember) bool { return s.ID == id && s.Leads() })
	successor, found := lists.Find(v.serving, func(s servingMember) bool { return s.ID != id })
	if !leads || !found {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookDeadline)
	defer cancel()
	err := api.client(leader.Seat).MoveLeader(ctx, successor.ID)
	if etcd.IsDenied(err) {
		// etcd also hands the leadership on by itself as it stops. That only takes longer.
		return nil
	}
	return err
}

// askLeaderAsAdmin is askLeader over new connections. The old ones may be from before there was an admin certificate.
func (api *memberAPI) askLeaderAsAdmin(ctx context.Context, request func(context.Context, *etcd.Client) error) error {
	for _, s := range api.world.AllSeats() {
		api.fleet.Redial(s.SSH)
	}
	return retryFor(ctx, agreeDeadline, func() error {
		leader, err := api.anyLeader(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, usersDeadline)
		defer cancel()
		return request(ctx, api.client(leader.Seat))
	})
}

// anyLeader also finds the leader of a new cluster, whose ID is not on record yet.
func (api *memberAPI) anyLeader(ctx context.Context) (servingMember, error) {
	if api.journal.Formed() {
		return api.view(ctx).leader()
	}
	var v view
	for i, a := range api.lookAll(ctx, api.world.Seats()) {
		if a.Serving {
			v.serving = append(v.serving, servingMember{api.world.Seats()[i], a})
		}
	}
	return v.leader()
}

// snapshotSource is the leader, or another member if only that one lets this login in.
func (api *memberAPI) snapshotSource(ctx context.Context) (servingMember, error) {
	v := api.view(ctx)
	source, err := v.leader()
	allowed, found := lists.Find(v.serving, func(s servingMember) bool { return !s.Denied })
	if source.Denied && found {
		source = allowed
	}
	return source, err
}

func (api *memberAPI) updateMember(ctx context.Context, id uint64, peerURL string) error {
	return api.askLeader(ctx, func(ctx context.Context, _ view, leader *etcd.Client) error {
		return leader.UpdateMember(ctx, id, peerURL)
	})
}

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

// leader is the member to ask for a change: the leader if that is known, else any that serves.
func (v view) leader() (servingMember, error) {
	if len(v.serving) == 0 {
		return servingMember{}, facts.Refusal(checkname.Quorum, "", "No member serves, so the cluster cannot be changed.", fixAndRerun)
	}
	if leader, known := lists.Find(v.serving, servingMember.Leads); known {
		return leader, nil
	}
	return v.serving[0], nil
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
