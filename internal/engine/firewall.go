package engine

import (
	"context"
	"slices"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/topic"
)

// lookAgain observes the hosts afresh, with one topic, and leaves the job's own world as it is.
func (p *pass) lookAgain(ctx context.Context, t topic.Topic) (facts.World, error) {
	w, _, err := p.engine.world(ctx, look{cluster: p.cluster, sources: &p.sources, earlier: p.world, topics: topic.Set{t}})
	return w, err
}

// tryPaths looks at the hosts afresh, and returns the errors of the check network.
func (p *pass) tryPaths(ctx context.Context) error {
	return p.checkNetwork(ctx, topic.Probes, func(*facts.World) {})
}

// tryMoves is tryPaths for the ports and addresses that members are to move to.
func (p *pass) tryMoves(ctx context.Context) error {
	return p.checkNetwork(ctx, topic.Firewalls, func(w *facts.World) {
		// The plan does without a host that a check has found unfit.
		moves := lists.Where(plan.Moves(*w), func(m facts.Move) bool { return p.preview.Plan.Needs(m.Node) })
		w.MoveTrials = observe.TryMoves(ctx, p.engine.fleet, *w, moves)
	})
}

// checkNetwork reads a topic, lets addTrials add to the world, and returns the errors of the check network.
func (p *pass) checkNetwork(ctx context.Context, t topic.Topic, addTrials func(*facts.World)) error {
	if slices.Contains(p.waived, checkname.Network) {
		return nil
	}
	w, err := p.lookAgain(ctx, t)
	if err != nil {
		return err
	}
	addTrials(&w)
	// A host that has gone since the plan was made has no paths to fail.
	gone := w.Hosts.Where(func(h *facts.Host) bool { return p.preview.Plan.Needs(h.Node) }).Failures()
	findings := append(gone, check.Only(w, checkname.Network)...)
	if findings.Blocking() {
		return findings
	}
	return nil
}

// firewallWarnings say before a run what confirmFirewalls will find. They do not stop it: the rules that can be ended must be.
func firewallWarnings(w facts.World) facts.Findings {
	findings := check.UnmetFirewalls(w)
	for i := range findings {
		findings[i].Severity = facts.Warning
	}
	return findings
}

// confirmFirewalls fails a job that has done all its steps, unless every firewall is seen to do as the file says.
// A restore or a recovery only warns, because to run it again would replace the data again.
func (p *pass) confirmFirewalls(ctx context.Context, result Result) (Result, error) {
	if !p.rules.Converges() || !p.cluster.Firewall.On() || slices.Contains(p.waived, checkname.Firewall) {
		return result, nil
	}
	w := *p.world
	if result.Changed {
		var err error
		w, err = p.lookAgain(ctx, topic.Firewalls)
		if err != nil {
			return result, err
		}
	}
	faults := slices.DeleteFunc(check.Only(w, checkname.Firewall, checkname.FirewallRules), func(f facts.Finding) bool { return f.Severity != facts.Error })
	faults = append(faults, unseenFirewalls(w)...)
	if len(faults) == 0 {
		return result, nil
	}
	result.Summary = "The rest is done, but not every firewall is known to do as the file says."
	return result, faults
}

// unseenFirewalls names the hosts that are out of reach. Any of them may have a rule which the file has ended.
func unseenFirewalls(w facts.World) facts.Findings {
	return lists.Map(w.Hosts.With(facts.HostUnreached), func(h *facts.Host) facts.Finding {
		return facts.Finding{
			Check: checkname.Firewall, Severity: facts.Error, Address: h.Address,
			Summary: h.Address + " cannot be reached, so its firewall may still let in what the file does not.",
			Fix:     facts.Say("Bring that host back, or take its node out of the file. Then run etcdwiz apply.").RunningJob(&jobs.Apply{}),
		}
	})
}
