package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/remote"
)

// hostList connects to the hosts while the operator types, and shows what it finds.
type hostList struct {
	app     *app
	answers *answers.Answers
	base    *spec.Cluster
	// owner is the screen that shows the list.
	owner promptHolder
	// members counts those that the cluster has already.
	members int
	// surveys are kept by target, so that another key or jump host means another connection.
	surveys map[spec.SSH]*survey
}

func newHostList(a *app, given *answers.Answers, base *spec.Cluster) *hostList {
	return &hostList{app: a, answers: given, base: base, surveys: map[spec.SSH]*survey{}}
}

type survey struct {
	engine.Survey
	done   bool
	err    error
	cancel context.CancelFunc
}

// mostEager keeps a paste of the wrong text from opening a connection for each of its words.
const mostEager = 16

// parseEach returns the entries that are hosts, so that one bad entry does not hide the others.
func parseEach(list string) (hosts []spec.SSH, bad bool) {
	for _, entry := range answers.Entries(list) {
		parsed, err := spec.ParseHosts(entry)
		bad = bad || err != nil
		hosts = lists.AppendNew(hosts, parsed...)
	}
	return hosts, bad
}

func (l *hostList) target(host spec.SSH) spec.SSH {
	return l.answers.Target(l.base, host)
}

func (l *hostList) targets() []spec.SSH {
	hosts, _ := parseEach(l.answers.Hosts)
	return lists.Map(hosts, l.target)
}

func (l *hostList) found(host spec.SSH) engine.Survey {
	if s := l.surveys[l.target(host)]; s != nil {
		return s.Survey
	}
	return engine.Survey{}
}

func (l *hostList) lookup(host spec.SSH) answers.Found {
	survey := l.found(host)
	return answers.Found{Address: survey.Address, Root: survey.Root}
}

// edited connects to the entries that a separator or a paste has completed. The entry under the
// cursor may be half typed, and then it is somebody else's address.
func (l *hostList) edited(key tea.KeyMsg, in *input) {
	l.answers.HostsDone = false
	l.forget(func(*survey) bool { return false })
	text, at := []rune(in.value()), in.model.Position()
	if at == 0 || len(key.Runes) == 0 || key.Alt {
		return
	}
	before := string(text[:at])
	endsEntry := at == len(text) || answers.IsSeparator(text[at])
	if !key.Paste && !answers.IsSeparator(text[at-1]) {
		return
	}
	if !endsEntry {
		// The cursor is inside a word, whose first half is no entry.
		inWord := func(r rune) bool { return !answers.IsSeparator(r) }
		if !key.Paste {
			before = string(text[:at-1])
		}
		before = strings.TrimRightFunc(before, inWord)
	}
	if hosts, bad := parseEach(before); !bad && len(hosts) <= mostEager {
		l.connect(before)
	}
}

// submit connects to every host, and tries again those that failed.
func (l *hostList) submit() {
	l.answers.HostsDone = true
	l.app.engine.RetryLogins()
	l.forget(func(s *survey) bool { return s.err != nil })
	l.connect(l.answers.Hosts)
}

// forget drops the surveys of hosts that have left the list, and those that also picks.
func (l *hostList) forget(also func(*survey) bool) {
	targets := l.targets()
	for target, s := range l.surveys {
		if !slices.Contains(targets, target) || also(s) {
			s.cancel()
			delete(l.surveys, target)
		}
	}
}

func (l *hostList) connect(list string) {
	a := l.app
	hosts, _ := parseEach(list)
	for _, host := range hosts {
		target := l.target(host)
		if l.surveys[target] != nil {
			continue
		}
		s := &survey{}
		l.surveys[target] = s
		s.cancel = a.spawn(func(ctx context.Context, post func(func())) {
			found, err := a.engine.Survey(ctx, target)
			post(func() { s.Survey, s.err, s.done = found, err, true })
		})
	}
}

// gate waits for every host, so that all their questions and all their failures come together.
func (l *hostList) gate() gate {
	gate := gateOpen
	for _, target := range l.targets() {
		switch s := l.surveys[target]; {
		case s == nil || s.err != nil:
			gate = gateShut
		case !s.done:
			return gateWaiting
		}
	}
	return gate
}

func (l *hostList) view(width int) []string {
	a := l.app
	hosts, _ := parseEach(l.answers.Hosts)
	if len(hosts) == 0 {
		return nil
	}
	var rows [][]string
	var failures facts.Findings
	var notes []string
	for _, host := range hosts {
		state, system, address := faint("○ not tried yet"), "", ""
		switch s := l.surveys[l.target(host)]; {
		case s == nil:
		case !s.done && len(a.prompts) > 0:
			state = warnMark + " waiting"
		case !s.done:
			state = a.spinner() + " connecting"
		case s.err != nil:
			state, failures = badMark+" failed", append(failures, hostFailure(host, s.err)...)
		default:
			state, system, address = goodMark+" connected", clean(strings.TrimSpace(s.System+" "+s.Arch)), clean(s.Address)
			if strings.Contains(s.System, s.Arch) {
				system = clean(s.System)
			}
			if s.HasEtcd {
				state = warnMark + " has etcd"
			}
		}
		rows = append(rows, []string{clean(host.String()), state, system, address})
	}
	if len(a.prompts) > 0 && l.owner.holdsPrompts() {
		notes = hang(warnMark+" ", clean(a.prompts[0].question.Host)+" has a question. Press enter when the list is complete.", width-2)
	} else if with, _ := l.byEtcd(); with != nil && l.members == 0 {
		notes = painted(faint, wrap("The next step offers to adopt that cluster. One of its hosts is enough.", width-2))
	} else if advice, poor := answers.SizeAdvice(l.members + len(hosts)); poor {
		notes = hang(warnMark+" ", advice, width-2)
	} else {
		notes = painted(faint, wrap(advice, width-2))
	}
	lines := table([]column{
		{title: "HOST", least: 24}, {title: "SSH"}, {title: "SYSTEM", drop: 1, least: 16}, {title: "ADDRESS", drop: 2, least: 15},
	}, rows, -1, width)
	if failures != nil {
		notes = append(findingLines(failures, width-2), "", "Press enter to try again.")
	}
	if len(hosts) > longTable {
		return append(indented(notes), lines...)
	}
	return sections(lines, indented(notes))
}

// hostFailure explains why a host could not be surveyed, and makes sure that it is named.
func hostFailure(host spec.SSH, err error) facts.Findings {
	findings := facts.Explain(err)
	if isFindings(err) {
		return findings
	}
	findings[0].Address = host.Host
	if e, ok := errors.AsType[*remote.Error](err); ok {
		findings[0].Summary, findings[0].Fix = strings.TrimSuffix(fmt.Sprintf("%s: %v", e.Hop, e.Cause), ".")+".", facts.Say(e.Fix)
	}
	return findings
}
