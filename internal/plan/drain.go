package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// Drain stops a member, keeps it from starting at boot, and notes on its host who did that.
type Drain struct {
	harmless
	// ForReboot means that later steps bring the member back.
	ForReboot bool
}

func (a Drain) Disrupts() Disruption {
	if a.ForReboot {
		return PausesMember
	}
	return StopsMember
}

// EndDrain lets a member start at boot again, and removes that note.
type EndDrain struct{ harmless }

// BeginRound notes on the hosts which of them are to be rebooted.
type BeginRound struct {
	harmless
	Round facts.Round
}

// RunCommand runs the job's command on a host. If that fails, a member that was drained for it is started again.
type RunCommand struct {
	harmless
	// URL is where that member answers. It is empty if the member is to stay drained.
	URL string
}

// RebootHost reboots a host, and waits until it answers again.
type RebootHost struct{ harmless }

// drain stops one member until the operator restarts it.
func (b *builder) drain() error {
	if len(b.job.Nodes) != 1 {
		return facts.Refusal(checkname.Member, "", "A drain is for one member.", facts.Say("Name it, as in etcdwiz drain NODE."))
	}
	r := b.presentRoster()
	s, err := b.voterCalled(r, b.job.Nodes[0])
	if err != nil {
		return err
	}
	comeBack := " It stays stopped until etcdwiz restart " + s.Name + "."
	if s.Host.IsDrained() && !s.Host.Drain.ForReboot {
		b.Outcome = fmt.Sprintf("Nothing to do: %s is %s.%s", s.Name, s.Host.Drain, comeBack)
		return nil
	}
	others := r.others(s)
	if left := StopsMember.Leaves(others); !left.HaveQuorum() {
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("Without %s, only %d of %s would serve, which is no quorum.", s.Name, left.Up, facts.Count(left.All, "voter")), b.howToGainVoters(left))
	}
	b.disruptiveStep(s.Name, "drain", "Hand any leadership over, stop etcd and keep it stopped (then %s)", Drain{}, others)
	b.Outcome = s.Name + " is drained." + comeBack
	return nil
}

func (b *builder) howToGainVoters(left Votes) facts.Fix {
	switch {
	case left.All < 3:
		return facts.Say("Only a cluster of three or more can spare a member. etcdwiz reboot works on a smaller one, with a pause.")
	case len(b.Drained()) > 0:
		return facts.EndDrain(b.Drained()...)
	}
	return askDoctor("Run etcdwiz doctor to see why another member does not serve, and mend that first.")
}

// voterCalled finds a node that is a member with data.
func (b *builder) voterCalled(r *roster, name string) (facts.Seat, error) {
	if failure := b.Hosts.Node(name).Failure; failure != nil {
		return facts.Seat{}, facts.Findings{*failure}
	}
	i := slices.IndexFunc(r.voters, func(s facts.Seat) bool { return s.Name == name })
	if i < 0 {
		return facts.Seat{}, facts.Refusal(checkname.Member, "", name+" is not a member that has its data.", askDoctor("Run etcdwiz doctor to see why."))
	}
	return r.voters[i], nil
}

// reboot takes the hosts in turn. One that an earlier run has drained comes first, and the leader last.
func (b *builder) reboot() error {
	r, round := b.presentRoster(), b.RoundFor(b.job)
	var seats []facts.Seat
	for _, name := range round.Nodes {
		s, err := b.voterCalled(r, name)
		if err != nil {
			return err
		}
		if s.Root != "" {
			return facts.Refusal(checkname.System, s.Address, s.Name+" is a sandbox on a shared machine, so it cannot be rebooted.", facts.Say("Use etcdwiz restart."))
		}
		seats = append(seats, s)
	}
	b.Outcome = facts.Join(round.Nodes) + " rebooted."
	if round.ID != b.journal.Round.ID {
		b.stepAlone("", "begin", "Note on the hosts which of them are to be rebooted", BeginRound{Round: round})
	} else {
		b.noteResumedRound(round, seats)
	}
	isDrained := func(s facts.Seat) bool { return s.Host.IsDrained() }
	inService := where(leaderLast(seats), func(s facts.Seat) bool { return !isDrained(s) })
	for _, s := range append(where(seats, isDrained), inService...) {
		b.rebootHost(r, round, s)
	}
	return nil
}

func (b *builder) noteResumedRound(round facts.Round, seats []facts.Seat) {
	b.note("This goes on with the reboots that began at %s.", facts.When(round.Began))
	if done := where(seats, func(s facts.Seat) bool { return round.HasRebooted(s.Host) }); len(done) > 0 {
		b.note("These have rebooted since, and do not again: %s.", facts.Join(names(done)))
	}
}

// rebootHost adds what is left of one host's turn.
func (b *builder) rebootHost(r *roster, round facts.Round, s facts.Seat) {
	wasDrained, isDone := s.Host.IsDrained(), round.HasRebooted(s.Host)
	staysDrained := wasDrained && !s.Host.Drain.ForReboot
	url := s.Host.Configured.Settings.LocalURL()
	if staysDrained {
		b.note("%s is %s, and stays so.", s.Name, s.Host.Drain)
		url = ""
	}
	b.nextStage()
	if !isDone && !wasDrained {
		others := r.others(s)
		if !PausesMember.Leaves(others).HaveQuorum() && others.Up == others.All {
			b.note("With %s, the cluster does not serve while a host reboots.", facts.Count(others.All+1, "member"))
		}
		b.disruptiveStep(s.Name, "drain", "Hand any leadership over, and stop etcd (meanwhile %s)", Drain{ForReboot: true}, others)
	}
	if !isDone && b.job.Run != "" && round.Told[s.Name] == "" {
		b.step(s.Name, "command", "Run the command as root", RunCommand{URL: url}).Diff = facts.Printable(b.job.Run)
	}
	if !isDone {
		b.step(s.Name, "reboot", "Reboot the host, and wait until it answers", RebootHost{})
	}
	if staysDrained || isDone && serves(s) {
		return
	}
	if !isDone || s.Host.Process == nil {
		b.step(s.Name, "enable", "End the drain", EndDrain{})
		b.step(s.Name, "start", "Start etcd", Start{URL: url})
	}
	b.step(s.Name, "catch up", "Wait until it has caught up, and serves", Await{})
	s.Host.Etcd.Serving = true
	s.Host.Drain = nil
}

// checkNoneDrained refuses a job that needs every member.
func (b *builder) checkNoneDrained(consequence string) error {
	drained := b.Drained()
	if len(drained) == 0 {
		return nil
	}
	h := b.Hosts.Node(drained[0])
	return facts.Refusal(checkname.Drained, h.Address, fmt.Sprintf("%s is %s, so %s.", h.Node, h.Drain, consequence), facts.EndDrain(drained...))
}

// setDrainedAside takes the drained members out of the roster's voters, so that they get no steps.
func (b *builder) setDrainedAside(r *roster) error {
	for _, s := range r.voters {
		if s.Host.IsDrained() {
			r.drained = append(r.drained, s.Name)
			b.note("%s is %s, and is left as it is. After etcdwiz restart %[1]s, apply brings it to the file.", s.Name, s.Host.Drain)
		} else if s.Host.Drain != nil {
			b.step(s.Name, "enable", "End the drain, since etcd runs", EndDrain{})
		}
	}
	r.voters = where(r.voters, func(s facts.Seat) bool { return !s.Host.IsDrained() })
	switch {
	case len(r.drained) == 0:
		return nil
	case b.job.Kind == jobs.RotateCA || b.journal.Rotation == facts.AtOnce:
		return b.checkNoneDrained("it could not be given the new CA")
	case !r.hasQuorum && len(r.voters) < facts.Quorum(r.size()):
		return b.checkNoneDrained("the cluster has no quorum")
	}
	return nil
}
