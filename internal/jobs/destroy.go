package jobs

import (
	"slices"

	"etcdwiz/internal/checkname"
)

// Destroy removes etcd from the cluster's hosts.
type Destroy struct {
	// Purge deletes the data instead of setting it aside.
	Purge bool
}

const DestroyKind Kind = "destroy"

func init() { register(func() Job { return &Destroy{} }) }

func (*Destroy) Rules() Rules {
	return Rules{
		Kind: DestroyKind, Command: "destroy", EndsCluster: true, WantsName: true, Passes: Destruction,
		StoppedBy: slices.Concat(unreachable, []checkname.Name{checkname.Manifest}),
	}
}

func (*Destroy) Help() Help {
	return Help{
		Group: Building, Short: "Stop the cluster and remove what etcdwiz installed",
		Long: `Stop etcd on every host and remove what etcdwiz installed. The data is renamed
aside, unless --purge is given. The cluster's name must be typed, or given
with --confirm.`,
		Example: `  etcdwiz destroy
  etcdwiz destroy --purge --confirm prod`,
		Title: "Destroy", MenuLine: "Stop the cluster, and remove etcd from the hosts", Intro: "What should become of the cluster's data?",
	}
}

func (j *Destroy) Options() []Option {
	return []Option{
		{Flag: "purge", Usage: "delete the data too", Value: onOff{&j.Purge}, Label: "Data", Choices: []Choice{
			{"", "set aside", "It stays on each host, in a folder of its own."},
			{On, "delete", "It is deleted on every host, and cannot be brought back."},
		}},
	}
}
