package jobs

import "time"

// Apply founds the cluster if it has not formed, and otherwise brings it to the file.
type Apply struct {
	// SetAside names the nodes whose hosts run a lone etcd that may be stopped, although it holds keys.
	SetAside []string      `json:",omitempty"`
	Pause    time.Duration `json:",omitempty"`
}

const ApplyKind Kind = "apply"

func init() { register(func() Job { return &Apply{} }) }

func (j *Apply) Rules() Rules {
	return Rules{
		Kind: ApplyKind, Command: "apply", Applies: Always, Needs: Needs{Topics: toConverge, GivesUpLoneEtcds: true},
		Passes: Refounding, Nodes: j.SetAside, Pause: j.Pause,
		// The screens have saved their edit of the file by then.
		OfferedOnceApproved: true,
	}
}

func (*Apply) Help() Help {
	return Help{
		Group: Building, Short: "Bring the hosts to the cluster file",
		Long: `Check the hosts, show the plan, and run it once it is accepted. If a run is
cut short, apply again: it goes on from what it finds on the hosts.

The first ctrl+c stops at the next safe point, and a second leaves at once.`,
		Example: `  etcdwiz apply
  etcdwiz apply --yes --json`,
		Title: "Apply", MenuLine: "Plan the changes made to it elsewhere",
	}
}

func (j *Apply) Options() []Option {
	return []Option{
		{Flag: "set-aside", Usage: "stop the one-member etcd on the host of `NODE` although it holds keys; repeatable", Value: list{&j.SetAside}},
		pauseOption(&j.Pause),
	}
}

// bootstrap is what the journal calls an Apply on a cluster that has not formed yet.
type bootstrap struct{ Apply }

const BootstrapKind Kind = "bootstrap"

func (j *bootstrap) Rules() Rules {
	rules := j.Apply.Rules()
	rules.Kind, rules.FinishedBy = BootstrapKind, ApplyKind
	return rules
}
