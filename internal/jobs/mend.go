package jobs

import "etcdwiz/internal/lists"

// Mend is doctor --fix. Its steps are the findings' fixes that can be undone.
type Mend struct {
	// Tried is no option. It holds the fixes that have had their one chance in this run.
	Tried []TriedFix
}

// TriedFix is the commands of a fix, and the node that they were run for.
type TriedFix struct{ Node, Commands string }

const MendKind Kind = "fix"

func (j *Mend) Rules() Rules {
	var nodes []string
	for _, fix := range j.Tried {
		nodes = lists.AppendNew(nodes, fix.Node)
	}
	// While another job is unfinished, doctor's first error says so. A fix may be what lets that job go on.
	return Rules{Kind: MendKind, Command: "doctor --fix", Diagnoses: true, Passes: Destruction, Nodes: nodes}
}

func (*Mend) Help() Help        { return Help{Title: "Fix"} }
func (*Mend) Options() []Option { return nil }
