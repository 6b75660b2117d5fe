package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/render"
)

// recordsPause is the time between two looks at the records.
const recordsPause = 2 * time.Second

// records shows what DNS discovery needs published, and waits until every host resolves it.
// The hosts ask only once the operator says so, since resolvers remember that a name was missing.
type records struct {
	task
	wizard   *wizard
	zone     render.Zone
	findings facts.Findings
	// looking lasts from the first look until one has passed.
	looking, passed bool
}

func (r *records) stop() {
	r.close()
	*r = records{wizard: r.wizard, zone: r.zone}
}

func (r *records) start() {
	a, cluster := r.wizard.app, r.wizard.cluster()
	if r.looking || r.passed || slices.Contains(a.options.Skip, "dns") {
		return
	}
	r.looking = true
	a.engine.RetryLogins()
	r.spawn(a, func(ctx context.Context, post func(func())) {
		for {
			findings, err := a.engine.CheckRecords(ctx, cluster)
			findings = append(findings, facts.Explain(err)...)
			passed := !findings.Blocking()
			post(func() { r.findings, r.looking, r.passed = findings, !passed, passed })
			if passed {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(recordsPause):
			}
		}
	})
}

func (r *records) gate() gate {
	if r.looking {
		return gateWaiting
	}
	return gateOpen
}

func (r *records) keys() []binding {
	other, label := render.Dnsmasq, "for dnsmasq"
	if r.zone == render.Dnsmasq {
		other, label = render.BIND, "for BIND"
	}
	return []binding{
		{keys: "right left", shown: "←→", label: label, help: "Write the records " + label, run: func() { r.zone = other }},
		r.wizard.app.copyKey("the records", r.text),
	}
}

func (r *records) lines() []string {
	return lists.Map(render.Records(r.wizard.cluster()), func(record render.Record) string { return record.Line(r.zone) })
}

// text is the records for the terminal's own screen, where no line is broken.
func (r *records) text() string { return strings.Join(r.lines(), "\n") }

func (r *records) view(width int) []string {
	all := r.lines()
	lines := lists.FlatMap(all, func(line string) []string { return hang("  ", clean(line), width) })
	if len(lines) > len(all) {
		lines = append(lines, painted(faint, hang("  ", "y copies them unbroken. q prints them, and keeps your answers.", width))...)
	}
	state := hang("  ", "Press enter once they are published. Each host then looks them up.", width)
	switch {
	case r.passed:
		state = hang("  "+goodMark+" ", "Every host resolves the records that its member needs.", width)
	case r.looking && r.findings != nil:
		// The first fault stays in sight above the records; all of them follow in full.
		state = slices.Concat(
			hang("  "+r.wizard.app.spinner()+" ", "Waiting for the records; the hosts keep asking.", width),
			hang("  "+badMark+" ", clean(r.findings[0].Summary), width))
	case r.looking:
		state = hang("  "+r.wizard.app.spinner()+" ", "Asking each host how it resolves them.", width)
	}
	return sections(state, lines, indented(r.wizard.app.findingLines(r.findings, width-2)))
}
