package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/report"
)

// findingsView runs doctor's checks, and opens what mends a finding. Until they are done, it shows what the watch knows.
type findingsView struct {
	awaitedTask
	dashboard *dashboard
	checked   facts.Findings
	// checkedAt is zero unless checked still holds. checkedState is how the cluster stood when the checks began.
	checkedAt    time.Time
	checkedState string
	// err is why the checks could not run.
	err    error
	at     int
	scroll scroller
}

// stateOf sums up what, by changing, would outdate the checks.
func stateOf(s report.Status) string {
	return fmt.Sprint(lists.Map(s.Members, func(m report.Member) string { return fmt.Sprint(m.State, m.Alarms) }))
}

func (v *findingsView) title() string {
	if count := len(v.faults()); count > 0 {
		return fmt.Sprintf("Findings (%d)", count)
	}
	return "Findings"
}

func (v *findingsView) open() {
	v.dashboard.app.engine.RetryLogins()
	v.at = 0
	v.check()
}

func (v *findingsView) check() {
	d, c := v.dashboard, v.dashboard.cluster
	v.checkedAt, v.err, v.checkedState = time.Time{}, nil, stateOf(d.status)
	v.spawn(d.app, func(ctx context.Context, post func(func())) {
		findings, err := d.app.engine.Doctor(ctx, c)
		post(func() {
			v.running, v.checked, v.err = false, findings, err
			if err == nil {
				v.checkedAt = time.Now()
			}
		})
	})
}

// recheckGap keeps a member that comes and goes from having the hosts examined without a pause.
const recheckGap = 5 * time.Second

// follow gives up the checks' findings once the members have changed. While the view is open, it checks again.
func (v *findingsView) follow(s report.Status, isOpen bool) {
	switch {
	case v.checkedAt.IsZero() || stateOf(s) == v.checkedState:
	case !isOpen:
		v.checkedAt = time.Time{}
	case time.Since(v.checkedAt) > recheckGap:
		v.check()
	}
}

func (v *findingsView) faults() facts.Findings {
	d := v.dashboard
	if v.checkedAt.IsZero() {
		return d.app.faults(d.liveFindings())
	}
	unchecked := lists.Where(d.lastingFindings(), func(live facts.Finding) bool {
		return !slices.ContainsFunc(v.checked, func(f facts.Finding) bool {
			return f.Check == live.Check && (f.Address == live.Address || live.Address == "" || f.Severity == facts.Error)
		})
	})
	return d.app.faults(slices.Concat(v.checked, unchecked).ErrorsFirst())
}

// member is the one on the selected finding's host, if there is one.
func (v *findingsView) member() string {
	faults := v.faults()
	if len(faults) == 0 {
		return ""
	}
	node, _ := v.dashboard.app.nodes.At(faults[min(v.at, len(faults)-1)].Address)
	return node.Name
}

func (v *findingsView) keys() []binding {
	d, faults := v.dashboard, v.faults()
	again := checkAgainKey(v.running, v.open)
	if len(faults) == 0 {
		return []binding{again}
	}
	v.at = min(v.at, len(faults)-1)
	selected := faults[v.at]
	mend := binding{keys: keyGoOn, help: "Open what mends the selected finding"}
	r, exists := remedyFor(selected)
	switch {
	case exists:
		mend.label, mend.run = r.label, func() { r.open(d) }
	case v.running:
		mend.blocked = "The checks are still looking for the cause."
	default:
		mend.blocked = "No job mends this one. Follow its advice; " + keyShell + " opens a shell on its host."
	}
	return slices.Concat([]binding{mend}, selectKeys(&v.at, len(faults), "finding"), []binding{again, d.app.copyKey(copyOf(selected))})
}

// copyOf is the commands of a finding's fix or, if it has none for a host, the whole finding.
func copyOf(f facts.Finding) (what string, text func() string) {
	commands := lists.Where(plain.Fix(f.Fix), func(line plain.Line) bool { return line.Command })
	hosts := lists.SortedUnique(lists.Map(lists.Where(f.Fix, func(line facts.FixLine) bool { return line.Command.Script != "" }),
		func(line facts.FixLine) string { return line.Command.Address }))
	if len(hosts) != 1 {
		return "the finding", func() string { return plain.Findings(facts.Findings{f}) }
	}
	return "the fix's commands", func() string {
		return strings.Join(lists.Map(commands, func(line plain.Line) string { return line.Text }), "\n")
	}
}

func checkAgainKey(isRunning bool, start func()) binding {
	again := binding{keys: keyAgain, label: "check again", help: "Run the checks again", run: start}
	if isRunning {
		again.blocked = "The checks are still running."
	}
	return again
}

func (v *findingsView) draw(width, _ int) frame {
	a, faults := v.dashboard.app, v.faults()
	f := frame{scroll: &v.scroll}
	switch {
	case v.running:
		f.body = hang("  "+a.spinner()+" ", "Reading the hosts: settings, certificates, disks and the paths between them.", width)
	case v.err != nil:
		f.body = sections([]string{"  " + bold("The checks could not run.")}, a.errorLines(v.err, width))
	case len(faults) == 0:
		f.body = []string{"  " + goodMark + " " + faults.Tally() + faint(" Checked at "+v.checkedAt.Format(time.TimeOnly)+".")}
	default:
		f.body = []string{"  " + bold(faults.Tally()) + faint(" Checked at "+v.checkedAt.Format(time.TimeOnly)+".")}
	}
	for i, fault := range faults {
		isSelected := i == min(v.at, len(faults)-1)
		lines := markedRow(a.faultLines(fault, width-2), isSelected)
		if r, exists := remedyFor(fault); exists && isSelected {
			lines = append(lines, "      "+bold(keyGoOn)+" "+accent(r.label))
		}
		f.body = sections(f.body, lines)
		if isSelected {
			f.focus = span{len(f.body) - len(lines), len(f.body)}
		}
	}
	if v.at == 0 {
		f.focus.start = 0
	}
	return f
}
