package tui

import tea "github.com/charmbracelet/bubbletea"

// searchBox is the text that a view is filtered by.
type searchBox struct {
	text string
	// input is nil unless the text is being typed.
	input *input
}

func (s *searchBox) isTyping() bool { return s.input != nil }

// edit takes a key while the text is being typed.
func (s *searchBox) edit(a *app, key tea.KeyMsg) bool {
	if s.input == nil || !s.input.edit(a, key) {
		return false
	}
	s.text = s.input.value()
	return true
}

// keys calls changed once the operator has ended or dropped the search. While the text is being typed, these are all the keys.
func (s *searchBox) keys(label, help string, changed func()) []binding {
	drop := binding{keys: keyBack, label: "show all", help: "Drop the " + label, run: func() {
		*s = searchBox{}
		changed()
	}}
	if s.input != nil {
		return []binding{{keys: keyGoOn, label: label, help: help, run: func() {
			s.input = nil
			changed()
		}}, drop}
	}
	table := []binding{{keys: keyFilter, label: label, help: help, run: func() { s.input = new(newInput(s.text)) }}}
	if s.text != "" {
		table = append(table, drop)
	}
	return table
}

// view is empty if there is no search.
func (s *searchBox) view(width int) string {
	switch {
	case s.input != nil:
		return accent(keyFilter) + s.input.view("a part of the text", width-1)[0]
	case s.text != "":
		return accent(keyFilter) + cut(clean(s.text), width-1)
	}
	return ""
}
