//go:build linux

package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"etcdwiz/internal/demo/sandbox"
)

// asDemo is the name under which this test binary is the unattended demo.
const asDemo = "unattended-demo"

func TestMain(m *testing.M) {
	RunStandIn()
	if os.Args[0] != asDemo {
		os.Exit(m.Run())
	}
	if err := Run(context.Background(), true, os.Stdout); errors.Is(err, context.Canceled) {
		os.Exit(130)
	} else if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// runDemo gives the demo an empty folder as its only place to write, and shows each line to see.
func runDemo(t *testing.T, see func(line string, demo *os.Process)) (dir, output string, status int) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	dir = t.TempDir()
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Args, cmd.Dir = []string{asDemo}, dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output += lines.Text() + "\n"
		see(lines.Text(), cmd.Process)
	}
	_ = cmd.Wait()
	return dir, output, cmd.ProcessState.ExitCode()
}

func leftovers(dir string) []string {
	var left []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	for _, pid := range sandbox.Processes(dir) {
		left = append(left, fmt.Sprint("process ", pid))
	}
	return left
}

func TestUnattended(t *testing.T) {
	dir, output, status := runDemo(t, func(string, *os.Process) {})
	story := regexp.MustCompile(`(?s)stand-ins.*; 3 of 3.*Stopping the leader, (\w+).*degraded: etcd is down on \w+; 2 of 3.*new leader is (\w+).*; 3 of 3.*Every member serves again`)
	if m := story.FindStringSubmatch(output); status != 0 || m == nil || m[1] == m[2] {
		t.Errorf("status %d after:\n%s", status, output)
	}
	if left := leftovers(dir); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestSignalsLeaveNothing(t *testing.T) {
	for _, test := range []struct {
		signal syscall.Signal
		at     string
		status int
	}{
		{syscall.SIGHUP, "Building the cluster", 130},
		{syscall.SIGINT, " done ", 130},
		{syscall.SIGTERM, "Stopping the leader", 130},
		{syscall.SIGKILL, "Stopping the leader", -1},
	} {
		t.Run(test.signal.String(), func(t *testing.T) {
			dir, output, status := runDemo(t, func(line string, demo *os.Process) {
				if strings.Contains(line, test.at) {
					_ = demo.Signal(test.signal)
				}
			})
			if status != test.status {
				t.Errorf("status %d, want %d, after:\n%s", status, test.status, output)
			}
			if test.signal == syscall.SIGKILL {
				for end := time.Now().Add(patience); leftovers(dir) != nil && time.Now().Before(end); {
					time.Sleep(20 * time.Millisecond)
				}
			}
			if left := leftovers(dir); left != nil {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
