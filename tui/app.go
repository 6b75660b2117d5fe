package tui

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/plain"
)

// screen is one thing that fills the terminal. Screens form a stack, and the top one is shown.
type screen interface {
	// view lays the screen out for a body of this size.
	view(width, height int) frame
	// keys is the screen's key table, as it holds at this moment.
	keys() []binding
}

// What a screen may also be.
type (
	// typist has an input that gets the keys before the key table does.
	typist interface {
		typed(tea.KeyMsg) bool
		// isTyping reports whether letters go to the input now.
		isTyping() bool
	}
	// entrance can open the dashboard, though there is none beneath it. It returns nil if it cannot now.
	entrance interface{ dashboardOpener() func() *dashboard }
	// worker keeps the spinner turning while it is busy.
	worker interface{ busy() bool }
	// settler acts once after each batch of keys and results.
	settler interface{ settle() }
	// closer has work to end when it leaves the stack.
	closer interface{ close() }
	// pauser takes ctrl+c, if it can stop more gently than by leaving.
	pauser interface{ pause() bool }
	// exitReporter says what to print and return if the program ends now.
	exitReporter interface{ exitReport() (string, error) }
	// promptHolder holds prompts back, so that they do not catch keys meant for its input.
	promptHolder interface{ holdsPrompts() bool }
)

// app is the root model: it routes keys, runs background work and frames the top screen.
// All state belongs to Bubble Tea's goroutine; other goroutines reach it through post.
type app struct {
	*tasks
	engine  Engine
	options Options
	// terminal takes the requests to copy.
	terminal io.Writer
	// nodes are those of the cluster at hand.
	nodes    plain.Nodes
	outcomes outcomes
	// command, if set, is for Bubble Tea to run next.
	command tea.Cmd

	width, height int
	stack         []screen
	prompts       []*prompt
	help          *helpScreen
	// flash is the answer to the last key, shown until the next one.
	flash string

	// shown is the scroller of the last frame, for the paging keys.
	shown     *scroller
	beat      int
	ticking   bool
	quitting  bool
	lastEnter time.Time
	// enterHeld is set while Enter keeps repeating from an earlier screen.
	enterHeld bool
}

type (
	mailMsg struct{}
	tickMsg struct{}
)

const (
	spinInterval = 120 * time.Millisecond
	// repeatGap is the pause that tells a new press of Enter from one that is held down.
	repeatGap = 300 * time.Millisecond
)

func newApp(ctx context.Context, e Engine, options Options) *app {
	a := &app{tasks: newTasks(ctx), engine: e, options: options, width: 80, height: 24}
	e.SetAsker(a.ask)
	return a
}

func (a *app) close(grace time.Duration) {
	a.stop(grace)
	a.engine.SetAsker(nil)
}

func (a *app) Init() tea.Cmd { return tea.Batch(a.awaitMail, a.tick()) }

func (a *app) awaitMail() tea.Msg {
	select {
	case <-a.wake:
		return mailMsg{}
	case <-a.ctx.Done():
		return nil
	}
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		// A terminal that does not know its size reports zero.
		if msg.Width > 0 && msg.Height > 0 {
			a.width, a.height = msg.Width, msg.Height
		}
	case tea.KeyMsg:
		if msg.Type == tea.KeyCtrlZ {
			return a, tea.Suspend
		}
		for _, key := range splitBurst(msg) {
			a.press(key)
		}
	case mailMsg:
		a.deliver()
		cmd = a.awaitMail
	case tickMsg:
		a.beat++
		a.ticking = false
	}
	for _, s := range a.stack {
		if s, ok := s.(settler); ok {
			s.settle()
		}
	}
	if a.quitting {
		return a, tea.Quit
	}
	cmd, a.command = tea.Batch(cmd, a.command, a.tick()), nil
	return a, cmd
}

// tick schedules the spinner's next turn. An idle screen has no timer at all.
func (a *app) tick() tea.Cmd {
	s, ok := a.top().(worker)
	if a.ticking || !ok || !s.busy() {
		return nil
	}
	a.ticking = true
	return tea.Tick(spinInterval, func(time.Time) tea.Msg { return tickMsg{} })
}

func (a *app) press(key tea.KeyMsg) {
	if a.quitting {
		return
	}
	if key.Type == tea.KeyCtrlC {
		a.interrupt()
		return
	}
	if key.Type == tea.KeyEnter {
		a.enterHeld = a.enterHeld && time.Since(a.lastEnter) < repeatGap
		a.lastEnter = time.Now()
	} else {
		a.enterHeld = false
	}
	if a.enterHeld || a.tooSmall() {
		return
	}
	a.flash = ""
	s := a.active()
	t, isTypist := s.(typist)
	isTaken := isTypist && t.typed(key)
	if isTaken || key.Paste {
		return
	}
	b, isBound := lookup(a.bindings(s), key.String())
	switch {
	case b.blocked != "":
		a.warn(b.blocked)
	case isBound:
		b.run()
	}
}

func (a *app) interrupt() {
	a.flash = ""
	for _, s := range slices.Backward(a.stack) {
		if p, ok := s.(pauser); ok && p.pause() {
			a.declinePrompts()
			return
		}
	}
	a.quit()
}

// active is the screen that gets the keys: a prompt, the help, or the top of the stack.
func (a *app) active() screen {
	s, ok := a.top().(promptHolder)
	if len(a.prompts) > 0 && (!ok || !s.holdsPrompts()) {
		return a.prompts[0]
	}
	if a.help != nil {
		return a.help
	}
	return a.top()
}

func (a *app) top() screen { return a.stack[len(a.stack)-1] }

func (a *app) push(s screen) { a.stack, a.help = append(a.stack, s), nil }

func (a *app) pop() {
	if s, ok := a.top().(closer); ok {
		s.close()
	}
	a.stack, a.help = a.stack[:len(a.stack)-1], nil
}

// replace makes s the only screen.
func (a *app) replace(s screen) {
	for len(a.stack) > 0 {
		a.pop()
	}
	a.push(s)
}

func (a *app) quit() { a.quitting = true }

// warn and fail answer the last key.
func (a *app) warn(text string) { a.flash = warnMark + " " + text }
func (a *app) fail(err error)   { a.flash = badMark + " " + sentence(err.Error()) }
