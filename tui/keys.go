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
	// minor means that the label is among the first to give way in a narrow footer, and stays that it is among the last.
	minor, stays bool
	help         string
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
	if _, isPrompt := s.(*prompt); isPrompt {
		return table
	}
	if t, isTypist := s.(typist); !isTypist || !t.isTyping() {
		table = append(table, a.operationsKeys(s)...)
		table = append(table, binding{keys: keyQuit, label: "quit", stays: true, help: "Leave etcdwiz", run: a.quit})
	}
	if _, isHelp := s.(*helpScreen); isHelp {
		return table
	}
	return append(table, binding{keys: keyHelp, label: "help", stays: true, help: "Show this help", run: func() { a.help = newHelp(a, s) }})
}

// operationsKeys has the one key that lists the operations, wherever leaving the screen would lose nothing.
func (a *app) operationsKeys(s screen) []binding {
	var open func() *dashboard
	switch s := s.(type) {
	case entrance:
		open = s.dashboardOpener()
	case *helpScreen, *dialog, *fileList, *adoption:
	default:
		if d, hasDashboard := a.stack[0].(*dashboard); hasDashboard {
			open = func() *dashboard { return d }
		}
	}
	if open == nil {
		return nil
	}
	return []binding{{keys: keyOperations, label: "operations", stays: true, help: "List the operations", run: func() { open().openMenu() }}}
}

func (a *app) backKey() binding {
	return binding{keys: keyBack, label: "back", stays: true, help: "Go back", run: a.pop}
}

// revealKey shows or hides what is left out by default.
func revealKey(what string, isShown *bool) binding {
	b := binding{keys: keyReveal, label: "show " + what, help: "Show or hide the " + what, run: func() { *isShown = !*isShown }}
	if *isShown {
		b.label = "hide " + what
	}
	return b
}

func (b binding) asMinor() binding {
	b.minor = true
	return b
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

// footer lists the labelled keys. Those that do not fit give way, from the end, but never the first or the help.
func footer(table []binding, width int) string {
	var shown []binding
	for _, b := range table {
		// Of two rows with the same key, the first one gets it.
		first, _ := lookup(table, strings.Fields(b.keys)[0])
		if b.label != "" && b.blocked == "" && first.label == b.label {
			shown = append(shown, b)
		}
	}
	for {
		items := lists.Map(shown, binding.footerItem)
		for _, gap := range []string{"   ", "  "} {
			if line := strings.Join(items, gap); widthOf(line) <= width || len(items) < 3 {
				return line
			}
		}
		leaving := nextToGiveWay(shown)
		shown = slices.Delete(shown, leaving, leaving+1)
	}
}

func nextToGiveWay(shown []binding) int {
	for _, mayGo := range []func(i int, b binding) bool{
		func(_ int, b binding) bool { return b.minor },
		func(_ int, b binding) bool { return b.keys == keyQuit && len(shown) > 6 },
		func(i int, b binding) bool { return i > 0 && !b.stays },
	} {
		for i, b := range slices.Backward(shown) {
			if mayGo(i, b) {
				return i
			}
		}
	}
	return len(shown) - 2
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
		term := strings.Join(keys, ", ")
		if strings.Contains(b.shown, "-") {
			// It stands for a range of keys.
			term = b.shown
		}
		h.rows = append(h.rows, []string{term, text})
	}
	h.rows = append(h.rows,
		[]string{"ctrl+c", "Leave; during a run, first stop at a safe point"},
		[]string{"ctrl+z", "Suspend"})
	return h
}

func (h *helpScreen) keys() []binding {
	return []binding{{keys: keyBack + " " + keyHelp, label: "back", run: func() { h.app.help = nil }}}
}

func (h *helpScreen) view(width, _ int) frame {
	return frame{title: heading("Keys"), body: pairs(h.rows, width, bold), scroll: &h.scroll}
}
