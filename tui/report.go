package tui

import (
	"cmp"
	"context"

	"etcdwiz/internal/facts"
)

// report does one piece of work that has no plan, and shows what came of it.
type report struct {
	background
	dashboard *dashboard
	name      string
	lines     func(width int) []string
	err       error
	// progress, if any, says how far the work has got.
	progress string
	// writes means that the work cannot be called off, and that its dialog is spent once it succeeds.
	writes bool
	scroll scroller
}

// report starts work, which returns what draws its result.
func (d *dashboard) report(name string, writes bool, work func(context.Context) (func(width int) []string, error)) {
	r := &report{dashboard: d, name: name, writes: writes, background: background{running: true}}
	r.cancel = d.app.spawn(func(ctx context.Context, post func(func())) {
		lines, err := work(ctx)
		post(func() { r.running, r.lines, r.err = false, lines, err })
	})
	d.app.push(r)
}

func (r *report) keys() []binding {
	back := r.dashboard.app.backKey()
	switch {
	case r.writes && r.running:
		back.blocked = "This takes only a moment."
	case r.writes && r.err == nil:
		back = binding{keys: "enter esc q", label: "dashboard", help: "Go back to the dashboard", run: r.dashboard.uncover}
	}
	return []binding{back}
}

func (r *report) view(width, _ int) frame {
	f := frame{title: clusterHeading(r.dashboard.cluster.Name, r.name), scroll: &r.scroll}
	switch {
	case r.running:
		f.body = []string{"  " + r.dashboard.app.spinner() + " " + cmp.Or(r.progress, "One moment.")}
	case r.err != nil:
		f.body = indented(findingLines(facts.Explain(r.err), width-2))
	default:
		f.body = r.lines(width)
	}
	return f
}
