package jobs

// Drain stops one member until the operator restarts it.
type Drain struct {
	// Nodes has one entry. The state folder keeps it as a list.
	Nodes []string
}

const DrainKind Kind = "drain"

func init() { register(func() Job { return &Drain{} }) }

func (j *Drain) Rules() Rules {
	return Rules{
		Kind: DrainKind, Command: "drain",
		// The plan counts an unreachable member as down.
		StoppedBy: unstartable,
		Nodes:     j.Nodes,
	}
}

func (*Drain) Help() Help {
	return Help{
		Group: Upkeep, Short: "Stop a member for work on its host",
		Long: `Hand the leadership over and stop the member, if the others keep a quorum. It
stays stopped, across reboots and apply, until 'etcdwiz restart NODE'.`,
		Example: `  etcdwiz drain etcd2`,
		Title:   "Drain", MenuLine: "Stop it for work on its host, until it is restarted",
	}
}

func (j *Drain) Options() []Option {
	return []Option{
		{Usage: "NODE", Advice: "name one member, as in 'etcdwiz drain etcd2'", Value: list{&j.Nodes}},
	}
}
