package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// These jobs work on the cluster as it is. They apply nothing from the file, and so need no more
// of it than the hosts.

// asItIs is the roster of the members that have their data, whether or not the file lists them.
func (b *builder) asItIs() *roster {
	r := &roster{entries: b.Members()}
	for _, s := range b.AllSeats() {
		entry, listed := s.Entry(r.entries)
		if s.Host.Store().ClusterID == b.journal.ClusterID && s.Host.Configured != nil && (r.entries == nil || listed && !entry.Learner) {
			r.voters = append(r.voters, s)
		}
	}
	for _, h := range b.Hosts {
		if h.Failure != nil {
			r.absent = append(r.absent, h.Node)
		}
	}
	r.entries = b.entries()
	return r
}

// whole refuses to take a member out of service while another is missing.
func (b *builder) whole(r *roster) error {
	if err := b.undisturbed(r); err != nil || r.up() >= max(1, r.size()) {
		return err
	}
	return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("Only %d of %s serve, so none is taken out of service.", r.up(), facts.Count(r.size(), "voter")), facts.Say("Run etcdwiz doctor to see why, and mend that first."))
}

// restart starts the members that are down and, once none is missing, has each of the others take a turn.
func (b *builder) restart() error {
	r := b.asItIs()
	chosen := slices.DeleteFunc(slices.Clone(r.voters), func(s facts.Seat) bool { return len(b.job.Nodes) > 0 && !slices.Contains(b.job.Nodes, s.Name) })
	var down, up []facts.Seat
	for _, s := range leaderLast(chosen) {
		if s.Host.Etcd.Serving || s.Host.Etcd.Blind {
			up = append(up, s)
		} else {
			down = append(down, s)
		}
	}
	for _, s := range down {
		b.step(s.Name, "start", "Start etcd, which does not serve", Start{URL: s.Host.Configured.Settings.LocalURL()})
	}
	if len(chosen) == 0 {
		return facts.Refusal(checkname.Member, "", "No host that answers holds a member to restart.", facts.Say("Run etcdwiz doctor to see why."))
	}
	stopped := slices.DeleteFunc(slices.Clone(r.voters), func(s facts.Seat) bool { return s.Host.Process != nil || slices.Contains(names(down), s.Name) })
	if len(down) > 0 && r.up() == 0 && len(r.voters)-len(stopped) < facts.Quorum(r.size()) {
		b.Outcome = facts.Join(names(down)) + " started, but too few members are known to run for a quorum. Run etcdwiz status."
		return nil
	}
	b.then()
	for _, s := range down {
		b.step(s.Name, "serve", "Wait until it serves a linearizable read", Await{})
		s.Host.Etcd.Serving = true
	}
	b.Outcome = facts.Join(names(chosen)) + " restarted, and in service."
	if len(up) == 0 {
		return nil
	}
	if len(down) > 0 && r.up() < r.size() {
		b.note("The members that serve are left alone, because another is missing.")
		b.Outcome = facts.Join(names(down)) + " started, and in service."
		return nil
	}
	if s := up[0]; r.up() == 0 {
		return facts.Refusal(checkname.Quorum, s.Address, fmt.Sprintf("%s cannot be asked whether it serves: %s.", s.Name, s.Host.Etcd.Problem), facts.Say("Run etcdwiz doctor to see why, and mend that first."))
	}
	for _, s := range up {
		b.bounce(r, &change{Seat: s, settings: s.Host.Configured.Settings, restart: "as it is"})
	}
	return b.whole(r)
}

func (b *builder) defrag() error {
	r := b.asItIs()
	full := slices.ContainsFunc(r.voters, func(s facts.Seat) bool {
		return slices.ContainsFunc(s.Host.Etcd.Alarms, func(a facts.Alarm) bool { return a.Name == "NOSPACE" })
	})
	if full || b.job.Compact {
		b.note("Compacting drops the history of all keys. Watchers that are behind must start again.")
		b.alone("", "compact", "Drop every revision but the latest", Compact{})
	}
	pause := r.size()-1 < facts.Quorum(r.size())
	if pause {
		b.note("With %s, the cluster pauses while each is defragmented.", facts.Count(r.size(), "member"))
	}
	for _, s := range leaderLast(r.voters) {
		b.then()
		b.disrupt(s.Name, "defragment", "Defragment its database (meanwhile %s)", Defragment{}, Votes{r.size() - 1, r.size() - 1})
	}
	if full {
		b.alone("", "disarm", "Clear the alarm NOSPACE", Disarm{})
	}
	b.Outcome = "Every member is defragmented."
	return b.whole(r)
}

// renew issues every certificate anew. etcd reads its own at each handshake, so nothing restarts.
func (b *builder) renew() error {
	switch {
	case b.journal.CA == "":
		return facts.Refusal(checkname.CA, "", "The cluster has no certificates to renew.", facts.Say("To move it to TLS, remove tls.enabled: false from the file and apply."))
	case b.journal.Rotation != "":
		return facts.Refusal(checkname.Unfinished, "", "A CA rotation is unfinished, and renews every certificate.", facts.Say("Run "+jobs.RotateCA.Command()+" to finish it."))
	}
	r := b.asItIs()
	if len(r.voters) == 0 {
		return facts.Refusal(checkname.Member, "", "No host that answers holds a member.", facts.Say("Run etcdwiz doctor to see why."))
	}
	if b.renewing = true; usesForeignLeaves(r) {
		b.note("The certificates that the members were adopted with may be shared, so they are left as they are. The members move to new files, for which this applies the cluster file, with one restart each.")
		b.Outcome = "The certificates are renewed. Those of other clients are not; see etcdwiz certs."
		return b.converge()
	}
	b.credentials()
	for _, s := range r.voters {
		c := &change{Seat: s, settings: slices.Clone(s.Host.Configured.Settings)}
		b.compareLeaves(c)
		b.writeFiles(c)
	}
	b.then()
	running := slices.DeleteFunc(slices.Clone(r.voters), func(s facts.Seat) bool { return s.Host.Process == nil })
	for _, s := range running {
		if len(running) >= facts.Quorum(r.size()) {
			b.step(s.Name, "serve", "Wait until it serves a linearizable read", Await{})
		}
	}
	if len(r.absent) > 0 {
		b.note("%s cannot be reached, and keeps its certificates.", facts.Join(r.absent))
	}
	b.Outcome = "The certificates are renewed. Those of other clients are not; see etcdwiz certs."
	return nil
}
