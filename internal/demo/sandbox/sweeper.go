//go:build linux

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// The sweeper is a process that waits for its standard input to end, and then removes the
// sandbox. The kernel closes the pipe however its owner dies, even by SIGKILL.
const (
	sweeperName = "etcdwiz-sweeper"
	dirVariable = "ETCDWIZ_SWEEP"

	// shellGrace lets scripts that have lost their connection remove their scratch files.
	shellGrace    = time.Second
	sweepDeadline = 15 * time.Second
)

// startSweeper returns a function that has dir swept, and waits for it.
func startSweeper(dir string) (func() error, error) {
	cmd := exec.Command(filepath.Join(dir, sweeperName))
	cmd.Env = []string{dirVariable + "=" + dir}
	// Its own session keeps the terminal's signals from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() error {
		if err := errors.Join(pipe.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("cannot remove the sandbox in %s: %w: %s", dir, err, bytes.TrimSpace(stderr.Bytes()))
		}
		return nil
	}, nil
}

func runSweeper() error {
	dir := os.Getenv(dirVariable)
	if os.Args[0] != filepath.Join(dir, sweeperName) || !filepath.IsAbs(dir) {
		return errors.New("only a sandbox starts its sweeper")
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	began := time.Now()
	// A process shows no environment in the middle of an exec, so one quiet look is not enough.
	for quiet := 0; quiet < 3; time.Sleep(10 * time.Millisecond) {
		quiet++
		for _, pid := range Processes(dir) {
			quiet = 0
			name, _ := readText(fmt.Sprintf("/proc/%d/comm", pid))
			switch waited := time.Since(began); {
			case waited > sweepDeadline:
				return errors.Join(fmt.Errorf("process %d does not end", pid), os.RemoveAll(dir))
			case waited > shellGrace || name == "etcd\n":
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
	return os.RemoveAll(dir)
}

// Processes lists the processes of the sandbox hosts under dir. They are known by the root in
// their environment, which follows them through fork, setsid and the death of their parents.
func Processes(dir string) []int {
	mark := []byte("\x00" + rootVariable + "=" + dir + "/")
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environ, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
		if bytes.Contains(append([]byte{0}, environ...), mark) {
			pids = append(pids, pid)
		}
	}
	return pids
}
