package golden

import (
	"fmt"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

// field gives each line of a value its label. An empty value has no lines.
func field(label, value string) (text string) {
	for line := range strings.Lines(value) {
		text += strings.TrimRight(label+" "+line, " \n") + "\n"
	}
	return text
}

// Findings is all that an operator or a script is told of the findings.
func Findings(findings facts.Findings) (text string) {
	if len(findings) == 0 {
		return "no findings\n"
	}
	for _, f := range findings {
		text += field(string(f.Severity), string(f.Check)+" "+f.Address)
		text += field("  summary:", f.Summary)
		text += field("  brief:", f.Brief)
		text += field("  evidence:", strings.Join(f.Evidence, "\n"))
		for _, line := range f.Fix {
			text += fixLine(line)
		}
	}
	return text
}

func fixLine(line facts.FixLine) string {
	wordsLabel, scriptLabel := "  fix:", "  on "+line.Command.Address+":"
	if line.ByHand {
		wordsLabel = "  by hand:"
	}
	if line.Command.Undo != nil {
		scriptLabel = "  undoable," + scriptLabel[1:]
	}
	text := field(wordsLabel, line.Words)
	text += field("  on screens:", line.ScreenWords)
	text += field(scriptLabel, string(line.Command.Script))
	return text + field("  run: etcdwiz", strings.Join(line.Command.Args, " "))
}

// Plan is all that an operator is told of a plan. Each step begins with its stage, its node and its action.
func Plan(p plan.Plan) string {
	text := field("note:", strings.Join(p.Notes, "\n"))
	for _, c := range p.Confirmations {
		text += field(fmt.Sprintf("--%s %s:", c.Flag, c.Word), c.Text)
	}
	stage := 0
	for i, s := range p.Steps {
		if i == 0 || s.Stage != p.Steps[i-1].Stage {
			stage++
		}
		where := strings.TrimSpace(fmt.Sprint(stage, " ", s.Node))
		text += fmt.Sprintf("%s %s [%s] %s\n", where, plan.ActionName(s.Action), s.Label, s.Summary)
		text += field("    |", s.Diff)
	}
	if p.More {
		text += "more is planned afterwards\n"
	}
	return text + field("outcome:", p.Outcome)
}
