package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// leave removes the leavers that now picks, those that do not serve first.
func (b *builder) leave(r *roster, now func(leaver) bool) {
	for _, serving := range []bool{false, true} {
		for _, l := range slices.Clone(r.leavers) {
			if l.serves() == serving && now(l) {
				r.leavers = slices.DeleteFunc(r.leavers, func(o leaver) bool { return o.name == l.name && o.ID == l.ID })
				b.remove(r, l)
			}
		}
	}
}

func (b *builder) remove(r *roster, l leaver) {
	node := ""
	if l.seat != nil {
		node = l.seat.Name
	}
	if l.ID != 0 {
		r.entries = slices.DeleteFunc(r.entries, func(m facts.Member) bool { return m.ID == l.ID })
		b.then()
		b.disrupt(node, "remove", "Remove the member "+l.name+" (then %s)", RemoveMember{ID: l.ID}, Votes{r.up(), r.size()})
		b.then()
		if r.up() < facts.Quorum(r.size()) {
			r.costly = append(r.costly, l.ID)
		}
		if l.Started() && !l.rejoins {
			b.Confirmations = append(b.Confirmations, Confirmation{Text: fmt.Sprintf("The member %s leaves the cluster, because the file does not list it.", l.name), Word: l.name, Flag: "remove"})
			b.note("Without %s, the cluster %s.", l.name, tolerance(len(b.Cluster.Nodes)))
			b.noteRecords("Remove the SRV records of %s.", l.name)
		}
	}
	switch {
	case l.rejoins:
	case l.seat != nil:
		if b.foreign(*l.seat) {
			b.confirmOtherData(*l.seat)
		}
		b.dismantle(*l.seat)
		b.then()
	case l.Started():
		b.note("The host of %s cannot be reached. It cannot rejoin, but keeps its data and its keys: wipe it when you can.", l.name)
	}
}

func (b *builder) noteRecords(format string, args ...any) {
	if b.Cluster.Discovery.Mode == spec.DNS {
		b.note(format, args...)
	}
}

// joining is what a node runs with that enters a cluster with these members.
func (b *builder) joining(s facts.Seat, entries []facts.Member) settings.List {
	if s.Store().HasData() {
		return Settings(b.World, s)
	}
	return render.Settings(b.Cluster, s.Member, render.Joining(initialCluster(b.entered(s, entries))))
}

// entered is the member list once a node is on it.
func (b *builder) entered(s facts.Seat, entries []facts.Member) []facts.Member {
	url := render.PeerURL(b.Cluster, s.Member)
	others := slices.DeleteFunc(slices.Clone(entries), func(m facts.Member) bool { return slices.Contains(m.PeerURLs, url) })
	return append(others, facts.Member{Name: s.Name, PeerURLs: []string{url}})
}

// join stages the newcomers that now picks, and then has them enter one at a time.
func (b *builder) join(r *roster, now func(facts.Seat) bool) {
	b.then()
	var changes []*change
	entries := r.entries
	for _, s := range r.joiners {
		if !now(s) {
			continue
		}
		b.vacate(r, s)
		c := b.compare(s, b.joining(s, entries))
		b.stock(c)
		b.writeFiles(c)
		changes, entries = append(changes, c), b.entered(s, entries)
	}
	for _, c := range changes {
		b.admit(r, c)
		r.joiners = slices.DeleteFunc(r.joiners, func(s facts.Seat) bool { return s.Name == c.Name })
	}
	// A recovery may leave hosts out, and gives its own count.
	if n := len(b.Cluster.Nodes); len(changes) > 0 && b.job.Kind != jobs.Recover {
		b.note("A cluster of %s %s.", facts.Count(n, "member"), tolerance(n))
	}
}

// vacate clears a newcomer's host of data that is not that of the member it is to be.
func (b *builder) vacate(r *roster, s facts.Seat) {
	entry, listed := s.Entry(r.entries)
	held := slices.ContainsFunc(s.DataDirs(), func(dir string) bool { return s.Host.Stores[dir].HasData() })
	if listed && entry.ID == s.Store().MemberID || !held && (s.Host.Process == nil || listed) {
		return
	}
	if (b.foreign(s) || held && !b.Rebuilds(s.Name)) && (!b.superseded || !b.Owns(s.Host)) {
		b.confirmOtherData(s)
	}
	b.clear(s)
	assumeCleared(s)
}

// foreign reports whether the etcd on a host is not this cluster's.
func (b *builder) foreign(s facts.Seat) bool {
	return !b.Owns(s.Host) || slices.ContainsFunc(s.DataDirs(), func(dir string) bool {
		id := s.Host.Stores[dir].ClusterID
		return id != 0 && id != b.journal.ClusterID
	})
}

func (b *builder) confirmOtherData(s facts.Seat) {
	b.confirm(fmt.Sprintf("%s holds other etcd data in %s. That etcd is stopped, and its data set aside.", s.Address, facts.Join(s.DataDirs())))
}

func (b *builder) admit(r *roster, c *change) {
	url := render.PeerURL(b.Cluster, c.Member)
	entry, listed := c.Entry(r.entries)
	// A release without learners takes the request for one, and adds a voter.
	least := render.Version(c.Member)
	if v := oldestOf(slices.Concat(r.voters, r.staying())); !v.IsZero() && v.Compare(least) < 0 {
		least = v
	}
	learner := least.Has(settings.Learners) && (!listed || entry.Learner)
	r.entries = b.entered(c.Seat, r.entries)
	voters := r.size()
	b.then()
	if learner {
		b.step(c.Name, "add", "Add it as a learner, which does not vote", AddMember{PeerURL: url, Learner: true})
	} else {
		b.disrupt(c.Name, "add", "Add it as a voter (until it starts, %s)", AddMember{PeerURL: url}, Votes{voters - 1, voters - 1})
		if !least.Has(settings.Learners) {
			b.note("etcd %s has no learners: a new member counts towards the quorum from the moment it is added.", least.Series())
		}
		if voters == 2 {
			b.note("The cluster pauses until %s has started.", c.Name)
		}
	}
	if c.Host.Process == nil || c.restart != "" {
		b.step(c.Name, "start", "Start etcd", Start{URL: c.settings.LocalURL()})
	}
	if learner {
		b.step(c.Name, "promote", fmt.Sprintf("Promote it once it has caught up (then %s)", Votes{voters, voters}), Promote{})
	}
	b.step(c.Name, "serve", "Wait until it serves a linearizable read", Await{})
	b.then()
	c.assumeRunning()
	r.voters = append(r.voters, c.Seat)
	for _, record := range render.Records(b.Cluster) {
		if record.Target == c.Hostname && !b.Rebuilds(c.Name) {
			b.noteRecords("Publish this record once %s has joined: %s", c.Name, record.Line(render.BIND))
		}
	}
}
