package jobs

import "etcdwiz/internal/topic"

// Recover founds the cluster anew from its freshest survivor.
type Recover struct {
	// Lost are the nodes that count as lost although they have data.
	Lost []string `json:"Nodes"`
}

const RecoverKind Kind = "recover"

func init() { register(func() Job { return &Recover{} }) }

func (j *Recover) Rules() Rules {
	return Rules{
		Kind: RecoverKind, Command: "recover", Noun: "recovery", Applies: Always, Refounds: true, LeavesOut: true, Tolerates: disasters, WantsName: true,
		Passes: DataInDoubt, Nodes: j.Lost,
		// A blocked path could be blamed on the survivor, and so stop a recovery that works without the other hosts.
		Needs: Needs{Topics: topic.Set{topic.MoveTrials, topic.LogPositions, topic.ClientHosts}, Without: topic.Set{topic.Probes}},
	}
}

func (*Recover) Help() Help {
	return Help{
		Group: Recovering, Short: "Rebuild the cluster from its best survivor, after the quorum is lost",
		Long: `Show what each member has left, found the cluster anew from the freshest, and
have the other hosts join it. All old data is set aside. If starting the
members would be enough, this refuses.`,
		Example: `  etcdwiz recover
  etcdwiz recover --confirm prod --fenced etcd2 --fenced etcd3`,
		Title: "Recover", MenuLine: "Rebuild from a survivor, if the quorum is lost", Intro: "Should any member count as lost although it still has data?",
	}
}

func (j *Recover) Options() []Option {
	return []Option{
		{
			Flag: "lost", Usage: "count `NODE` as lost although it has data; repeatable", Value: list{&j.Lost},
			Label: "Lost", Placeholder: "none", Hint: "Members whose data is to be given up although their hosts answer. Wiped and unreachable ones count as lost anyway.",
		},
	}
}
