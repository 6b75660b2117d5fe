//go:build linux

package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"etcdwiz/internal/settings"
)

// bin/journalctl reads these.
const (
	journalFile       = "var/log/journal.txt"
	backupJournalFile = "var/log/backup.txt"
)

// state is a unit's ActiveState and SubState.
type state struct{ active, sub string }

var (
	dead       = state{"inactive", "dead"}
	starting   = state{"activating", "start"}
	running    = state{"active", "running"}
	stopping   = state{"deactivating", "stop-sigterm"}
	restarting = state{"activating", "auto-restart"}
	failed     = state{"failed", "failed"}
)

// service keeps etcd.service running as systemd would. Of the unit it heeds ExecStart, the
// environment, Type, Restart, RestartSec, TimeoutStopSec and AssertPathExists. Its methods are
// called with mu held.
type service struct {
	host *Host

	mu      sync.Mutex
	changed *sync.Cond
	// loaded is the unit and its drop-ins as last read; empty if there was no unit.
	loaded   []settings.Source
	state    state
	result   string
	restarts int
	main     *os.Process
	retry    *time.Timer
}

func newService(h *Host) *service {
	s := &service{host: h, state: dead, result: "success"}
	s.changed = sync.NewCond(&s.mu)
	return s
}

func (s *service) become(next state) {
	s.state = next
	s.changed.Broadcast()
}

func (s *service) waitWhile(now state) {
	for s.state == now {
		s.changed.Wait()
	}
}

func (s *service) start() {
	s.waitWhile(stopping)
	if s.main != nil {
		return
	}
	if s.state != restarting {
		s.restarts = 0
	}
	s.cancelRetry()
	s.result = "success"
	unit := settings.ParseUnit(s.loaded...)
	if !assertionsHold(unit) {
		s.log("Assertion failed.")
		s.become(dead)
	} else if err := s.spawn(unit); err != nil {
		s.log("Failed to start: %v", err)
		s.ended(unit, "exit-code")
	}
}

// assertionsHold needs every AssertPathExists path, and at least one of those marked with |.
func assertionsHold(unit settings.Unit) bool {
	var alternatives []bool
	for _, value := range unit.All("Unit", "AssertPathExists") {
		path, alternative := strings.CutPrefix(value, "|")
		_, err := os.Stat(strings.ReplaceAll(path, "%%", "%"))
		if alternative {
			alternatives = append(alternatives, err == nil)
		} else if err != nil {
			return false
		}
	}
	return len(alternatives) == 0 || slices.Contains(alternatives, true)
}

func (s *service) spawn(unit settings.Unit) error {
	launch := unit.Launch(readText)
	if len(launch.Args) == 0 {
		return errors.New("the unit has no ExecStart")
	}
	if len(launch.Missing) > 0 {
		return errors.New("an environment file is missing")
	}
	journal, err := s.openJournal()
	if err != nil {
		return err
	}
	defer journal.Close()
	socket := &net.UnixAddr{Net: "unixgram", Name: "@etcdwiz-" + rand.Text()}
	notify, err := net.ListenUnixgram(socket.Net, socket)
	if err != nil {
		return err
	}
	cmd := exec.Command(launch.Args[0], launch.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.host.Root, journal, journal
	cmd.Env = slices.Concat(launch.Environ(), s.host.environ(), []string{"NOTIFY_SOCKET=" + socket.Name})
	if err := s.host.sandbox.start(cmd); err != nil {
		return errors.Join(err, notify.Close())
	}
	s.main = cmd.Process
	if unit.Get("Service", "Type") == "notify" {
		s.become(starting)
	} else {
		s.become(running)
	}
	go s.awaitReady(notify, cmd.Process)
	go func() {
		_ = cmd.Wait()
		_ = notify.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.main = nil
		s.log("Main process ended, %s.", cmd.ProcessState)
		s.ended(unit, result(cmd.ProcessState.Sys().(syscall.WaitStatus)))
	}()
	return nil
}

// awaitReady listens for sd_notify's READY=1. It runs without mu.
func (s *service) awaitReady(notify net.Conn, process *os.Process) {
	message := make([]byte, 4096)
	for {
		n, err := notify.Read(message)
		if err != nil {
			return
		}
		s.mu.Lock()
		if s.main == process && s.state == starting && slices.Contains(strings.Split(string(message[:n]), "\n"), "READY=1") {
			s.become(running)
		}
		s.mu.Unlock()
	}
}

// result is systemd's word for how a process ended.
func result(status syscall.WaitStatus) string {
	clean := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE}
	switch {
	case status.ExitStatus() == 0 || slices.Contains(clean, status.Signal()):
		return "success"
	case status.Signaled():
		return "signal"
	}
	return "exit-code"
}

func (s *service) ended(unit settings.Unit, result string) {
	s.result = result
	policy := unit.Get("Service", "Restart")
	switch {
	case s.state != stopping && (policy == "always" || policy == "on-failure" && result != "success"):
		s.retryAfter(duration(unit.Get("Service", "RestartSec"), 100*time.Millisecond))
	case result == "success":
		s.become(dead)
	default:
		s.become(failed)
	}
}

func (s *service) retryAfter(pause time.Duration) {
	s.become(restarting)
	var retry *time.Timer
	retry = time.AfterFunc(pause, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.retry == retry {
			s.restarts++
			s.start()
		}
	})
	s.retry = retry
	s.host.sandbox.atClose(func() error { retry.Stop(); return nil })
}

func (s *service) cancelRetry() {
	if s.retry != nil {
		s.retry.Stop()
		s.retry = nil
	}
}

// stop begins to stop the service; the state is stopping until the process has ended.
func (s *service) stop() {
	s.cancelRetry()
	if process := s.main; process != nil {
		s.become(stopping)
		_ = process.Signal(syscall.SIGTERM)
		patience := duration(settings.ParseUnit(s.loaded...).Get("Service", "TimeoutStopSec"), 90*time.Second)
		time.AfterFunc(patience, func() { _ = process.Kill() })
	} else if s.state == restarting {
		s.become(dead)
	}
}

// duration reads a unit's "5" or "5s".
func duration(text string, otherwise time.Duration) time.Duration {
	plain, _ := time.ParseDuration(text + "s")
	withUnit, _ := time.ParseDuration(text)
	return cmp.Or(withUnit, plain, otherwise)
}

func (s *service) openJournal() (*os.File, error) {
	return os.OpenFile(s.host.Path(journalFile), os.O_WRONLY|os.O_APPEND, 0)
}

func (s *service) log(format string, args ...any) {
	if journal, err := s.openJournal(); err == nil {
		fmt.Fprintf(journal, unitName+": "+format+"\n", args...)
		_ = journal.Close()
	}
}
