package tui

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/hostlist"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// field is one question: a choice if it has choices, otherwise a line of text.
type field struct {
	label, help string
	// placeholder says what an empty answer means.
	placeholder string
	value       value
	choices     []choice
	hidden      bool
	// rare keeps the field out of sight until it is asked for. Its default is the empty answer,
	// and it stands after the page's usual fields.
	rare bool
	// keys are the keys of cluster.yaml whose problems stand beside this field; * is a wildcard.
	keys []string
	// list makes a line feed separate entries.
	list bool
	// secret hides the answer, which may hold any character.
	secret bool
	// complete, if set, lists what the text so far could become.
	complete func(typed string) []string
	// takesOnlyCompletion has a dialog's Enter complete the text, if there is just one way to.
	takesOnlyCompletion bool
	// multiline keeps the line ends of a paste, which a list of hosts is read by.
	multiline bool
	// edited is told of each key that the input has taken.
	edited func(key tea.KeyMsg, in *input)
}

type choice struct{ value, label, help string }

// value reads and writes one answer.
type value struct {
	get func() string
	set func(string)
}

func bind(answer *string) value {
	return value{func() string { return *answer }, func(text string) { *answer = text }}
}

func (f field) owns(p spec.Problem) bool {
	dotted := strings.NewReplacer("[", ".", "]", "").Replace
	return slices.ContainsFunc(f.keys, func(pattern string) bool {
		matches, _ := path.Match(dotted(pattern), dotted(p.Key))
		return matches
	})
}

func (f field) chosen() int {
	return max(0, slices.IndexFunc(f.choices, func(c choice) bool { return c.value == f.value.get() }))
}

// form edits a list of fields. It asks for the list anew each time, since answers change it.
type form struct {
	app   *app
	all   func() []field
	focus int
	input input
	// expanded shows the rare fields too.
	expanded bool
}

func (f *form) fields() []field {
	return lists.Where(f.all(), func(field field) bool { return !field.hidden && (!field.rare || f.expanded) })
}

// folded are the rare fields that are out of sight.
func (f *form) folded() []field {
	return lists.Where(f.all(), func(field field) bool { return !field.hidden && field.rare && !f.expanded })
}

// reveal shows the rare fields if one holds an answer, so that no answer counts unseen.
func (f *form) reveal() {
	f.expanded = f.expanded || slices.ContainsFunc(f.folded(), func(field field) bool { return field.value.get() != "" })
}

func (f *form) expand() {
	first := len(f.fields())
	f.expanded = true
	f.focusOn(first)
}

func (f *form) focused() field {
	fields := f.fields()
	return fields[min(f.focus, len(fields)-1)]
}

func (f *form) focusOn(i int) {
	n := len(f.fields())
	f.focus = (i + n) % n
	f.input = newInput(f.focused().value.get())
	f.input.secret = f.focused().secret
}

// focusOnProblem moves to the first field that has a problem, and reports whether there is one.
func (f *form) focusOnProblem(problemOf func(field) string) bool {
	faulty := func(field field) bool { return problemOf(field) != "" }
	f.expanded = f.expanded || slices.ContainsFunc(f.folded(), faulty)
	i := slices.IndexFunc(f.fields(), faulty)
	if i >= 0 && i != f.focus {
		f.focusOn(i)
	}
	return i >= 0
}

func (f *form) choose(step int) {
	field := f.focused()
	n := len(field.choices)
	field.value.set(field.choices[(field.chosen()+step+n)%n].value)
	f.reveal()
}

func (f *form) typed(key tea.KeyMsg) bool {
	field := f.focused()
	if field.list && key.Type == tea.KeyCtrlJ {
		key = field.lineEndKey()
	}
	if field.multiline && key.Paste {
		key.Runes = []rune(hostlist.OnOneLine(string(key.Runes)))
	}
	if field.secret {
		key = withoutLineEnd(key)
	}
	// Only a secret holds a question mark, so one that is typed asks for help.
	if field.choices != nil || key.String() == "?" && !field.secret || !f.input.edit(f.app, key) {
		return false
	}
	f.take(field, key)
	return true
}

// take gives the field the input's text, which that key has changed.
func (f *form) take(field field, key tea.KeyMsg) {
	field.value.set(f.input.value())
	if field.edited != nil {
		field.edited(key, &f.input)
	}
}

func (f *form) isTyping() bool { return f.focused().choices == nil }

// lineEndKey is what stands for the end of a line in a list.
func (f field) lineEndKey() tea.KeyMsg {
	if f.multiline {
		return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(hostlist.LineEnd)}
	}
	return tea.KeyMsg{Type: tea.KeySpace, Runes: []rune{' '}}
}

// pasteGap is less than any typist takes from Enter to the next key.
const pasteGap = 20 * time.Millisecond

// continuePaste is for a paste that the terminal did not mark, whose line ends come as Enter. A key is taken for the start of
// its next line if it follows at once, or while that Enter still waits.
func (f *form) continuePaste(key tea.KeyMsg, enterWaits bool) {
	field := f.focused()
	isAtOnce := field.multiline && time.Since(f.app.lastEnter) < pasteGap && !strings.HasSuffix(field.value.get(), hostlist.LineEnd)
	isText := (key.Type == tea.KeyRunes || key.Type == tea.KeySpace) && !key.Paste && key.String() != "?"
	if field.list && isText && field.value.get() != "" && (enterWaits || isAtOnce) {
		f.typed(field.lineEndKey())
	}
	// Only the first key after that Enter can begin a line.
	f.app.lastEnter = time.Time{}
}

func (f *form) keys() []binding {
	var table []binding
	if len(f.completions()) > 0 {
		table = append(table, binding{keys: "tab", label: "complete", help: "Complete the text", run: f.complete})
	}
	if len(f.fields()) > 1 {
		table = append(table,
			binding{keys: "tab down", label: "next field", help: "Go to the next field", run: func() { f.focusOn(f.focus + 1) }},
			binding{keys: "shift+tab up", help: "Go to the field before", run: func() { f.focusOn(f.focus - 1) }})
	}
	if len(f.focused().choices) > 1 {
		table = append(table,
			binding{keys: "right space", shown: "←→", label: "choose", help: "Take the next choice", run: func() { f.choose(1) }},
			binding{keys: "left", help: "Take the choice before", run: func() { f.choose(-1) }})
	}
	if len(f.folded()) > 0 {
		table = append(table, binding{keys: "ctrl+o", help: "Show the settings that are seldom needed", run: f.expand})
	}
	return table
}

// viewBelow draws the form under an introduction, which stays in sight while the first field has the focus.
func (f *form) viewBelow(intro []string, problemOf func(field) string, width int) (lines []string, focus span) {
	fields, focus := f.view(problemOf, width)
	focus = span{focus.start + len(intro) + 1, focus.end + len(intro) + 1}
	if f.focus == 0 {
		focus.start = 0
	}
	return sections(intro, fields), focus
}

// view draws the fields, each with its problem, and returns where the focused one is.
func (f *form) view(problemOf func(field) string, width int) (lines []string, focus span) {
	labels := 0
	for _, field := range f.all() {
		labels = min(max(labels, widthOf(field.label)), width/3)
	}
	indent := strings.Repeat(" ", labels+5)
	room := width - len(indent)
	for i, field := range f.fields() {
		focused, start := i == f.focus, len(lines)
		label := elide(field.label, labels)
		var answer []string
		switch {
		case field.choices != nil:
			answer = []string{choiceLine(field, room)}
		case focused:
			answer = f.input.view(field.placeholder, room)
		case field.value.get() == "":
			answer = []string{faint(field.placeholder)}
		case field.secret:
			answer = []string{strings.Repeat("•", min(widthOf(field.value.get()), room))}
		default:
			answer = []string{elide(clean(field.value.get()), room)}
		}
		if focused {
			label = bold(label)
		}
		prefix := pad(marker(focused)+label, len(indent))
		for _, line := range answer {
			lines, prefix = append(lines, prefix+line), indent
		}
		if problem := problemOf(field); problem != "" {
			lines = append(lines, hang(indent+badMark+" ", problem, width)...)
		}
		if focused {
			lines = append(lines, completionLines(f.completions(), indent, width)...)
			focus = span{start, len(lines)}
		}
	}
	more := lists.Map(f.folded(), func(folded field) string { return folded.label })
	if more != nil {
		lines = append(lines, faint(pad("  ctrl+o", len(indent))+cutAtWord("More: "+strings.Join(more, ", "), room)))
	}
	return lines, focus
}

// help explains the focused field, or its present choice.
func (f *form) help(width int) []string {
	field := f.focused()
	text := field.help
	if field.choices != nil {
		text = cmp.Or(field.choices[field.chosen()].help, text)
	}
	return painted(faint, hang("  ", text, width))
}

// choiceLine shows all the choices if they fit, and otherwise the chosen one and its place.
func choiceLine(f field, width int) string {
	chosen := f.chosen()
	items := make([]string, len(f.choices))
	for i, c := range f.choices {
		items[i] = faint("○ " + c.label)
		if i == chosen {
			items[i] = accent("●") + " " + c.label
		}
	}
	if line := strings.Join(items, "   "); widthOf(line) <= width {
		return line
	}
	place := fmt.Sprintf("  ‹ %d of %d ›", chosen+1, len(items))
	return elide(items[chosen], width-widthOf(place)) + faint(place)
}
