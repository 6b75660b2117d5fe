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
	"etcdwiz/internal/hostlist"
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
	// halfTyped is the word under the cursor, which is not judged yet.
	halfTyped string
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

func (l *hostList) target(host spec.SSH) spec.SSH {
	return l.answers.Target(l.base, host)
}

func (l *hostList) targets() []spec.SSH {
	return lists.Map(l.answers.Listed(), l.target)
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
	l.answers.HostsDone, l.halfTyped = false, ""
	l.forget(func(*survey) bool { return false })
	text, at := []rune(in.value()), in.model.Position()
	if at == 0 || key.Alt {
		return
	}
	before := string(text[:at])
	inWord := func(r rune) bool { return !endsEntry(r) }
	if !key.Paste && inWord(text[at-1]) {
		l.halfTyped = before[len(strings.TrimRightFunc(before, inWord)):]
		return
	}
	if len(key.Runes) == 0 || !key.Paste && hostlist.EndsInSSHCommand(before) {
		return
	}
	if at < len(text) && inWord(text[at]) {
		// The cursor is inside a word, whose first half is no entry.
		if !key.Paste {
			before = string(text[:at-1])
		}
		before = strings.TrimRightFunc(before, inWord)
	}
	if list := hostlist.Read(before); list.Unread == nil && len(list.Hosts) <= mostEager {
		l.connect(before)
	}
}

func endsEntry(r rune) bool { return answers.IsSeparator(r) || string(r) == hostlist.LineEnd }

// submit connects to every host, and tries again those that failed.
func (l *hostList) submit() {
	l.answers.HostsDone, l.halfTyped = true, ""
	l.app.engine.RetryLogins()
	l.forget(func(s *survey) bool { return s.err != nil })
	l.connect(l.answers.Hosts)
	l.app.putOffSecret()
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
	for _, host := range hostlist.Read(list).Targets() {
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
	list := hostlist.Read(l.answers.Hosts)
	hosts, unread := list.Targets(), l.unreadLines(list, width)
	if len(hosts) == 0 {
		return unread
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
	} else if found := l.etcds(); found.areLone && l.members == 0 {
		notes = painted(faint, wrap("Each is a cluster of its own. The next page offers to set them aside.", width-2))
	} else if found.with != nil && l.members == 0 {
		notes = painted(faint, wrap("The next page offers to adopt that cluster. One of its hosts is enough.", width-2))
	} else if advice, poor := answers.SizeAdvice(l.members + len(hosts)); poor {
		notes = hang(warnMark+" ", advice, width-2)
	} else {
		notes = painted(faint, wrap(advice, width-2))
	}
	lines := table([]column{
		{title: "HOST", least: 24}, {title: "SSH"}, {title: "SYSTEM", drop: 1, least: 16}, {title: "ADDRESS", drop: 2, least: 15},
	}, rows, -1, width)
	if failures != nil {
		notes = append(a.findingLines(failures, width-2), "", "Press enter to try again.")
	}
	if len(hosts) > longTable {
		return sections(unread, append(indented(notes), lines...))
	}
	return sections(lines, unread, indented(notes))
}

// unreadLines show each piece of the text that names no host, with the reason.
func (l *hostList) unreadLines(list hostlist.List, width int) (lines []string) {
	for _, piece := range list.Unread {
		if l.halfTyped == "" || !strings.Contains(piece.Text, l.halfTyped) {
			lines = append(lines, hang("  "+badMark+" ", bold(elide(clean(piece.Text), width/2))+"  "+sentence(piece.Reason.Error()), width)...)
		}
	}
	return lines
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
