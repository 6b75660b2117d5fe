package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// input is a line of text being edited. The editing is textinput's; the drawing is our own,
// because its cursor vanishes under NO_COLOR and its text does not wrap.
type input struct {
	model  textinput.Model
	secret bool
}

// maxInput is far more than the longest host list that a cluster file takes.
const maxInput = 32 << 10

func newInput(text string) input {
	model := textinput.New()
	model.Cursor.SetMode(cursor.CursorStatic)
	model.Focus()
	model.SetValue(text)
	return input{model: model}
}

func (in *input) value() string { return in.model.Value() }

// edit applies a key, and reports whether it was one for the input.
func (in *input) edit(a *app, key tea.KeyMsg) bool {
	editing := []tea.KeyType{
		tea.KeyRunes, tea.KeySpace, tea.KeyBackspace, tea.KeyDelete, tea.KeyLeft, tea.KeyRight, tea.KeyHome, tea.KeyEnd,
		tea.KeyCtrlLeft, tea.KeyCtrlRight, tea.KeyCtrlA, tea.KeyCtrlB, tea.KeyCtrlD, tea.KeyCtrlE, tea.KeyCtrlF,
		tea.KeyCtrlH, tea.KeyCtrlK, tea.KeyCtrlU, tea.KeyCtrlW,
	}
	switch {
	case !slices.Contains(editing, key.Type):
		return false
	case len(key.Runes) > 0 && len(in.value())+len(key.Runes) > maxInput:
		a.flash = badMark + " That is more text than this field takes, so none of it was added."
	default:
		in.model, _ = in.model.Update(key)
	}
	return true
}

// withoutLineEnd keeps a password that was copied with its line end from gaining a space.
func withoutLineEnd(key tea.KeyMsg) tea.KeyMsg {
	if key.Paste {
		key.Runes = []rune(strings.TrimRight(string(key.Runes), "\r\n"))
	}
	return key
}

// view wraps the text to the few lines around the cursor.
func (in *input) view(placeholder string, width int) []string {
	const most = 3
	text, at := []rune(in.value()), in.model.Position()
	if in.secret {
		text = []rune(strings.Repeat("•", len(text)))
	}
	if len(text) == 0 {
		return []string{accent("▏") + faint(cut(placeholder, width-1))}
	}
	// The cursor is a bar between two letters wherever reverse video cannot show it.
	caret, after := accent("▏"), text[at:]
	if len(after) > 0 && reverse("x") != "x" {
		caret, after = reverse(clean(string(after[0]))), after[1:]
	}
	before := clean(string(text[:at])) + caret
	row := strings.Count(ansi.Hardwrap(before, width, true), "\n")
	lines := hardWrap(before+clean(string(after)), width)
	first := max(0, row-most+1)
	return lines[first:min(first+most, len(lines))]
}
