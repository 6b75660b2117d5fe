package tui

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// operator sits before the screens. After each act they wait until all work is idle, so that no
// check can pass on an old frame. With -v, every screen that they look at is printed.
type operator struct {
	*testing.T
	engine *fake
	app    *app
	// terminal has what was sent to it besides the screens.
	terminal strings.Builder
}

func story(t *testing.T, tell func(o *operator)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { tell(&operator{T: t, engine: newFake()}) })
}

func (o *operator) open(options Options) {
	o.Helper()
	a := newApp(o.Context(), o.engine, options)
	a.terminal = &o.terminal
	o.Cleanup(func() { a.stop(time.Second) })
	if err := a.open(); err != nil {
		o.Fatal(err)
	}
	o.app = a
	o.send(tea.WindowSizeMsg{Width: 80, Height: 24})
}

func (o *operator) send(msg tea.Msg) {
	o.Helper()
	o.app.Update(msg)
	o.idle()
}

func (o *operator) idle() {
	o.Helper()
	for {
		synctest.Wait()
		select {
		case <-o.app.wake:
			o.app.Update(mailMsg{})
		default:
			o.checkSizes()
			o.checkConventions()
			return
		}
	}
}

// checkSizes draws the screen at several sizes, and checks that it fills each exactly.
func (o *operator) checkSizes() {
	o.Helper()
	a := o.app
	width, height := a.width, a.height
	scroll := a.active().view(width-2, height-chrome).scroll
	before := *scroll
	for _, size := range [][2]int{{minWidth, minHeight}, {80, 24}, {160, 45}} {
		a.width, a.height = size[0], size[1]
		lines := strings.Split(a.View(), "\n")
		if len(lines) != a.height {
			o.Fatalf("%d lines at %v:\n%s", len(lines), size, a.View())
		}
		for _, line := range lines {
			if widthOf(line) > a.width {
				o.Fatalf("too wide at %v: %q", size, line)
			}
		}
	}
	// The frame cuts what is too wide; at 80 columns that must not be needed.
	f := a.active().view(78, 20)
	for _, line := range append(f.body, f.title) {
		if widthOf(strings.TrimRight(line, " ")) > 78 {
			o.Fatalf("cut at 80 columns: %q", line)
		}
	}
	a.width, a.height, *scroll = width, height, before
	a.View()
}

var advisedCommand = regexp.MustCompile(`etcdwiz (` + advisedCommands + `)\b`)

// checkConventions holds every screen of every story to what all screens have in common.
func (o *operator) checkConventions() {
	o.Helper()
	a, s := o.app, o.app.active()
	if command := advisedCommand.FindString(o.text()); command != "" {
		o.Fatalf("the screen sends the operator to %q:\n%s", command, a.View())
	}
	if _, goesBack := lookup(a.bindings(s), keyBack); !goesBack && s != a.stack[0] {
		o.Fatalf("esc does nothing:\n%s", a.View())
	}
	if quit, _ := lookup(a.bindings(s), keyQuit); quit.run != nil && quit.label != "quit" {
		o.Fatalf("q does not quit:\n%s", a.View())
	}
}

func (o *operator) copied(want string) {
	o.Helper()
	o.expect("the request to copy", o.terminal.String(), ansi.SetSystemClipboard(want))
	o.terminal.Reset()
}

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft,
	"right": tea.KeyRight, "backspace": tea.KeyBackspace, "ctrl+c": tea.KeyCtrlC, "ctrl+u": tea.KeyCtrlU, "ctrl+j": tea.KeyCtrlJ,
	"ctrl+o": tea.KeyCtrlO, "pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "end": tea.KeyEnd, "shift+tab": tea.KeyShiftTab,
}

// press presses the keys named, one after the other.
func (o *operator) press(keys string) {
	o.Helper()
	for key := range strings.FieldsSeq(keys) {
		if t, ok := namedKeys[key]; ok {
			o.send(tea.KeyMsg{Type: t})
		} else {
			o.write(key)
		}
	}
}

// write types at a human pace, so that the text is not taken for the rest of a paste.
func (o *operator) write(text string) {
	o.Helper()
	time.Sleep(pasteGap)
	o.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text)})
}

func (o *operator) paste(text string) {
	o.Helper()
	o.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
}

func (o *operator) text() string {
	return strings.Join(strings.Fields(ansi.Strip(o.app.View())), " ")
}

// sees checks for texts on the screen, whatever the spaces and line ends between their words.
func (o *operator) sees(texts ...string) {
	o.Helper()
	o.Log("\n" + o.app.View())
	for _, text := range texts {
		if !strings.Contains(o.text(), text) {
			o.Fatalf("the screen lacks %q", text)
		}
	}
}

func (o *operator) seesNo(text string) {
	o.Helper()
	if strings.Contains(o.text(), text) {
		o.Fatalf("the screen shows %q:\n%s", text, o.app.View())
	}
}

func (o *operator) expect(what string, got, want string) {
	o.Helper()
	if got != want {
		o.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (o *operator) dialled(want string) {
	o.Helper()
	o.expect("hosts dialled", strings.Join(o.engine.dialled, " "), want)
}

func (o *operator) changedNothing() {
	o.Helper()
	o.expect("steps done", strings.Join(o.engine.done, ", "), "")
}

const threeHosts = "ops@10.0.0.11\r\nops@10.0.0.12\r\nops@10.0.0.13\r\n"

func (o *operator) reachReview() {
	o.Helper()
	o.open(Options{})
	o.paste(threeHosts)
	o.press("enter enter enter enter enter")
	o.sees("● Review")
}
