package plan

import (
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

func init() {
	register(func(t tools, options *jobs.Drain) planner { return &drainJob{tools: t, options: options} })
}

// drainJob stops one member until the operator restarts it.
type drainJob struct {
	tools
	options *jobs.Drain
}

func (j *drainJob) phases() []phase {
	return []phase{j.world.checkFormed, j.drain}
}

func (j *drainJob) drain() error {
	if len(j.options.Nodes) != 1 {
		return facts.Refusal(checkname.Member, "", "A drain is for one member.", facts.Say("Name it, as in etcdwiz drain NODE."))
	}
	r := j.world.presentRoster()
	s, err := j.world.voterCalled(r, j.options.Nodes[0])
	if err != nil {
		return err
	}
	comeBack := " It stays stopped until etcdwiz restart " + s.Name + "."
	if s.Host.IsDrained() && !s.Host.Drain.ForReboot {
		j.plan.Outcome = fmt.Sprintf("Nothing to do: %s is %s.%s", s.Name, s.Host.Drain, comeBack)
		return nil
	}
	others := r.others(s)
	if left := StopsMember.Leaves(others); !left.HaveQuorum() {
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("Without %s, only %d of %s would serve, which is no quorum.", s.Name, left.Up, facts.Count(left.All, "voter")), j.howToGainVoters(left))
	}
	j.plan.disruptiveStep(s.Name, "drain", "Hand any leadership over, stop etcd and keep it stopped (then %s)", Drain{}, others)
	j.plan.Outcome = s.Name + " is drained." + comeBack
	return nil
}

func (j *drainJob) howToGainVoters(left Votes) facts.Fix {
	switch {
	case left.All < 3:
		return facts.Say("Only a cluster of three or more can spare a member. etcdwiz reboot works on a smaller one, with a pause.")
	case len(j.world.Drained()) > 0:
		return facts.EndDrain(j.world.Drained()...)
	}
	return facts.AskDoctor("Run etcdwiz doctor to see why another member does not serve, and mend that first.")
}

// Drain stops a member, keeps it from starting at boot, and notes on its host who did that.
type Drain struct {
	notFromFile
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
type EndDrain struct{ noDisruption }

// voterCalled finds a node that is a member with data.
func (w *forecast) voterCalled(r *roster, name string) (facts.Seat, error) {
	if failure := w.Hosts.Node(name).Failure; failure != nil {
		return facts.Seat{}, facts.Findings{*failure}
	}
	voter, found := lists.Find(r.voters, func(s facts.Seat) bool { return s.Name == name })
	if !found {
		return facts.Seat{}, facts.Refusal(checkname.Member, "", name+" is not a member that has its data.", facts.AskDoctor("Run etcdwiz doctor to see why."))
	}
	return voter, nil
}

// checkNoneDrained refuses a job that needs every member.
func (w *forecast) checkNoneDrained(consequence string) error {
	drained := w.Drained()
	if len(drained) == 0 {
		return nil
	}
	h := w.Hosts.Node(drained[0])
	return facts.Refusal(checkname.Drained, h.Address, fmt.Sprintf("%s is %s, so %s.", h.Node, h.Drain, consequence), facts.EndDrain(drained...))
}
