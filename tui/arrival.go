package tui

import (
	"context"
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// arrival is for a cluster file without a state folder: a cluster still to be built, or a colleague's.
type arrival struct {
	awaitedTask
	app     *app
	cluster *spec.Cluster
	status  report.Status
	err     error
	scroll  scroller
}

func newArrival(a *app, c *spec.Cluster) *arrival {
	s := &arrival{app: a, cluster: c}
	a.nodes = c.Nodes
	s.spawn(a, func(ctx context.Context, post func(func())) {
		status, err := a.engine.Status(ctx, c)
		post(func() { s.status, s.err, s.running = status, err, false })
	})
	return s
}

func (s *arrival) answering() bool {
	return slices.ContainsFunc(s.status.Members, func(m report.Member) bool {
		return m.State == report.Serving || m.State == report.NoQuorum
	})
}

func (s *arrival) keys() []binding {
	apply := binding{keys: keyApply, label: "plan", help: "See what it takes to bring the hosts to the file", run: func() {
		op := newOperation(s.app, s.cluster, applyRequest(s.app), "Apply")
		op.intro, op.back = "This brings the hosts to "+s.app.fileName()+".", s.app.pop
		op.start()
		s.app.push(op)
	}}
	watch := binding{keys: "1", label: "dashboard", help: "Watch the cluster", run: func() { s.app.replace(newDashboard(s.app, s.cluster)) }}
	switch {
	case s.running:
	case s.answering():
		watch.keys = keyGoOn + " " + watch.keys
		return []binding{watch, apply}
	default:
		apply.keys = keyGoOn + " " + apply.keys
	}
	return []binding{apply, watch}
}

func (s *arrival) view(width, _ int) frame {
	intro := fmt.Sprintf("%s describes %s, and this machine has no state for them.", clean(s.app.fileName()), facts.Count(len(s.cluster.Nodes), "member"))
	var members []string
	verdict := "No member answers. Press enter to see the plan that builds the cluster."
	switch {
	case s.running:
		verdict = s.app.spinner() + " Asking the hosts whether the cluster runs."
	case s.answering():
		verdict = "The cluster runs. Press enter to watch it."
	}
	if len(s.status.Members) > 0 {
		members = memberTable(s.status, -1, width)
	}
	return frame{
		title: heading(bold(clean(s.cluster.Name))), scroll: &s.scroll,
		body: sections(painted(bold, hang("  ", intro, width)), hang("  ", verdict, width), members, s.app.errorLines(s.err, width)),
	}
}
