package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// These jobs work on the cluster as it is. They apply nothing from the file, and so need no more
// of it than the hosts.

// presentRoster is the roster of the members that have their data, whether or not the file lists them.
func (b *builder) presentRoster() *roster {
	r := &roster{entries: b.KnownMembers()}
	members := b.Members()
	for _, s := range b.AllSeats() {
		entry, listed := s.Entry(members)
		canRun := s.Host.Store().ClusterID == b.journal.ClusterID && s.Host.Configured != nil
		if canRun && (members == nil || listed && !entry.Learner) {
			r.voters = append(r.voters, s)
		}
	}
	return r
}

// checkAllServe refuses to take a member out of service while another is missing.
func (b *builder) checkAllServe(r *roster) error {
	if r.up() >= max(1, r.size()) {
		return nil
	}
	// This refusal says more, where it applies.
	if err := b.checkDisruptions(); err != nil {
		return err
	}
	return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("Only %d of %s serve, so none is taken out of service.", r.up(), facts.Count(r.size(), "voter")),
		askDoctor("Run etcdwiz doctor to see why, and mend that first."))
}

// restart starts the members that are down and, once none is missing, has each of the others take a turn.
func (b *builder) restart() error {
	r := b.presentRoster()
	chosen := where(r.voters, func(s facts.Seat) bool { return len(b.job.Nodes) == 0 || slices.Contains(b.job.Nodes, s.Name) })
	if len(b.job.Nodes) == 0 {
		// Only its name ends a member's drain.
		chosen = where(chosen, func(s facts.Seat) bool { return !s.Host.IsDrained() })
		if err := b.checkNoneDrained("the cluster has no quorum"); err != nil && len(chosen) < facts.Quorum(r.size()) {
			return err
		}
	}
	if len(chosen) == 0 {
		return facts.Refusal(checkname.Member, "", "No host that answers holds a member to restart.", askDoctor("Run etcdwiz doctor to see why."))
	}
	mayServe := func(s facts.Seat) bool { return serves(s) || s.Host.Etcd.Blind }
	up := where(leaderLast(chosen), mayServe)
	down := where(leaderLast(chosen), func(s facts.Seat) bool { return !mayServe(s) })

	for _, s := range where(chosen, func(s facts.Seat) bool { return s.Host.Drain != nil }) {
		b.step(s.Name, "enable", "End the drain", EndDrain{})
		s.Host.Drain = nil
	}
	for _, s := range down {
		b.step(s.Name, "start", "Start etcd, which does not serve", Start{URL: s.Host.Configured.Settings.LocalURL()})
	}
	running := where(r.voters, func(s facts.Seat) bool { return s.Host.Process != nil || slices.Contains(names(down), s.Name) })
	var await Await
	if len(down) > 0 && r.up() == 0 {
		running = append(running, b.startHalfAddedVoters(r, running)...)
		await.Running = names(running)
		if len(running) < facts.Quorum(r.size()) {
			b.Outcome = facts.Join(names(down)) + " started, but too few members are known to run for a quorum. Run etcdwiz status."
			return CheckHalfAdded(b.World, b.Members(), await.Running)
		}
	}
	b.nextStage()
	for _, s := range down {
		b.awaitServingWith(s, await)
		s.Host.Etcd.Serving = true
	}

	b.Outcome = facts.Join(names(chosen)) + " restarted, and in service."
	switch {
	case len(up) == 0:
		return nil
	case len(down) > 0 && r.up() < r.size():
		b.note("The members that serve are left alone, because another is missing.")
		b.Outcome = facts.Join(names(down)) + " started, and in service."
		return nil
	case r.up() == 0:
		return facts.Refusal(checkname.Quorum, up[0].Address, fmt.Sprintf("%s cannot be asked whether it serves: %s.", up[0].Name, up[0].Host.Etcd.Problem),
			askDoctor("Run etcdwiz doctor to see why, and mend that first."))
	}
	for _, s := range up {
		b.restartMember(r, &change{Seat: s, settings: s.Host.Configured.Settings, restart: "as it is"})
	}
	return b.checkAllServe(r)
}

// defrag gives each member's free space back, and clears the alarm NOSPACE.
func (b *builder) defrag() error {
	r := b.presentRoster()
	isFull := slices.ContainsFunc(r.voters, func(s facts.Seat) bool {
		return slices.ContainsFunc(s.Host.Etcd.Alarms, func(a facts.Alarm) bool { return a.Name == "NOSPACE" })
	})
	if isFull || b.job.Compact {
		b.note("Compacting drops the history of all keys. Watchers that are behind must start again.")
		b.stepAlone("", "compact", "Drop every revision but the latest", Compact{})
	}
	// checkAllServe holds the plan to this count.
	others := Votes{Up: r.size() - 1, All: r.size() - 1}
	if !PausesMember.Leaves(others).HaveQuorum() {
		b.note("With %s, the cluster pauses while each is defragmented.", facts.Count(r.size(), "member"))
	}
	for _, s := range leaderLast(r.voters) {
		b.nextStage()
		b.disruptiveStep(s.Name, "defragment", "Defragment its database (meanwhile %s)", Defragment{}, others)
	}
	if isFull {
		b.stepAlone("", "disarm", "Clear the alarm NOSPACE", Disarm{})
	}
	b.Outcome = "Every member is defragmented."
	return b.checkAllServe(r)
}
