//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

const asProgram = "ETCDWIZ_TEST_AS_PROGRAM"

// TestMain lets the tests start this binary as the program, with the same packages initialized.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// A query would stall the command on a terminal that, like this one, never answers.
func TestNoCommandQueriesTheTerminal(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"--help", "demo --help", "plan", "apply", "render", "status", "env", "ctl get a", "logs a", "destroy"} {
		t.Run(line, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), self, strings.Fields(line)...)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{asProgram + "=1", "TERM=xterm-256color", "HOME=" + cmd.Dir}
			terminal, err := pty.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			shown, _ := io.ReadAll(terminal) // It ends in an error when the program exits.
			_, _ = cmd.Wait(), terminal.Close()
			if !strings.Contains(string(shown), "etcdwiz") || strings.Contains(string(shown), "\x1b") {
				t.Errorf("%s printed %q", line, shown)
			}
		})
	}
}
