package tui

import (
	"context"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
)

func (w *wizard) adopt() {
	request := engine.AdoptRequest{Name: strings.TrimSpace(w.answers.Name)}
	request.Hosts = lists.Map(w.hosts.etcds().toAdopt(), w.hosts.target)
	if key := strings.TrimSpace(w.answers.AdoptedCAKey); key != "" {
		request.CAKey = w.base.LocalPath(key)
	}
	s := startAdoption(w.app, request, heading(bold("Adopt")))
	s.next = func() { w.app.replace(newDashboard(w.app, s.result.Cluster)) }
}

func adoptChanges(d *dashboard, _ string) {
	startAdoption(d.app, engine.AdoptRequest{}, clusterHeading(d.cluster.Name, "Adopt changes")).next = d.resurface
}

// adoptWithKey takes the file of the CA's key from adopt's flag.
func adoptWithKey(d *dashboard, args []string) {
	if len(args) != 2 || args[0] != "--ca-key" {
		d.app.warn("Here, adopt takes only --ca-key and a file.")
		return
	}
	startAdoption(d.app, engine.AdoptRequest{CAKey: d.cluster.LocalPath(args[1])}, clusterHeading(d.cluster.Name, "Adopt changes")).next = d.resurface
}

// adoption reads a cluster into the file, and shows what came of it.
type adoption struct {
	awaitedTask
	app   *app
	title string
	next  func()

	// question waits for its answer on consent.
	question string
	consent  chan bool
	// copies is the answer that is chosen so far.
	copies string
	result engine.Adoption
	err    error
	scroll scroller
}

func startAdoption(a *app, request engine.AdoptRequest, title string) *adoption {
	s := &adoption{app: a, title: title, consent: make(chan bool, 1)}
	a.engine.RetryLogins()
	s.spawn(a, func(ctx context.Context, post func(func())) {
		request.Consent = func(ctx context.Context, question string) (bool, error) {
			post(func() { s.question = question })
			select {
			case agreed := <-s.consent:
				return agreed, nil
			case <-ctx.Done():
				return false, ctx.Err()
			}
		}
		result, err := a.engine.Adopt(ctx, request)
		post(func() {
			s.running, s.question, s.result, s.err = false, "", result, err
			if err == nil {
				a.outcomes.noteFinished(s.summary() + "\nTo see what managing it would change, run: " + a.commandLine("plan"))
			}
		})
	})
	a.push(s)
	return s
}

func (s *adoption) busy() bool { return s.running && s.question == "" }

func (s *adoption) form() *form {
	return &form{app: s.app, all: fixedFields([]field{{label: "The key", value: bind(&s.copies), choices: []choice{
		{"", "do without", "The cluster is adopted all the same. Only jobs that issue certificates need the key."},
		{answers.Yes, "copy it", "Whoever has that key can make certificates for the cluster. etcdwiz needs it to add members and to renew."},
	}}})}
}

func (s *adoption) keys() []binding {
	back := s.app.backKey()
	switch {
	case s.question != "":
		answer := binding{keys: keyGoOn, label: "continue", help: "Go on", run: func() {
			s.question = ""
			s.consent <- s.copies == answers.Yes
		}}
		return slices.Concat([]binding{answer}, s.form().keys(), []binding{back})
	case s.running:
		back.blocked = "The file may be written at any moment, so wait for the outcome."
	case s.err == nil:
		return []binding{{keys: keyGoOn + " " + keyBack, label: "dashboard", help: "Watch the cluster", run: s.next}}
	}
	return []binding{back}
}

func (s *adoption) summary() string {
	return clean(plain.Adopted(s.app.fileName(), s.result.Cluster))
}

func (s *adoption) exitReport() (string, error) {
	if s.running || s.err != nil {
		return s.app.outcomes.unchanged(""), context.Canceled
	}
	return "", nil
}

func (s *adoption) view(width, _ int) frame {
	f := frame{title: s.title, scroll: &s.scroll}
	switch {
	case s.question != "":
		f.body, _ = s.form().viewBelow(painted(bold, hang("  ", clean(s.question), width)), func(field) string { return "" }, width)
		f.pinned = s.form().help(width)
	case s.running:
		f.body = s.app.waitLine("Reading the cluster.")
	case s.err != nil:
		f.body = s.app.errorLines(s.err, width)
	default:
		f.body = sections(hang("  "+goodMark+" ", s.summary(), width), indented(noteLines(bulletMark, s.result.Notes, width-2)),
			hang("  ", "On the dashboard, p shows what managing it would change.", width))
	}
	return f
}
