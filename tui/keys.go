package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/lists"
)

// binding is one row of a screen's key table, which feeds dispatch, the footer and the help.
type binding struct {
	// keys are Bubble Tea's names, separated by spaces.
	keys string
	// shown stands for the keys in the footer; the first of them by default.
	shown string
	// label is the footer's word or two. Without one, the key appears only in the help.
	label string
	// minor means that the label is among the first to give way in a narrow footer.
	minor bool
	help  string
	// blocked says why the key does nothing just now.
	blocked string
	run     func()
}

func lookup(table []binding, key string) (binding, bool) {
	if key == " " {
		key = "space"
	}
	return lists.Find(table, func(b binding) bool { return slices.Contains(strings.Fields(b.keys), key) })
}

// bindings is a screen's table and the keys that work everywhere.
func (a *app) bindings(s screen) []binding {
	table := s.keys()
	if sc := a.shown; sc != nil {
		table = append(table,
			binding{keys: "up k", help: "Scroll up", run: func() { sc.move(-1) }},
			binding{keys: "down j", help: "Scroll down", run: func() { sc.move(1) }},
			binding{keys: "pgup", help: "Scroll up a page", run: func() { sc.move(1 - sc.height) }},
			binding{keys: "pgdown space", help: "Scroll down a page", run: func() { sc.move(sc.height - 1) }},
			binding{keys: "home g", help: "Scroll to the top", run: func() { sc.move(-sc.length) }},
			binding{keys: "end G", help: "Scroll to the end", run: func() { sc.move(sc.length) }})
	}
	switch s.(type) {
	case *helpScreen, *prompt:
		return table
	}
	return append(table, binding{keys: "? f1", label: "help", help: "Show this help", run: func() { a.help = newHelp(a, s) }})
}

func (a *app) quitKey() binding {
	return binding{keys: "q", label: "quit", help: "Leave etcdwiz", run: a.quit}
}

func (a *app) backKey() binding {
	return binding{keys: "esc q", label: "back", help: "Go back", run: a.pop}
}

// selectKeys move a selection through count rows, and on from either end to the other.
func selectKeys(at *int, count int, noun string) []binding {
	return []binding{
		{keys: "down j", shown: "↑↓", label: "select", help: "Select the next " + noun, run: func() { *at = (*at + 1) % count }},
		{keys: "up k", help: "Select the " + noun + " before", run: func() { *at = (*at + count - 1) % count }},
	}
}

func (b binding) footerItem() string {
	return bold(cmp.Or(b.shown, strings.Fields(b.keys)[0])) + " " + faint(b.label)
}

// footer lists the labelled keys. Those that do not fit give way, the minor ones first, but never the help.
func footer(table []binding, width int) string {
	shown := lists.Where(table, func(b binding) bool { return b.label != "" && b.blocked == "" })
	for {
		items := lists.Map(shown, binding.footerItem)
		for _, gap := range []string{"   ", "  "} {
			if line := strings.Join(items, gap); widthOf(line) <= width || len(items) < 3 {
				return line
			}
		}
		leaving := slices.IndexFunc(shown, func(b binding) bool { return b.minor })
		if leaving < 0 {
			leaving = len(shown) - 2
		}
		shown = slices.Delete(shown, leaving, leaving+1)
	}
}

// splitBurst undoes the merging of keys that arrive in one read: "jjj" is three keys, "end" is not
// the End key, and esc followed at once by a key is not that key with alt.
func splitBurst(msg tea.KeyMsg) []tea.KeyMsg {
	if msg.Paste {
		return []tea.KeyMsg{msg}
	}
	var keys []tea.KeyMsg
	if msg.Alt && !isWordKey(msg) {
		keys, msg.Alt = append(keys, tea.KeyMsg{Type: tea.KeyEsc}), false
	}
	if msg.Type != tea.KeyRunes || msg.Alt {
		return append(keys, msg)
	}
	for _, r := range msg.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return keys
}

func isWordKey(key tea.KeyMsg) bool {
	return slices.Contains([]string{"alt+b", "alt+f", "alt+d", "alt+left", "alt+right", "alt+backspace"}, key.String())
}

// helpScreen explains the key table of the screen beneath it.
type helpScreen struct {
	app    *app
	rows   [][]string
	scroll scroller
}

func newHelp(a *app, s screen) *helpScreen {
	h := &helpScreen{app: a}
	var taken []string
	for _, b := range a.bindings(s) {
		// Of two rows with the same key, the first one gets it.
		keys := slices.DeleteFunc(strings.Fields(b.keys), func(k string) bool { return slices.Contains(taken, k) })
		taken = append(taken, keys...)
		if len(keys) == 0 || b.help == "" {
			continue
		}
		text := b.help
		if b.blocked != "" {
			text += faint(" (not now: " + b.blocked + ")")
		}
		h.rows = append(h.rows, []string{strings.Join(keys, ", "), text})
	}
	h.rows = append(h.rows,
		[]string{"ctrl+c", "Leave; during a run, first stop at a safe point"},
		[]string{"ctrl+z", "Suspend"})
	return h
}

func (h *helpScreen) keys() []binding {
	return []binding{{keys: "esc ? f1 q enter", label: "back", run: func() { h.app.help = nil }}}
}

func (h *helpScreen) view(width, _ int) frame {
	return frame{title: heading("Keys"), body: pairs(h.rows, width, bold), scroll: &h.scroll}
}
