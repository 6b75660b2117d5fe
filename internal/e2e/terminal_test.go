//go:build lab

package e2e

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// What a keyboard sends.
const (
	enter = "\r"
	esc   = "\x1b"
	down  = "\x1b[B"
	left  = "\x1b[D"
	right = "\x1b[C"
	ctrlC = "\x03"
)

// terminal is etcdwiz on an emulated terminal that answers no queries.
type terminal struct {
	rig *rig
	cmd *exec.Cmd
	pty *os.File
	// drawn gets a value after output, and is closed when the program has left the terminal.
	drawn chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

// open starts etcdwiz on a terminal of 80x24.
func (r *rig) open(args ...string) *terminal {
	r.t.Helper()
	term := &terminal{rig: r, cmd: r.command("etcdwiz", args...), drawn: make(chan struct{}, 1), emulator: vt.NewEmulator(80, 24)}
	term.cmd.Env = append(term.cmd.Env, "TERM=xterm-256color", "LANG=C.UTF-8")
	var err error
	term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	r.check(err)
	r.t.Cleanup(func() {
		_, _, _ = term.cmd.Process.Kill(), term.cmd.Wait(), term.pty.Close()
		_ = term.emulator.InputPipe().(io.Closer).Close()
	})
	go func() { _, _ = io.Copy(io.Discard, term.emulator) }() // its answers to queries
	go func() {
		_, _ = io.Copy(term, term.pty)
		close(term.drawn)
	}()
	return term
}

// Write takes the program's output.
func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	select {
	case term.drawn <- struct{}{}:
	default:
	}
	term.raw.Write(output)
	return term.emulator.Write(output)
}

// screen is the text that is in sight.
func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String()
}

// output is all that the program has written, with its escape sequences.
func (term *terminal) output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.raw.String()
}

func (term *terminal) press(keys string) {
	term.rig.t.Helper()
	_, err := term.pty.WriteString(keys)
	term.rig.check(err)
}

// pressEnterAnew leaves the pause by which the screens tell a new press from a key that is held down.
func (term *terminal) pressEnterAnew() {
	term.rig.t.Helper()
	time.Sleep(350 * time.Millisecond)
	term.press(enter)
}

func (term *terminal) paste(text string) {
	term.rig.t.Helper()
	term.press("\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~")
}

func (term *terminal) resize(width, height int) {
	term.rig.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(width, height)
	term.rig.check(pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

// await waits for a screen in which condition finds no fault, and returns it.
func (term *terminal) await(condition func(screen string) error) string {
	term.rig.t.Helper()
	deadline := time.After(patience)
	for running := true; ; {
		screen := term.screen()
		err := condition(screen)
		if err == nil {
			return screen
		}
		if !running {
			term.rig.t.Fatalf("the program has ended, with %v", err)
		}
		select {
		case _, running = <-term.drawn:
		case <-deadline:
			term.rig.t.Fatalf("after %s, %v", patience, err)
		}
	}
}

// sees waits until every text is on the screen at once.
func (term *terminal) sees(wanted ...string) string {
	term.rig.t.Helper()
	return term.await(func(screen string) error { return lacks(screen, wanted...) })
}

// exits waits for the program to end with a status.
func (term *terminal) exits(status int) {
	term.rig.t.Helper()
	deadline := time.After(patience)
	for running := true; running; {
		select {
		case _, running = <-term.drawn:
		case <-deadline:
			term.rig.check(errors.New("the program has not ended:\n" + term.screen()))
		}
	}
	if _ = term.cmd.Wait(); term.cmd.ProcessState.ExitCode() != status {
		term.rig.t.Fatalf("want exit status %d, got %v:\n%s", status, term.cmd.ProcessState, term.screen())
	}
}
