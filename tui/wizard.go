package tui

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// wizard walks through the pages, and hands the cluster to an operation for review.
type wizard struct {
	app *app
	// base is the cluster before any answer: the file's path and the preset.
	base    *spec.Cluster
	answers answers.Answers
	at      int
	form    form
	scroll  scroller

	hosts   *hostList
	source  *localSource
	checks  *checks
	records *records

	// enters counts the presses of Enter that wait for the page's gate.
	enters int
	// problems are those of the last Enter; they are kept current until they are mended.
	problems spec.Problems
	// draft is the answers as last saved.
	draft    []byte
	hasDraft bool
}

func newWizard(a *app) *wizard {
	w := &wizard{app: a, base: &spec.Cluster{Path: a.engine.File()}}
	if a.options.Preset != nil {
		a.options.Preset(w.base)
	}
	w.hosts = newHostList(a, &w.answers, w.base)
	w.hosts.owner = w
	w.source, w.checks = &localSource{wizard: w}, &checks{wizard: w}
	w.records = &records{wizard: w, zone: render.BIND}

	w.answers = answers.Defaults(w.base)
	w.answers.Hosts, w.answers.HostsDone = a.options.Hosts, true
	w.restore()
	if a.options.Source != "" {
		w.answers.SetSource(a.options.Source)
	}
	w.draft, _ = w.answers.Encode()
	w.show(0)
	if w.answers.HostsDone {
		w.hosts.connect(w.answers.Hosts)
	}
	return w
}

func (w *wizard) restore() {
	data, err := w.app.engine.Draft()
	if err == nil && data != nil {
		err = w.answers.Restore(data)
	}
	switch {
	case err != nil:
		w.app.flash = warnMark + " Your earlier answers could not be read, so the wizard starts afresh. " + sentence(err.Error())
	case data != nil:
		w.hasDraft, w.app.flash = true, goodMark+" Your earlier answers are back."
	}
}

func (w *wizard) cluster() *spec.Cluster {
	c := w.answers.Cluster(w.base, w.hosts.lookup)
	if preset := w.app.options.Preset; preset != nil {
		// Only the nodes are taken, since the operator may have changed the other presets.
		scratch := *c
		preset(&scratch)
		c.Nodes = scratch.Nodes
	}
	return c
}

func (w *wizard) page() page { return w.pages()[w.at] }

func (w *wizard) show(i int) {
	w.checks.close()
	w.records.stop()
	if i < w.at && w.pages()[i].name == hostsStep && w.hosts.etcds().areLone {
		// They may have gained keys since, so the choice must be made on a new count.
		i = 0
		w.hosts.forget(func(s *survey) bool { return s.IsLone })
		w.hosts.connect(w.answers.Hosts)
	}
	w.at, w.problems, w.scroll, w.app.nodes = i, nil, scroller{}, nil
	w.form = form{app: w.app, all: w.page().fields}
	if w.form.all != nil {
		w.form.reveal()
		w.form.focusOn(0)
	}
}

// returnTo goes back to the first field with one of these problems, if there is one.
// Some answers, such as a CA's files or an option's name, only the engine can judge.
func (w *wizard) returnTo(problems spec.Problems) {
	faulty := func(f field) bool {
		return !f.hidden && slices.ContainsFunc(problems, f.owns)
	}
	at := slices.IndexFunc(w.pages(), func(p page) bool { return p.fields != nil && slices.ContainsFunc(p.fields(), faulty) })
	if at < 0 {
		return
	}
	w.show(at)
	w.problems, w.enters = problems, 0
	w.form.focusOnProblem(w.problemOf)
}

func (w *wizard) enter() {
	w.enters++
	if w.enters == 1 {
		w.submit()
	}
	w.proceed()
}

// submit checks the page's answers and starts its work. A problem cancels the presses that wait.
func (w *wizard) submit() {
	if w.form.all != nil {
		w.problems = w.answers.Problems(w.cluster())
		if w.form.focusOnProblem(w.problemOf) {
			w.enters = 0
			return
		}
		w.problems = nil
	}
	if submitted := w.page().submitted; submitted != nil {
		submitted()
	}
}

// proceed spends the presses that wait, as far as the gates are open. None is left for the review.
func (w *wizard) proceed() {
	for w.enters > 0 {
		switch w.page().gateState() {
		case gateWaiting:
			return
		case gateShut:
			w.enters = 0
			return
		}
		if w.at == len(w.pages())-1 {
			w.app.enterHeld, w.enters = w.enters > 1, 0
			if w.adopts() {
				w.adopt()
			} else {
				w.review()
			}
			return
		}
		w.show(w.at + 1)
		if opened := w.page().opened; opened != nil {
			opened()
		}
		w.enters--
		if w.enters > 0 {
			w.submit()
		}
	}
}

func (w *wizard) problemOf(f field) string {
	p, found := lists.Find(w.problems, f.owns)
	if !found {
		return ""
	}
	// The option is named, since they all share one field.
	if name, ok := strings.CutPrefix(p.Key, "etcd.options."); ok {
		return sentence(fmt.Sprintf("%q: %s", name, p.Cause))
	}
	return sentence(p.Cause)
}

func (w *wizard) typed(key tea.KeyMsg) bool {
	if key.Type == tea.KeyEnter {
		return false
	}
	waited := w.enters > 0
	w.enters = 0
	if w.form.all == nil {
		return false
	}
	w.form.continuePaste(key, waited)
	return w.form.typed(key)
}

func (w *wizard) isTyping() bool { return w.form.all != nil && w.form.isTyping() }

func (w *wizard) installRequest() engine.Request {
	return engine.Request{Job: w.installJob(), Skip: w.app.options.Skip}
}

func (w *wizard) keys() []binding {
	table := []binding{{keys: keyGoOn, label: "continue", help: "Go on, as soon as this step is ready", run: w.enter}}
	if w.form.all != nil {
		table = append(table, w.form.keys()...)
	} else if w.page().gateState() == gateShut {
		table[0].blocked = "Mend the errors first, then press r to check again."
	}
	if keys := w.page().keys; keys != nil {
		table = append(table, keys()...)
	}
	if w.at > 0 {
		table = append(table, binding{keys: keyBack, label: "back", stays: true, help: "Go back a step; every answer is kept", run: func() { w.show(w.at - 1) }})
	}
	if w.isTyping() {
		table = append(table, binding{keys: "ctrl+c", label: "quit"})
	}
	return table
}

// settle moves on if a gate has opened, and saves the draft if an answer has changed.
func (w *wizard) settle() {
	w.proceed()
	draft, err := w.answers.Encode()
	if err == nil && bytes.Equal(draft, w.draft) {
		return
	}
	if w.problems != nil {
		w.problems = slices.DeleteFunc(w.answers.Problems(w.cluster()), func(now spec.Problem) bool {
			return !slices.ContainsFunc(w.problems, func(p spec.Problem) bool { return p.Key == now.Key })
		})
	}
	if err == nil {
		err = w.app.engine.SaveDraft(draft)
	}
	w.draft, w.hasDraft = draft, err == nil
	if err != nil {
		w.app.flash = warnMark + " Your answers could not be saved. " + sentence(err.Error())
	}
}

func (w *wizard) busy() bool { return w.page().gateState() == gateWaiting }

func (w *wizard) holdsPrompts() bool { return w.form.all != nil && w.enters == 0 }

func (w *wizard) exitReport() (string, error) {
	if !w.hasDraft {
		return "No host was changed.", context.Canceled
	}
	text := "No host was changed. Your answers are saved; to go on, run: " + w.app.commandLine("")
	if exitText := w.page().exitText; exitText != nil {
		text = exitText() + "\n\n" + text
	}
	return text, context.Canceled
}

// These are the wizard's steps, whatever the answers are. A step may have a second page.
const (
	hostsStep     = "Hosts"
	discoveryStep = "Discovery"
	etcdStep      = "etcd"
	securityStep  = "Security"
	checksStep    = "Checks"
	reviewStep    = "Review"
)

var wizardSteps = []string{hostsStep, discoveryStep, etcdStep, securityStep, checksStep, reviewStep}

// wizardHeader shows the steps, or only the present one if they do not fit.
func wizardHeader(present string, width int) (title, corner string) {
	at := slices.Index(wizardSteps, present)
	steps := make([]string, len(wizardSteps))
	for i, name := range wizardSteps {
		switch {
		case i < at:
			steps[i] = goodMark + " " + name
		case i == at:
			steps[i] = accent("●") + " " + bold(name)
		default:
			steps[i] = faint("○ " + name)
		}
	}
	corner = faint(fmt.Sprintf("%d/%d", at+1, len(steps)))
	for _, gap := range []string{"  ", " "} {
		title = heading(strings.Join(steps, gap))
		if widthOf(title) <= width {
			return title, corner
		}
	}
	return heading(steps[at]), corner
}

func (w *wizard) view(width, _ int) frame {
	f := frame{scroll: &w.scroll, body: painted(bold, hang("  ", w.page().intro, width))}
	f.title, f.corner = wizardHeader(w.page().name, width)
	if w.form.all != nil {
		f.body, f.focus = w.form.viewBelow(f.body, w.problemOf, width)
		f.pinned = w.form.help(width)
	}
	if aside := w.page().aside; aside != nil {
		f.body = sections(f.body, aside(width))
	}
	if w.enters > 0 {
		f.pinned = w.app.waitLine("Going on as soon as this is done.")
	}
	return f
}
