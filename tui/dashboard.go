package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

// dashboard shows the cluster live. It has no timer: it is drawn only when a status or a key comes.
type dashboard struct {
	task
	app     *app
	cluster *spec.Cluster
	status  report.Status
	// err is why the watch ended, if it has.
	err error
	// selected is a member's name, so that the selection stays with it when rows come and go.
	selected string
	// snapshot is the file that was last saved from here, which a restore suggests.
	snapshot string
	// exitText is printed on the way out.
	exitText string
	scroll   scroller
}

func newDashboard(a *app, c *spec.Cluster) *dashboard {
	d := &dashboard{app: a}
	d.follow(c)
	return d
}

// follow watches the members that c lists.
func (d *dashboard) follow(c *spec.Cluster) {
	d.cluster, d.status = c, report.Status{Cluster: c.Name, TLS: c.TLS.On(), Verdict: report.VerdictConnecting}
	for _, node := range c.Nodes {
		d.status.Members = append(d.status.Members, report.Member{Name: node.Name, Address: node.Address, State: report.Connecting})
	}
	d.watch()
}

// reload reads the file again, and reports whether it could.
func (d *dashboard) reload() bool {
	c, err := d.app.engine.Load()
	switch {
	case err != nil:
		d.app.flash = badMark + " " + clean(err.Error())
	case c.Digest() != d.cluster.Digest():
		d.follow(c)
	default:
		d.cluster = c
	}
	return err == nil
}

// uncover closes every screen above the dashboard.
func (d *dashboard) uncover() {
	for d.app.top() != screen(d) {
		d.app.pop()
	}
}

// resurface comes back from an operation, and shows no figure from before it.
func (d *dashboard) resurface() {
	d.uncover()
	d.reload()
	d.follow(d.cluster)
}

func (d *dashboard) watch() {
	d.err = nil
	cluster := d.cluster
	d.spawn(d.app, func(ctx context.Context, post func(func())) {
		err := d.app.engine.Watch(ctx, cluster, func(status report.Status) { post(func() { d.status = status }) })
		post(func() { d.err = err })
	})
}

func (d *dashboard) exitReport() (string, error) { return d.exitText, d.err }

func (d *dashboard) row() int {
	return max(0, slices.IndexFunc(d.status.Members, func(m report.Member) bool { return m.Name == d.selected }))
}

func (d *dashboard) member() report.Member {
	if len(d.status.Members) == 0 {
		return report.Member{}
	}
	return d.status.Members[d.row()]
}

func (d *dashboard) move(step int) {
	if n := len(d.status.Members); n > 0 {
		d.selected = d.status.Members[(d.row()+step+n)%n].Name
	}
}

// loginKey asks for the logins that have failed to be tried again.
const loginKey = "L"

func isOutOfReach(m report.Member) bool {
	return m.State == report.Unreachable || m.State == report.NoAccess
}

// notices are the status's own, after the offer to try refused logins again.
func (d *dashboard) notices() []string {
	held := d.status.HeldLogins()
	if held == nil {
		return d.status.Notices
	}
	offer := fmt.Sprintf("To avoid a ban, the login to %s is not tried again until you press %s.", facts.Join(held), loginKey)
	return append([]string{offer}, d.status.Notices...)
}

func (d *dashboard) keys() []binding {
	var table []binding
	if d.err != nil {
		table = []binding{{keys: "r", label: "retry", help: "Start watching again", run: d.watch}}
	}
	if slices.ContainsFunc(d.status.Members, isOutOfReach) {
		table = append(table, binding{keys: loginKey, help: "Try the hosts that are out of reach again now", run: d.app.engine.RetryLogins})
	}
	if d.quorumGone() {
		offer, _ := lookup(d.itemKeys(""), recoverKey)
		offer.label, offer.minor = "recover", false
		table = append(table, offer)
	}
	return slices.Concat(table,
		[]binding{{keys: "enter", label: "details", help: "Show all about the selected member", run: func() { d.app.push(&details{dashboard: d}) }}},
		[]binding{{keys: "/", label: "keys", help: "Browse the keys, without changing any", run: func() { browseKeys(d) }}},
		d.memberKeys(),
		d.itemKeys(d.member().Name),
		[]binding{
			{keys: "o", label: "menu", help: "List every operation", run: func() { d.app.push(&menu{dashboard: d, member: d.member().Name}) }},
			{keys: "e", help: "Show all the recent events", run: func() { d.app.push(&eventList{dashboard: d}) }},
			{keys: "down j", help: "Select the next member", run: func() { d.move(1) }},
			{keys: "up k", help: "Select the member before", run: func() { d.move(-1) }},
			d.app.quitKey(),
		})
}

// memberKeys are the keys that the dashboard shares with the selected member's details.
func (d *dashboard) memberKeys() []binding {
	name := d.member().Name
	table := []binding{
		{keys: "l", label: "log", help: "Follow the selected member's log", run: func() { d.openLog(name) }},
		{keys: "d", label: "doctor", help: "Check every host, and name what is wrong", run: d.openDoctor},
	}
	for _, action := range d.app.options.Actions {
		help := "For the selected member: " + action.Label
		if action.ForCluster {
			help = "For the cluster: " + action.Label
		}
		table = append(table, binding{keys: action.Key, label: action.Label, help: help, run: func() { d.act(action, name) }})
	}
	return table
}

func (d *dashboard) act(action Action, member string) {
	a := d.app
	subject := member
	if action.ForCluster {
		subject = d.cluster.Name
	}
	a.flash = faint(clean(subject + ": " + action.Label + "…"))
	a.spawn(func(ctx context.Context, post func(func())) {
		text, err := action.Do(ctx, member)
		post(func() {
			a.flash = ""
			switch {
			case err != nil:
				a.flash = badMark + " " + sentence(err.Error())
			case text != "":
				a.flash = goodMark + " " + clean(text)
			}
		})
	})
}

// header is the verdict, and as much else as fits.
func (d *dashboard) header(width int) (title, corner string) {
	s := d.status
	verdict := string(s.Verdict)
	switch {
	case d.err != nil:
		verdict = badMark + " " + bold("not watching")
	case s.Verdict == report.VerdictAtRisk:
		verdict = riskMark + " " + bold(cut(verdict+": "+clean(s.Risks[0].Brief), width-5-min(widthOf(s.Cluster), width/5)))
		if more := len(s.Risks) - 1; more > 0 {
			verdict += faint(fmt.Sprintf(" +%d", more))
		}
	case s.Healthy:
		verdict = green("●") + " " + bold(verdict)
	case s.Quorum:
		verdict = warnMark + " " + bold(verdict)
	case s.Verdict == report.VerdictConnecting:
		verdict = pendingMark + " " + verdict
	default:
		verdict = badMark + " " + bold(verdict)
	}
	if !s.At.IsZero() {
		corner = backupAge(s)
	}
	var parts []string
	switch {
	case s.Quorum:
		parts = []string{s.Votes()}
	case s.Voters > 0 && s.Verdict != report.VerdictConnecting:
		parts = []string{fmt.Sprintf("%d of %d voting, needs %d", s.Voting, s.Voters, facts.Quorum(s.Voters))}
	}
	if !s.TLS {
		parts = append(parts, warnMark+" no TLS")
	}
	vital := len(parts)
	if version := commonVersion(s.Members); version != "" {
		parts = append(parts, faint("etcd "+clean(version)))
	}
	if s.TLS {
		parts = append(parts, faint("TLS"))
	}
	title = bold(elide(clean(s.Cluster), width/5)) + "   " + verdict
	for i, part := range parts {
		if (i > 0 || s.Healthy) && widthOf(title+part)+3 > width || i >= vital && widthOf(title+part+corner)+5 > width {
			break
		}
		title += "   " + part
	}
	clock := "   " + faint(s.At.Local().Format(time.TimeOnly))
	if corner != "" && widthOf(title+corner+clock)+3 <= width {
		corner += clock
	}
	return title, corner
}

func (d *dashboard) view(width, height int) frame {
	f := frame{scroll: &d.scroll}
	f.title, f.corner = d.header(width)
	above := indented(append(findingLines(facts.Explain(d.err), width-2), noteLines(warnMark, d.notices(), width-2)...))
	f.body = sections(append(above, d.recoveryOffer(width)...), memberTable(d.status, d.row(), width))
	f.focus = rowFocus(len(f.body)-len(d.status.Members)-1, d.row())

	problems := lists.FlatMap(d.status.Members, memberProblems)
	risks := lists.Map(d.status.Risks, func(risk facts.Risk) string { return clean(risk.Summary) })
	f.body = sections(f.body, loadLines(d.status.Load, width), append(briefLines(badMark, problems, width), briefLines(riskMark, risks, width)...))
	if events := eventLines(d.status.Events, width); events != nil {
		room := max(height-len(f.body)-2, 1)
		f.body = sections(f.body, append([]string{"  " + faint("RECENT EVENTS")}, events[:min(room, len(events))]...))
	}
	return f
}

// eventLines lists the events, newest first.
func eventLines(events []report.Event, width int) []string {
	var lines []string
	for _, e := range slices.Backward(events) {
		lines = append(lines, hang("  "+faint(e.At.Local().Format(time.TimeOnly))+"  ", clean(e.Text), width)...)
	}
	return lines
}

// eventList has room for the events that the dashboard has not.
type eventList struct {
	dashboard *dashboard
	scroll    scroller
}

func (l *eventList) keys() []binding { return []binding{l.dashboard.app.backKey()} }

func (l *eventList) view(width, _ int) frame {
	f := frame{body: eventLines(l.dashboard.status.Events, width), scroll: &l.scroll}
	f.title, f.corner = l.dashboard.header(width)
	if f.body == nil {
		f.body = []string{"  Nothing has happened since the dashboard was opened."}
	}
	return f
}
