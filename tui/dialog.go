package tui

import (
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// dialog is one page of questions before an operation.
type dialog struct {
	app     *app
	cluster string
	page    page
	// check judges the answers; spec.Problems stand beside the fields that own them.
	check func() error
	// done runs on Enter, once the answers are valid and the page's gate is open.
	done func()

	form form
	err  error
	// waiting is an Enter that waits for the gate.
	waiting bool
	scroll  scroller
}

func (d *dashboard) ask(p page, check func() error, done func()) *dialog {
	q := &dialog{app: d.app, cluster: d.cluster.Name, page: p, check: check, done: done, form: form{app: d.app, all: p.fields}}
	q.form.focusOn(0)
	d.app.push(q)
	return q
}

// fieldProblem is an error that stands beside the field that owns key.
func fieldProblem(key, cause string) error { return spec.Problems{{Key: key, Cause: cause}} }

// required is the problem of an answer that is blank, or nil.
func required(answer, key, cause string) error {
	if strings.TrimSpace(answer) == "" {
		return fieldProblem(key, cause)
	}
	return nil
}

// fixedFields is for a page whose questions do not depend on its answers.
func fixedFields(fields []field) func() []field { return func() []field { return fields } }

func (q *dialog) enter() {
	if q.form.focused().takesOnlyCompletion && len(q.form.completions()) == 1 {
		q.form.complete()
	}
	q.err = q.check()
	if q.err != nil {
		q.form.focusOnProblem(q.problemOf)
		return
	}
	if q.page.submitted != nil {
		q.page.submitted()
	}
	q.waiting = true
	q.settle()
}

func (q *dialog) settle() {
	gate := q.page.gateState()
	if q.waiting && gate != gateWaiting {
		q.waiting = false
		if gate == gateOpen {
			q.done()
		}
	}
}

func (q *dialog) problemOf(f field) string {
	problems, _ := errors.AsType[spec.Problems](q.err)
	if p, found := lists.Find(problems, f.owns); found {
		return sentence(p.Cause)
	}
	return ""
}

func (q *dialog) typed(key tea.KeyMsg) bool {
	if key.Type == tea.KeyEnter {
		return false
	}
	q.form.continuePaste(key, q.waiting)
	q.waiting, q.err = false, nil
	return q.form.typed(key)
}

func (q *dialog) isTyping() bool { return q.form.isTyping() }

func (q *dialog) keys() []binding {
	return slices.Concat(
		[]binding{{keys: keyGoOn, label: "continue", help: "Go on", run: q.enter}},
		q.form.keys(),
		[]binding{q.app.backKey()})
}

func (q *dialog) busy() bool { return q.page.gateState() == gateWaiting }

func (q *dialog) holdsPrompts() bool { return !q.waiting }

func (q *dialog) close() {
	if q.page.closed != nil {
		q.page.closed()
	}
}

func (q *dialog) view(width, _ int) frame {
	f := frame{title: clusterHeading(q.cluster, q.page.name), scroll: &q.scroll, pinned: q.form.help(width)}
	intro := painted(bold, hang("  ", q.page.intro, width))
	f.body, f.focus = q.form.viewBelow(intro, q.problemOf, width)
	if !slices.ContainsFunc(q.form.fields(), func(f field) bool { return q.problemOf(f) != "" }) {
		f.body = sections(f.body, q.app.errorLines(q.err, width))
	}
	if q.page.aside != nil {
		f.body = sections(f.body, q.page.aside(width))
	}
	if q.waiting {
		f.pinned = q.app.waitLine("Going on as soon as this is done.")
	}
	return f
}
