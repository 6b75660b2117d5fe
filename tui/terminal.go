package tui

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"etcdwiz/internal/facts"
)

// longestCopy stays below what terminals take in one request.
const longestCopy = 64 << 10

// copyKey asks the terminal to put a text into the clipboard. what names the text, as in "the address".
func (a *app) copyKey(what string, text func() string) binding {
	return binding{keys: keyCopy, label: "copy", help: "Copy " + what, run: func() {
		copied := text()
		if len(copied) > longestCopy {
			a.warn("That is too much to copy. The limit is " + facts.Size(longestCopy) + ".")
			return
		}
		fmt.Fprint(a.terminal, ansi.SetSystemClipboard(copied))
		a.flash = goodMark + " Sent " + what + " to your terminal's clipboard."
	}}
}

// sshFailed is the exit status of ssh itself. Any other is that of the last command in the shell.
const sshFailed = 255

// openShell leaves the terminal to ssh until the operator logs out.
func openShell(d *dashboard, member string) {
	a := d.app
	ssh, err := a.engine.Shell(d.cluster, member)
	if err != nil {
		a.fail(err)
		return
	}
	var complaints bytes.Buffer
	// A connection that ssh leaves open for later keeps the pipe open too.
	ssh.Stderr, ssh.WaitDelay = io.MultiWriter(os.Stderr, &complaints), time.Second
	a.command = tea.ExecProcess(ssh, func(error) tea.Msg {
		if ssh.ProcessState.ExitCode() == sshFailed {
			lines := strings.Split(strings.TrimSpace(complaints.String()), "\n")
			a.post(func() { a.flash = badMark + " " + clean(lines[len(lines)-1]) })
		}
		return nil
	})
}
