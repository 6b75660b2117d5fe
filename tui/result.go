package tui

import (
	"cmp"
	"context"
	"fmt"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// resultScreen does one piece of work that has no plan, and shows what came of it.
type resultScreen[T any] struct {
	awaitedTask
	dashboard *dashboard
	name      string
	draw      func(result T, width int) []string
	result    T
	err       error
	// progress, if any, says how far a download has got.
	progress string
	// writes means that the work cannot be called off, and that its dialog is spent once it succeeds.
	writes bool
	// succeeded, if set, is called once the work has ended well.
	succeeded func(T)
	scroll    scroller
}

// showResult starts work, and then has draw lay out its result.
func showResult[T any](d *dashboard, name string, draw func(result T, width int) []string, work func(context.Context, engine.Transfer) (T, error)) *resultScreen[T] {
	r := &resultScreen[T]{dashboard: d, name: name, draw: draw}
	r.spawn(d.app, func(ctx context.Context, post func(func())) {
		result, err := work(ctx, func(node string, done, total int64) {
			post(func() {
				r.progress = fmt.Sprintf("%s %s %s of %s", elide(clean(node), 16), bar(done, total, 20), facts.Size(done), facts.Size(total))
			})
		})
		post(func() {
			r.running, r.result, r.err = false, result, err
			if err == nil && r.succeeded != nil {
				r.succeeded(result)
			}
		})
	})
	d.app.push(r)
	return r
}

// showReport is showResult for work that only reads the cluster.
func showReport[T any](d *dashboard, name string, draw func(result T, width int) []string, read func(context.Context, *spec.Cluster) (T, error)) {
	c := d.cluster
	showResult(d, name, draw, func(ctx context.Context, _ engine.Transfer) (T, error) { return read(ctx, c) })
}

// mustWait reports whether the work would go on unseen if the screen were left.
func (r *resultScreen[T]) mustWait() bool { return r.writes && r.running }

func (r *resultScreen[T]) keys() []binding {
	back := r.dashboard.app.backKey()
	switch {
	case r.mustWait():
		return []binding{{keys: keyBack + " " + keyQuit + " " + keyOperations, blocked: "This takes only a moment."}}
	case r.running:
		return []binding{back}
	case r.writes && r.err == nil:
		back.run = r.dashboard.reopen
	}
	back.keys += " " + keyGoOn
	return []binding{back}
}

func (r *resultScreen[T]) view(width, _ int) frame {
	f := frame{title: clusterHeading(r.dashboard.cluster.Name, r.name), scroll: &r.scroll}
	switch {
	case r.running:
		f.body = r.dashboard.app.waitLine(cmp.Or(r.progress, "One moment."))
	case r.err != nil:
		f.body = r.dashboard.app.errorLines(r.err, width)
	default:
		f.body = r.draw(r.result, width)
	}
	return f
}
