package jobs

import "time"

// Restart starts the members that are down, and restarts the others in turn.
type Restart struct {
	// Nodes is empty for all.
	Nodes []string
	Pause time.Duration `json:",omitempty"`
}

const RestartKind Kind = "restart"

func init() { register(func() Job { return &Restart{} }) }

func (j *Restart) Rules() Rules {
	return Rules{
		Kind: RestartKind, Command: "restart",
		// Members that are down can be started while a host is unreachable. The plan then restarts no other.
		StoppedBy: unstartable,
		// Starting them may be what it takes to finish a restore or a recovery, or to give it up.
		Passes: Refounding,
		Nodes:  j.Nodes, Pause: j.Pause,
	}
}

func (*Restart) Help() Help {
	return Help{
		Group: Upkeep, Short: "Restart the members, one at a time",
		Long: `Start the members that are down, then restart the others one at a time, the
leader last. No file changes. A drained member starts only if it is named.`,
		Example: `  etcdwiz restart
  etcdwiz restart etcd2 --yes`,
		Title: "Restart", MenuLine: "Restart it, or start it if it is down",
	}
}

func (j *Restart) Options() []Option {
	return []Option{
		{Usage: "[NODE...]", Value: list{&j.Nodes}},
		pauseOption(&j.Pause),
	}
}
