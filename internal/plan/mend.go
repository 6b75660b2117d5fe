package plan

import (
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Mend runs the commands of a finding's fix, all of which can be undone.
type Mend struct {
	harmless
	Finding facts.Finding
}

// Restarts reports whether the commands start etcd anew.
func (a Mend) Restarts() bool {
	return slices.ContainsFunc(a.Finding.Fix.Commands(), func(c facts.Command) bool { return c.Undo.Restarts })
}

// Mends plans the fixes that are safe now, cause first. tried reports whether a step has had its one chance.
// A host gets one step at most, since the next look may find other faults, or find them on other lines.
func Mends(w facts.World, findings facts.Findings, tried func(Step) bool) Plan {
	var p Plan
	var passed []string
	for _, f := range findings {
		i := slices.IndexFunc(w.Hosts, func(h *facts.Host) bool { return h.Address == f.Address })
		if i < 0 || slices.Contains(passed, f.Address) {
			continue
		}
		step, held := mendStep(w, w.Hosts[i], f)
		isDue := f.Fix.IsSafe() && held == "" && !tried(step)
		if isDue {
			step.Stage = len(p.Steps)
			p.Steps = append(p.Steps, step)
		}
		if held != "" {
			p.Notes = append(p.Notes, held)
		}
		// Whatever else is wrong on this host may follow from that error.
		if isDue || f.Severity == facts.Error {
			passed = append(passed, f.Address)
		}
	}
	if len(p.Steps) > 0 {
		p.Notes = append(p.Notes, "Each host keeps the old files and modes in "+render.Paths(spec.Member{}).Mended+". After each step, doctor looks again.")
	}
	return p
}

// mendStep words a safe fix as a step. held says why that may not run now.
func mendStep(w facts.World, h *facts.Host, f facts.Finding) (step Step, held string) {
	if !f.Fix.IsSafe() {
		return step, ""
	}
	var scripts []string
	for _, c := range f.Fix.Commands() {
		scripts = append(scripts, string(c.Script))
	}
	action := Mend{Finding: f}
	step = Step{Node: h.Node, Label: "mend", Summary: "Mend: " + f.Summary, Diff: strings.Join(scripts, "\n"), Action: action}
	if !action.Restarts() {
		return step, ""
	}
	risk := w.StartRisk(h)
	removesRisk := risk == facts.ForcesNewCluster && f.Check == checkname.ForceNewCluster
	voters := len(facts.Voters(w.Hosts.Membership()))
	serving := len(w.Hosts.Serving())
	switch {
	case risk != facts.NoStartRisk && !removesRisk:
		return step, risk.Sentence(h)
	case !h.Etcd.Serving && !h.Etcd.Blind:
		return step, ""
	case serving < voters || h.Etcd.Blind:
		return step, h.Address + " is not restarted until every member is seen to serve."
	case len(h.ChangesSinceStart()) > 0:
		return step, h.Address + " is not restarted, because that would also bring in a change that nobody has tried: " + h.ChangesSinceStart()[0] + "."
	case voters < 3:
		step.Summary += " The cluster pauses for the restart."
	}
	return step, ""
}

// OnlyMends reports whether a plan of another job does nothing that needs a decision: it leaves the data,
// the members, the users and the version alone, and wants no word typed.
func (p Plan) OnlyMends() bool {
	needsDecision := func(s Step) bool {
		switch s.Action.(type) {
		case Prepare, Install, Write, Start, Await, Restart, Schedule, OpenFirewall, TryPaths, TryMoves, IssueAdmin, Finish:
			return false
		}
		return true
	}
	return len(p.Confirmations) == 0 && !slices.ContainsFunc(p.Steps, needsDecision)
}
