package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
)

// memberTable is one row a member. The version has a column only while the header cannot say it,
// or where there is room to spare.
func memberTable(s report.Status, selected, width int) []string {
	history, gauge := 8, 5
	if width >= 110 {
		gauge = 8
	}
	if width >= 170 {
		history = 24
	}
	versionDrop, certDrop := 12, 9
	if commonVersion(s.Members) == "" && slices.ContainsFunc(s.Members, func(m report.Member) bool { return m.Version != "" }) {
		versionDrop = 1
	}
	if slices.ContainsFunc(s.Members, func(m report.Member) bool { return endsSoon(m.CertExpires, s.At) }) {
		certDrop = 2
	}
	columns := []column{
		{title: "MEMBER", least: 12}, {title: "ADDRESS", drop: 10, least: 15}, {title: "ROLE"}, {title: "LAG", right: true, drop: 6},
		{title: "DB / QUOTA"}, {title: "FSYNC p99", right: true, drop: 3}, {title: "COMMIT p99", right: true, drop: 5},
		{title: "PEER RTT", right: true, drop: 4}, {title: "CPU", right: true, drop: 7}, {title: "MEMORY", right: true, drop: 8},
		{title: "READ LATENCY", drop: 11}, {title: "VERSION", drop: versionDrop}, {title: "CERT", right: true, drop: certDrop},
	}
	const unmeasured = 3
	var rows [][]string
	for i, m := range s.Members {
		name := clean(m.Name)
		if i == selected {
			name = bold(name)
		}
		figures := slices.Repeat([]string{noValue}, len(columns)-unmeasured)
		if !m.SeenAt.IsZero() {
			v := vitalsOf(s, m)
			figures = []string{
				strconv.FormatUint(m.Lag, 10), fullness(m, gauge), v.fsync, v.commit, v.roundTrip, v.cpu, v.memory,
				latency(m.Latencies, history), clean(m.Version), daysLeft(m.CertExpires, s.At),
			}
			if m.Stale {
				figures[1] = "stale " + age(s.At.Sub(m.SeenAt))
				painted(func(figure string) string { return faint(ansi.Strip(figure)) }, figures)
			}
		}
		rows = append(rows, append([]string{name, clean(m.Address), role(m)}, figures...))
	}
	return table(columns, rows, selected, width)
}

// fullness shows how much of its quota a database takes. A wide gauge has the size beside it.
func fullness(m report.Member, gauge int) string {
	text := bar(m.DBSize, m.Quota, gauge) + fmt.Sprintf(" %3d%%", m.PercentOfQuota())
	if gauge > 5 {
		text += fmt.Sprintf(" %7s", facts.Size(m.DBSize))
	}
	return text
}

// role is a member's part in the cluster, or why it has none.
func role(m report.Member) string {
	mark := green("●")
	switch {
	case m.State == report.Connecting:
		return faint("○ " + string(m.State))
	case m.State == report.NoQuorum:
		return warnMark + " " + string(m.State)
	case m.State != report.Serving:
		return badMark + " " + string(m.State)
	case len(m.Alarms) > 0:
		mark = warnMark
	}
	if m.Leader {
		return mark + " " + bold(m.Role())
	}
	return mark + " " + m.Role()
}

func latency(latencies []time.Duration, history int) string {
	if len(latencies) == 0 {
		return noValue
	}
	figure := "failed"
	if last := latencies[len(latencies)-1]; last > 0 {
		figure = facts.Millis(last)
	}
	return accent(sparkline(latencies, history)) + fmt.Sprintf(" %6s", figure)
}

func endsSoon(expires, now time.Time) bool {
	return !expires.IsZero() && expires.Sub(now) < 30*24*time.Hour
}

func daysLeft(expires, now time.Time) string {
	left := report.DaysLeft(expires, now)
	switch {
	case expires.IsZero():
		return noValue
	case now.After(expires):
		return badMark + " " + left
	case endsSoon(expires, now):
		return warnMark + " " + left
	}
	return left
}

// commonVersion is the version of all the members that have told theirs, or empty if they differ.
func commonVersion(members []report.Member) string {
	version := ""
	for _, m := range members {
		if version != "" && m.Version != "" && m.Version != version {
			return ""
		}
		version = max(version, m.Version)
	}
	return version
}

func memberProblems(m report.Member) []string {
	var problems []string
	if problem := clean(m.Problem); problem != "" {
		if !strings.Contains(problem, m.Name) {
			problem = clean(m.Name) + ": " + problem
		}
		problems = append(problems, problem)
	}
	if unsaid := m.UnsaidAlarms(); len(unsaid) > 0 {
		problems = append(problems, clean(m.Name+" has an alarm: "+strings.Join(unsaid, ", ")+"."))
	}
	return problems
}

// details is all that is known of the dashboard's selected member, live.
type details struct {
	dashboard *dashboard
	scroll    scroller
}

func (v *details) keys() []binding {
	d := v.dashboard
	return append(d.memberKeys(),
		binding{keys: "right tab", shown: "←→", label: "other members", help: "Show the next member", run: func() { d.move(1) }},
		binding{keys: "left shift+tab", help: "Show the member before", run: func() { d.move(-1) }},
		d.app.backKey())
}

func (v *details) view(width, _ int) frame {
	d := v.dashboard
	m, now := d.member(), d.status.At
	rows := [][]string{{"Address", clean(m.Address)}}
	if member, ok := d.cluster.Member(m.Name); ok {
		rows = [][]string{
			{"Clients", clean(member.ClientAddress())}, {"Peers", clean(member.PeerAddress())},
			{"SSH", clean(member.SSH.String())}, {"Data", clean(member.DataDir)},
		}
	}
	head := append([]string{"  " + bold(elide(clean(m.Name), width/2)) + "   " + role(m)}, indented(noteLines(badMark, memberProblems(m), width-2))...)
	for _, risk := range d.status.Risks {
		if risk.Node == m.Name {
			head = append(head, indented(findingLines(facts.Findings{risk.Finding}, width-2))...)
		}
	}
	if !m.SeenAt.IsZero() {
		if m.Stale {
			head = append(head, fmt.Sprintf("  %s The figures below are stale: %s old.", warnMark, age(now.Sub(m.SeenAt))))
		}
		figures := vitalsOf(d.status, m)
		certificate, alarms := noValue, "none"
		if !m.CertExpires.IsZero() {
			certificate = daysLeft(m.CertExpires, now) + faint(", until "+report.Date(m.CertExpires))
		}
		if len(m.Alarms) > 0 {
			alarms = warnMark + " " + clean(strings.Join(m.Alarms, ", "))
		}
		rows = append(rows, [][]string{
			{"Version", clean(m.Version)},
			{"Member ID", fmt.Sprintf("%x", m.ID) + faint(fmt.Sprintf(" in cluster %x", m.ClusterID))},
			{"Raft", fmt.Sprintf("term %d, index %d, %d behind the leader", m.Term, m.Index, m.Lag)},
			{"Revision", strconv.FormatInt(m.Revision, 10)},
			{"Database", fmt.Sprintf("%s %s of %s, %s in use", bar(m.DBSize, m.Quota, 12), facts.Size(m.DBSize), facts.Size(m.Quota), facts.Size(m.DBInUse))},
			{"Disk", fmt.Sprintf("fsync p99 %s, commit p99 %s, %s free", figures.fsync, figures.commit, figures.diskFree)},
			{"Peers' calls", "round trip " + figures.roundTrip},
			{"Process", fmt.Sprintf("CPU %s, memory %s", figures.cpu, figures.memory)},
			{"Read latency", latency(m.Latencies, min(len(m.Latencies), width-28))},
			{"Certificate", certificate},
			{"Alarms", alarms},
		}...)
	}
	f := frame{body: sections(head, pairs(rows, width, faint)), scroll: &v.scroll}
	f.title, f.corner = d.header(width)
	return f
}
