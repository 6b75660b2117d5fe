package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"etcdwiz/internal/event"
	"etcdwiz/internal/plan"
)

func TestATerminalKeepsOnlyWhatMattersOfARun(t *testing.T) {
	screen := vt.NewEmulator(60, 5)
	// A terminal's driver adds the carriage return.
	_, _ = screen.WriteString("\x1b[20h")
	line := &progressLine{out: screen, width: screen.Width}
	steps := []event.Step{
		{Summary: "Note on the hosts", IsBookkeeping: true}, {Node: "etcd1", Summary: "Install etcd"}, {Node: "etcd1", Summary: "Restart etcd", Disrupts: true},
	}
	tell := func(kind event.Kind, i int) {
		line.take(event.Event{Kind: kind, At: time.Date(2030, 1, 2, 3, 4, 5, 0, time.Local), Index: i, Step: steps[i], Steps: steps})
	}
	tell(event.Planned, 0)
	for i := range 2 {
		tell(event.Started, i)
		tell(event.Done, i)
	}
	tell(event.Started, 2)
	same(t, strings.TrimSpace(screen.String()), "03:04:05  etcd1  Restart etcd\n▓▓▓▓▓▓▓▓░░░░░░░░ 1 of 2  etcd1: Restart etcd")
	tell(event.Done, 2)
	same(t, strings.TrimSpace(screen.String()), "03:04:05  etcd1  Restart etcd")
}

func TestACompactPlanSaysEachThingOnce(t *testing.T) {
	var out strings.Builder
	printCompactPlan(&out, plan.Plan{Steps: []plan.Step{
		{Summary: "Mark the hosts", Action: plan.Begin{}},
		{Node: "a", Stage: 1, Summary: "Write etcd.env", Diff: "+ETCD_NAME=a", Action: plan.Write{FirstStart: true}},
		{Node: "b", Stage: 1, Summary: "Write etcd.env", Diff: "+ETCD_NAME=b", Action: plan.Write{FirstStart: true}},
	}}, 2)
	same(t, out.String(), "Plan, 2 steps:\n  all 2  Write etcd.env\netcdwiz plan shows the new members' files.\n")
}

func TestAFullPlanNamesWhoTakesEachStep(t *testing.T) {
	var out strings.Builder
	printPlan(&out, plan.Plan{Steps: []plan.Step{{Summary: "Create the CA"}, {Node: "a", Summary: "Start etcd"}}})
	same(t, out.String(), "Plan, 2 steps:\n  cluster  Create the CA\n  a        Start etcd\n")
}
