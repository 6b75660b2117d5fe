package tui

import (
	"context"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/spec"
)

// byEtcd splits the hosts into those that have etcd already, and the rest.
func (l *hostList) byEtcd() (with, without []spec.SSH) {
	return lists.Partition(l.targets(), func(target spec.SSH) bool {
		s := l.surveys[target]
		return s != nil && s.HasEtcd
	})
}

func hostNames(hosts []spec.SSH) string {
	return facts.Join(lists.Map(hosts, func(host spec.SSH) string { return clean(host.Host) }))
}

func (w *wizard) adopts() bool {
	with, _ := w.hosts.byEtcd()
	return with != nil && w.answers.Existing != answers.BuildAnew
}

func (w *wizard) adoptPage(with, without []spec.SSH) page {
	a := &w.answers
	return page{
		name: "Found", intro: "There is etcd on " + hostNames(with) + " already.",
		// Presses of Enter that were made ahead did not mean this question.
		opened: func() { w.app.enterHeld, w.enters = w.enters > 1, 1 },
		fields: func() []field {
			return []field{
				{label: "What to do", value: bind(&a.Existing), choices: []choice{
					{"", "adopt it", "Enter reads the cluster, finds its other members, and writes " + clean(w.app.fileName()) + ". Nothing changes on the hosts."},
					{answers.BuildAnew, "build a new cluster", "The checks refuse a host whose data or ports are in the way."},
				}},
				{
					label: "Cluster name", value: bind(&a.Name), keys: []string{"name"}, hidden: !w.adopts(),
					help: "It names the state folder, and is what you type to confirm a dangerous job.",
				},
				{
					label: "CA key", value: bind(&a.AdoptedCAKey), hidden: !w.adopts(), placeholder: "look on the hosts, and ask before copying",
					help: "A file on this machine. Only jobs that issue certificates need it.",
				},
			}
		},
		aside: func(width int) []string {
			if without == nil || !w.adopts() {
				return nil
			}
			return hang("  "+warnMark+" ", "There is none on "+hostNames(without)+". To add members, press a on the dashboard.", width)
		},
	}
}

func (w *wizard) adopt() {
	request := engine.AdoptRequest{Name: strings.TrimSpace(w.answers.Name)}
	request.Hosts, _ = w.hosts.byEtcd()
	if key := strings.TrimSpace(w.answers.AdoptedCAKey); key != "" {
		request.CAKey = w.base.LocalPath(key)
	}
	s := startAdoption(w.app, request)
	s.title = w.lastHeader
	s.next = func() {
		d := newDashboard(w.app, s.result.Cluster)
		d.exitText = s.summary() + "\nTo see what managing it would change, run: " + w.app.command("plan")
		w.app.replace(d)
	}
}

func adoptChanges(d *dashboard, _ string) {
	s := startAdoption(d.app, engine.AdoptRequest{})
	s.title = func(int) (string, string) {
		return clusterHeading(d.cluster.Name, "Adopt changes"), ""
	}
	s.next = d.resurface
}

func notAdopted(d *dashboard) string {
	if !d.cluster.Etcd.Adopted {
		return "etcdwiz built this cluster, so the file says what it runs."
	}
	return ""
}

// adoption reads a cluster into the file, and shows what came of it.
type adoption struct {
	awaitedTask
	app   *app
	title func(width int) (title, corner string)
	next  func()

	// question waits for its answer on consent.
	question string
	consent  chan bool
	result   engine.Adoption
	err      error
	scroll   scroller
}

func startAdoption(a *app, request engine.AdoptRequest) *adoption {
	s := &adoption{app: a, consent: make(chan bool, 1)}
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
		post(func() { s.running, s.question, s.result, s.err = false, "", result, err })
	})
	a.push(s)
	return s
}

func (s *adoption) busy() bool { return s.running && s.question == "" }

func (s *adoption) keys() []binding {
	answer := func(agreed bool) func() {
		return func() { s.question = ""; s.consent <- agreed }
	}
	back := s.app.backKey()
	switch {
	case s.question != "":
		return []binding{
			{keys: "y", label: "copy", help: "Copy the file to this machine", run: answer(true)},
			{keys: "n enter", label: "do without", help: "Adopt the cluster without the CA's key", run: answer(false)},
			back,
		}
	case s.running:
		back.blocked = "The file may be written at any moment, so wait for the outcome."
	case s.err == nil:
		return []binding{{keys: "enter esc q", label: "dashboard", help: "Watch the cluster", run: s.next}}
	}
	return []binding{back}
}

func (s *adoption) summary() string {
	return clean(plain.Adopted(s.app.fileName(), s.result.Cluster))
}

func (s *adoption) exitReport() (string, error) {
	if s.running || s.err != nil {
		return "No host was changed.", context.Canceled
	}
	return s.summary(), nil
}

func (s *adoption) view(width, _ int) frame {
	f := frame{scroll: &s.scroll}
	f.title, f.corner = s.title(width)
	switch {
	case s.question != "":
		f.body = sections(painted(bold, hang("  ", clean(s.question), width)),
			hang("  ", "Whoever has that key can make certificates for the cluster. etcdwiz needs it to add members and to renew.", width))
	case s.running:
		f.body = s.app.waitLine("Reading the cluster.")
	case s.err != nil:
		f.body = errorLines(s.err, width)
	default:
		f.body = sections(hang("  "+goodMark+" ", s.summary(), width), indented(noteLines(bulletMark, s.result.Notes, width-2)),
			hang("  ", "On the dashboard, p shows what managing it would change.", width))
	}
	return f
}
