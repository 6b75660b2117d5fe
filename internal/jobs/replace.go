package jobs

import "time"

// Replace rebuilds members that are dead or have lost their data.
type Replace struct {
	Nodes []string
	Pause time.Duration `json:",omitempty"`
}

const ReplaceKind Kind = "replace"

func init() { register(func() Job { return &Replace{} }) }

func (j *Replace) Rules() Rules {
	return Rules{
		Kind: ReplaceKind, Command: "replace", FinishedBy: ApplyKind, Applies: Always, Tolerates: withoutCA,
		Needs:  Needs{Topics: toConverge, OldMembers: true},
		Passes: Refounding, Nodes: j.Nodes, Pause: j.Pause,
	}
}

func (*Replace) Help() Help {
	return Help{
		Group: Upkeep, Short: "Rebuild a member that is dead or has lost its data",
		Long: `Take a member off the list, set its data aside, and have it join afresh. To
move it to another host, change its address in the cluster file first. The
other members must have a quorum.`,
		Example: `  etcdwiz replace etcd2`,
		Title:   "Replace", MenuLine: "Rebuild it, if it is dead or has lost its data",
	}
}

func (j *Replace) Options() []Option {
	return []Option{
		{Usage: "NODE...", Advice: "name the member to rebuild, as in 'etcdwiz replace etcd2'", Value: list{&j.Nodes}},
		pauseOption(&j.Pause),
	}
}
