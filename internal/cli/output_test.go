package cli

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"etcdwiz/internal/jobs"
)

// broken is an output on which every write fails.
type broken struct{ cause error }

func (b broken) Write([]byte) (int, error) { return 0, b.cause }

func TestLostOutputFailsOnlyWhatIsRunForItsOutput(t *testing.T) {
	const file = `version: 1
name: prod
tls: {enabled: false}
discovery: {mode: dns, domain: example.test}
nodes:
  - {name: etcd1, address: 127.0.0.11}
`
	for line, want := range map[string]int{
		"env":                     exitFailed,
		"env --json":              exitFailed,
		"dns":                     exitFailed,
		"render":                  exitFailed,
		"version":                 exitFailed,
		"--version":               exitFailed,
		"--help":                  exitFailed,
		"apply --help":            exitFailed,
		"completion bash":         exitFailed,
		"render --out out":        exitDone,
		"render --out out --json": exitFailed,
		"plan --nope --json":      exitUsage,
	} {
		for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EPIPE} {
			t.Run(line+": "+cause.Error(), func(t *testing.T) {
				inFolderWith(t, map[string]string{"cluster.yaml": file})
				s := newSession(t)
				s.stdout = broken{cause}
				status := s.run(s.ctx, strings.Fields(line))
				told := strings.Contains(s.err.String(), "The output could not be written")
				if status != want || told != (cause == syscall.ENOSPC) {
					t.Errorf("status %d, want %d; it said %q", status, want, &s.err)
				}
			})
		}
	}
}

func TestEveryJobAndSaverIsACommandThatDoesWork(t *testing.T) {
	names := savers
	for _, listed := range jobs.All() {
		row := listed.Rules()
		names = append(names, row.Command)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			cmd, rest, err := newSession(t).commands().Find(strings.Fields(name))
			if err != nil || len(rest) > 0 || !doesWork(cmd) {
				t.Errorf("found %q, with %q left over: %v", cmd.CommandPath(), rest, err)
			}
		})
	}
}

func TestAHangupIsNeverTheSecondInterrupt(t *testing.T) {
	for _, c := range []struct {
		name    string
		signals []os.Signal
		leaves  bool
	}{
		{"from the shell, and then from the kernel", []os.Signal{syscall.SIGHUP, syscall.SIGHUP}, false},
		{"after ctrl+c", []os.Signal{os.Interrupt, syscall.SIGHUP}, false},
		{"before SIGTERM", []os.Signal{syscall.SIGHUP, syscall.SIGTERM}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSession(t)
			s.interrupts.changing.Store(true)
			for _, signal := range c.signals {
				s.interrupts.receive(signal)
			}
			if left := s.ctx.Err() != nil; left != c.leaves || !s.interrupts.paused {
				t.Errorf("left: %v, paused: %v", left, s.interrupts.paused)
			}
		})
	}
}
