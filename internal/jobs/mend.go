package jobs

// Mend is doctor --fix. Its steps come from findings, and it needs no cluster file.
type Mend struct {
	// Nodes is no option. In the history it names the host that a step has mended.
	Nodes []string
}

const MendKind Kind = "doctor --fix"

func (j *Mend) Rules() Rules    { return Rules{Kind: MendKind, Command: "doctor --fix", Nodes: j.Nodes} }
func (*Mend) Help() Help        { return Help{Title: "Fix"} }
func (*Mend) Options() []Option { return nil }
