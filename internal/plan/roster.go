package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// roster sets the file's nodes against the cluster's members.
type roster struct {
	// entries is the member list as the steps so far leave it. live means that it came from a
	// member with a quorum, so that it can be trusted and changed.
	entries []facts.Member
	live    bool
	// voters are the file's nodes that are members, and joiners those that are to be.
	voters, joiners []facts.Seat
	leavers         []leaver
	// absent names the members whose hosts are out of reach.
	absent   []string
	replaced facts.Replaced
	// costly are the members whose removal would cost the quorum.
	costly []uint64
	// strained names a member that is to restart while another does not serve.
	strained string
}

// leaver is a member that the file does not want, or a host that held one.
type leaver struct {
	// Member is zero if it is off the list already.
	facts.Member
	name string
	// seat is nil if its host is unknown or out of reach.
	seat *facts.Seat
	// rejoins means that its node is in the file, and enters again as a new member.
	rejoins bool
}

// serves is false too if what serves on its host is another etcd.
func (l leaver) serves() bool {
	return l.ID != 0 && l.seat != nil && l.seat.Host.Etcd.Serving && l.seat.Host.Store().MemberID == l.ID
}

// staying returns the leavers that serve until the newcomers are in.
func (r *roster) staying() []facts.Seat {
	var seats []facts.Seat
	for _, l := range r.leavers {
		if l.serves() && !l.rejoins && len(r.joiners) > 0 {
			seats = append(seats, *l.seat)
		}
	}
	return seats
}

// votes reports whether a node counts towards the quorum, as a newcomer on etcd 3.3 does from the
// moment it is added.
func (r *roster) votes(s facts.Seat) bool {
	entry, listed := s.Entry(r.entries)
	return listed && !entry.Learner
}

// size is the number of voters on the member list.
func (r *roster) size() int {
	return len(slices.DeleteFunc(slices.Clone(r.entries), func(m facts.Member) bool { return m.Learner }))
}

// entries is the member list or, if no member answers, what the hosts remember of it, without IDs.
func (b *builder) entries() []facts.Member {
	entries := slices.Clone(b.Members())
	if record := b.Record(); entries == nil && record != nil {
		for _, n := range record.Nodes {
			if !n.Joining {
				entries = append(entries, facts.Member{Name: n.Name, PeerURLs: []string{n.PeerURL}, ClientURLs: []string{"unknown"}})
			}
		}
	}
	return entries
}

func (b *builder) roster() (*roster, error) {
	r := &roster{entries: b.entries(), live: len(b.Serving()) > 0, replaced: b.journal.Replaced()}
	unclaimed := slices.Clone(r.entries)
	claim := func(s facts.Seat) (facts.Member, bool) {
		entry, ok := s.Entry(unclaimed)
		unclaimed = slices.DeleteFunc(unclaimed, func(m facts.Member) bool { return ok && m.ID == entry.ID && m.Name == entry.Name })
		return entry, ok
	}
	for _, m := range b.Cluster.Members() {
		s := facts.Seat{Member: m, Host: b.Hosts.Node(m.Name)}
		entry, listed := claim(s)
		if err := b.place(r, s, entry, listed); err != nil {
			return nil, err
		}
	}
	for _, s := range b.Departed {
		l := leaver{name: s.Name}
		if l.Member, _ = claim(s); s.Host.Failure == nil && b.Owns(s.Host) {
			l.seat = &s
		}
		if l.PeerURLs != nil || l.seat != nil {
			r.leavers = append(r.leavers, l)
		}
	}
	for _, m := range unclaimed {
		r.leavers = append(r.leavers, leaver{Member: m, name: cmp.Or(m.Name, fmt.Sprintf("%x", m.ID))})
	}
	return r, nil
}

// place sorts one of the file's nodes into the roster.
func (b *builder) place(r *roster, s facts.Seat, entry facts.Member, listed bool) error {
	store := s.Store()
	own := store.WALDir != "" && store.ClusterID == b.journal.ClusterID && (store.MemberID == entry.ID || entry.ID == 0)
	// The member that an unfinished replace has made can be lost in its turn.
	if _, begun := r.replaced[s.Name]; slices.Contains(b.Replacing, s.Name) && (!begun || entry.ID != 0 && entry.Started() && !own) {
		r.replaced[s.Name] = entry.ID
	}
	old, rebuilt := r.replaced[s.Name]
	switch {
	case s.Host.Failure != nil && (!listed || rebuilt):
		return facts.Findings{*s.Host.Failure}
	case s.Host.Failure != nil:
		r.absent = append(r.absent, s.Name)
	case rebuilt && listed && entry.ID == old:
		r.leavers, r.joiners = append(r.leavers, leaver{Member: entry, name: s.Name, seat: &s, rejoins: true}), append(r.joiners, s)
	case listed && own && !entry.Learner:
		r.voters = append(r.voters, s)
	case listed && !own && entry.Started():
		return facts.Refusal(checkname.Wiped, s.Address, fmt.Sprintf("%s is a member, but the data in %s on %s is not that member's.", s.Name, s.DataDir, s.Address),
			facts.Sayf("Run etcdwiz replace %s, or etcdwiz recover if the quorum is lost.", s.Name))
	case listed && (entry.Learner || !entry.Started()) && !slices.Contains(entry.PeerURLs, render.PeerURL(b.Cluster, s.Member)):
		r.leavers, r.joiners = append(r.leavers, leaver{Member: entry, name: s.Name, rejoins: true}), append(r.joiners, s)
	case listed:
		// etcd admits one at a time, so one that is half in comes first.
		r.joiners = slices.Insert(r.joiners, 0, s)
	default:
		r.joiners = append(r.joiners, s)
	}
	return nil
}

// up counts the voters that serve, as the steps so far leave them.
func (r *roster) up() (n int) {
	for _, s := range r.voters {
		if s.Host.Etcd.Serving {
			n++
		}
	}
	for _, l := range r.leavers {
		if l.serves() {
			n++
		}
	}
	return n
}

// stored is the peer URL that the other members have for a voter.
func (r *roster) stored(s facts.Seat) string {
	if entry, _ := s.Entry(r.entries); entry.ID != 0 {
		return strings.Join(entry.PeerURLs, ",")
	}
	return s.Host.Settings().Get(settings.PeerPort.Advertise())
}

func (r *roster) setURL(s facts.Seat, url string) {
	entry, _ := s.Entry(r.entries)
	for i, m := range r.entries {
		if m.ID == entry.ID && m.Name == entry.Name {
			r.entries[i].PeerURLs = strings.Split(url, ",")
		}
	}
}

// initialCluster is the member list as a joining member must be given it.
func initialCluster(entries []facts.Member) string {
	var pairs []string
	for _, m := range entries {
		for _, url := range m.PeerURLs {
			pairs = append(pairs, cmp.Or(m.Name, fmt.Sprintf("%x", m.ID))+"="+url)
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

func names(seats []facts.Seat) []string {
	var list []string
	for _, s := range seats {
		list = append(list, s.Name)
	}
	return list
}
