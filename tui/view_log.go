package tui

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

const (
	// logBacklog is how many lines are read from before now, of each member.
	logBacklog = 1000
	logKept    = 10_000
)

// logView follows the log of one member, or those of all in the order of time.
type logView struct {
	task
	dashboard *dashboard
	// member is empty for all.
	member  string
	entries []*logEntry
	// ended says why each log that has ended did so.
	ended facts.Findings

	search     searchBox
	least      level
	wraps, raw bool
	// selected is nil while the view keeps to the newest line. top is the first in sight otherwise.
	selected, top *logEntry
	// page is how many entries were last in sight.
	page   int
	scroll scroller
}

func showLog(d *dashboard, member string) {
	d.log.member, d.selected = member, member
	d.show(d.log)
}

func (*logView) title() string { return "Log" }

func (v *logView) open() {
	a, c := v.dashboard.app, v.dashboard.cluster
	nodes := lists.Where(c.Nodes, func(n spec.Node) bool { return n.Name == v.member })
	if len(nodes) == 0 {
		v.member, nodes = "", c.Nodes
	}
	v.entries, v.ended, v.selected = nil, nil, nil
	v.spawn(a, func(ctx context.Context, post func(func())) {
		lists.AtOnce(nodes, func(_ int, node spec.Node) {
			reader := &logReader{member: node.Name, take: func(entries []*logEntry) { post(func() { v.add(entries) }) }}
			err := cmp.Or(a.engine.Logs(ctx, c, node.Name, logBacklog, true, reader), errors.New("the log has ended"))
			ending := facts.Explain(err)[0]
			ending.Address = node.Address
			post(func() { v.ended = append(v.ended, ending) })
		})
	})
}

func (v *logView) close() {
	v.task.close()
	v.entries = nil
}

func (v *logView) add(entries []*logEntry) {
	for _, e := range entries {
		at := len(v.entries)
		for at > 0 && v.entries[at-1].member != e.member && v.entries[at-1].at.After(e.at) {
			at--
		}
		v.entries = slices.Insert(v.entries, at, e)
	}
	v.entries = lists.Last(v.entries, logKept)
}

// matching are the entries that pass the level and the search, and the place of the selected one among them.
func (v *logView) matching() (entries []*logEntry, at int) {
	text := strings.ToLower(v.search.text)
	entries = lists.Where(v.entries, func(e *logEntry) bool { return e.level >= v.least && strings.Contains(e.lower, text) })
	at = slices.Index(entries, v.selected)
	if at < 0 {
		at = len(entries) - 1
	}
	return entries, at
}

func (v *logView) move(steps int) {
	entries, at := v.matching()
	v.selected = nil
	if to := max(at+steps, 0); to < len(entries)-1 {
		v.selected = entries[to]
	}
}

// nextMember goes through all, and then each member.
func (v *logView) nextMember(step int) {
	names := append([]string{""}, v.dashboard.cluster.NodeNames()...)
	v.member = names[(slices.Index(names, v.member)+step+len(names))%len(names)]
	v.dashboard.selected = cmp.Or(v.member, v.dashboard.selected)
	v.open()
}

func (v *logView) typed(key tea.KeyMsg) bool { return v.search.edit(v.dashboard.app, key) }
func (v *logView) isTyping() bool            { return v.search.isTyping() }

func (v *logView) keys() []binding {
	table := v.search.keys("search", "Show only the lines with this text in them", func() {})
	if v.isTyping() {
		return table
	}
	table = append(table,
		binding{keys: keyLevel, label: "level", help: "Show warnings and errors, only errors, or all", run: func() { v.least = (v.least + 1) % (errorLevel + 1) }},
		binding{keys: "right", shown: "←→", label: "member", help: "Follow the next member, or all", run: func() { v.nextMember(1) }},
		binding{keys: "left", help: "Follow the member before", run: func() { v.nextMember(-1) }},
		binding{keys: keyWrap, label: "wrap", help: "Wrap long lines, or cut them", run: func() { v.wraps = !v.wraps }},
		revealKey("raw lines", &v.raw).asMinor(),
		binding{keys: keyAgain, label: because(v.ended != nil, "reconnect"), help: "Read the log again", run: v.open},
		binding{keys: "up k", help: "Select the line before", run: func() { v.move(-1) }},
		binding{keys: "down j", help: "Select the next line", run: func() { v.move(1) }},
		binding{keys: "pgup", help: "Go up a page", run: func() { v.move(-v.page) }},
		binding{keys: "pgdown space", help: "Go down a page", run: func() { v.move(v.page) }},
		binding{keys: "home g", help: "Go to the oldest line", run: func() { v.move(-logKept) }},
		binding{keys: "end G", help: "Keep to the newest line", run: func() { v.selected = nil }})
	if entries, at := v.matching(); at >= 0 {
		entry := entries[at]
		table = append(table,
			binding{keys: keyGoOn, help: "Show the selected line in full", run: func() { v.dashboard.showText("Log of "+entry.member, entry.raw) }},
			v.dashboard.app.copyKey("the line", func() string { return entry.raw }).asMinor())
	}
	return table
}

func (v *logView) draw(width, height int) frame {
	entries, at := v.matching()
	f := frame{scroll: &v.scroll, body: []string{v.statusLine(len(entries), width)}}
	f.pinned = firstLines(indented(v.dashboard.app.summaryLines(v.ended, width-2)), 3, width)
	room := max(1, height-len(f.pinned)-1)
	switch {
	case len(entries) > 0:
		f.body = append(f.body, v.window(entries, at, width, room)...)
	case len(v.entries) > 0:
		f.body = append(f.body, "  No line matches.")
	case v.ended == nil:
		f.body = append(f.body, faint("  Waiting for the first line."))
	}
	return f
}

func (v *logView) statusLine(matches, width int) string {
	levels := map[level]string{infoLevel: "every level", warningLevel: "warnings and errors", errorLevel: "only errors"}
	line := "  " + bold(elide(clean(cmp.Or(v.member, "all members")), width/4)) + "   " + levels[v.least] + "   "
	line += v.search.view(max(width-widthOf(line), 2))
	state := "following"
	if v.selected != nil {
		state = "end follows again"
	}
	return spread(line, faint(facts.Count(matches, "line")+", "+state), width)
}

// window lays out only the entries in sight. It keeps its top for as long as the selected one is among them.
func (v *logView) window(entries []*logEntry, at, width, height int) (lines []string) {
	top := slices.Index(entries, v.top)
	if v.selected == nil || top < 0 {
		top = 0
	}
	first := at
	lines = v.entryLines(entries[at], true, width)
	for ; first > top; first-- {
		above := v.entryLines(entries[first-1], false, width)
		if len(above)+len(lines) > height {
			break
		}
		lines = append(above, lines...)
	}
	last := at + 1
	for ; last < len(entries) && len(lines) < height; last++ {
		lines = append(lines, v.entryLines(entries[last], false, width)...)
	}
	v.top, v.page = entries[first], max(1, last-first-1)
	return lines[:min(len(lines), height)]
}

func (v *logView) entryLines(e *logEntry, isSelected bool, width int) []string {
	text := e.short
	if v.raw {
		text = e.raw
	}
	if v.member == "" {
		text = accent(elide(clean(e.member), 12)) + " " + text
	}
	// A colour that spans lines would spill, and a match cannot be found among colours.
	if v.search.text != "" || v.wraps {
		text = ansi.Strip(text)
	}
	lines := []string{cut(text, width-2)}
	if v.wraps {
		lines = fold(text, width-2)
	}
	if v.search.text != "" {
		match := regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(v.search.text, "")))
		painted(func(line string) string { return match.ReplaceAllStringFunc(line, reverse) }, lines)
	}
	return markedRow(lines, isSelected)
}
