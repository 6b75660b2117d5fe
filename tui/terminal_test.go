//go:build unix

package tui

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

const interrupted = 130

// TestMain lets the test binary stand in for etcdwiz on a terminal.
func TestMain(m *testing.M) {
	if os.Getenv("TUI_TEST_TERMINAL") == "" {
		os.Exit(m.Run())
	}
	if err := Run(context.Background(), newFake(), Options{}); errors.Is(err, context.Canceled) {
		os.Exit(interrupted)
	}
}

func TestOnASilentTerminalSignalsEndTheWizardCleanly(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, os.Args[0])
			cmd.Env = []string{"TUI_TEST_TERMINAL=1", "TERM=xterm-256color"}
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
			if err != nil {
				t.Fatal(err)
			}
			defer terminal.Close()
			var output string
			await := func(text string) {
				t.Helper()
				for buffer := make([]byte, 4096); !strings.Contains(output, text); {
					n, err := terminal.Read(buffer)
					if output += string(buffer[:n]); err != nil {
						t.Fatalf("no %q in %q: %v", text, output, err)
					}
				}
			}
			await("Which hosts")
			if strings.Contains(output, "\x1b]11;?") {
				t.Error("the terminal was asked for its background colour")
			}
			if _, err := terminal.WriteString("node1 "); err != nil {
				t.Fatal(err)
			}
			await("connected")
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			await("to go on, run: etcdwiz")
			if _, after, _ := strings.Cut(output, "\x1b[?1049l"); !strings.Contains(after, "Your answers are saved") {
				t.Errorf("no summary after the alternate screen: %q", after)
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != interrupted {
				t.Errorf("ended with %v", cmd.ProcessState)
			}
		})
	}
}
