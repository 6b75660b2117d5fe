package tui

import (
	"context"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/spec"
)

// doctorScreen runs every check on the cluster, and shows the findings.
type doctorScreen struct {
	awaitedTask
	app      *app
	cluster  *spec.Cluster
	findings facts.Findings
	// err is why the checks could not run.
	err error
	at  time.Time
	// mend opens doctor --fix.
	mend func()
	// exitText is printed on the way out.
	exitText string
	scroll   scroller
}

func (d *doctorScreen) start() {
	d.app.engine.RetryLogins()
	d.findings, d.err, d.scroll = nil, nil, scroller{}
	d.spawn(d.app, func(ctx context.Context, post func(func())) {
		findings, err := d.app.engine.Doctor(ctx, d.cluster)
		post(func() { d.running, d.findings, d.err, d.at = false, findings, err, time.Now() })
	})
}

func (d *doctorScreen) exitReport() (string, error) { return d.exitText, nil }

func checkAgainKey(isRunning bool, start func()) binding {
	again := binding{keys: "r", label: "check again", help: "Run the checks again", run: start}
	if isRunning {
		again.blocked = "The checks are still running."
	}
	return again
}

func (d *doctorScreen) keys() []binding {
	table := []binding{checkAgainKey(d.running, d.start)}
	if len(d.findings) > 0 {
		table = append(table, binding{keys: "f", label: "fix", help: "Plan the fixes that are safe, and run them once you accept", run: d.mend})
	}
	if len(d.findings) > 0 && !d.app.options.Quiet {
		table = append(table, binding{keys: "p", label: "print and quit", help: "Leave, and print the findings with no line wrapped", run: func() {
			d.exitText = plain.Findings(d.findings) + "\n" + d.findings.Tally()
			d.app.quit()
		}})
	}
	return append(table, d.app.backKey())
}

func (d *doctorScreen) view(width, _ int) frame {
	f := frame{title: clusterHeading(d.cluster.Name, "Doctor"), scroll: &d.scroll}
	inner := width - 2
	switch {
	case d.running:
		f.body = hang(d.app.spinner()+" ", "Reading the hosts: settings, certificates, disks and the paths between them.", inner)
	case d.err != nil:
		f.body = sections([]string{bold("The checks could not run.")}, findingLines(facts.Explain(d.err), inner))
	case len(d.findings) == 0:
		f.body = []string{goodMark + " " + d.findings.Tally()}
	default:
		f.body = sections([]string{bold(d.findings.Tally())}, findingLines(d.findings, inner))
	}
	f.body = indented(f.body)
	if !d.running {
		f.corner = faint("checked at " + d.at.Format(time.TimeOnly))
	}
	return f
}

func (d *dashboard) openDoctor() {
	doctor := &doctorScreen{app: d.app, cluster: d.cluster, mend: func() { d.operate("Fix", "", &jobs.Mend{}, nil) }}
	doctor.start()
	d.app.push(doctor)
}
