//go:build linux

package service

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	firstPod  = "kube-system_etcd-node1_a4886799c3f2c3c2961912c65d2048b7"
	secondPod = "kube-system_etcd-node1_2cf2c3e819ee6f1edbaed7da06557ce8"
	backupJob = "kube-system_etcd-backup-29012345-x7k2p_0b5c1a52-7d3e-4f60-9a41-3c2d8e6f7a10"
)

// podLogs stands in for kubelet's folder of logs. Each log that it gets is newer than the last.
type podLogs struct {
	*testing.T
	dir   string
	clock time.Time
}

func (l *podLogs) write(pod, name, line string) {
	l.Helper()
	temp, file := filepath.Join(l.dir, "next"), filepath.Join(l.dir, pod, "etcd", name)
	l.clock = l.clock.Add(time.Minute)
	for _, err := range []error{
		os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(temp, []byte("2026-01-01T00:00:00Z stderr F "+line+"\n"), 0o600),
		os.Chtimes(temp, l.clock, l.clock), os.Rename(temp, file),
	} {
		if err != nil {
			l.Fatal(err)
		}
	}
}

func (l *podLogs) command(follow bool) *exec.Cmd {
	code := string(pod{name: "kube-system_etcd"}.Log(10, follow))
	cmd := exec.CommandContext(l.Context(), "sh", "-ec", strings.ReplaceAll(code, "/var/log/pods/", ""))
	cmd.Dir, cmd.SysProcAttr = l.dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func TestAnotherPodsLogIsNotTheMembers(t *testing.T) {
	logs := podLogs{t, t.TempDir(), time.Now()}
	logs.write(firstPod, "0.log", "ready to serve")
	logs.write(backupJob, "0.log", "snapshot saved")
	if out, err := logs.command(false).Output(); err != nil || string(out) != "ready to serve\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAPodsLogIsFollowedAcrossStarts(t *testing.T) {
	logs := podLogs{t, t.TempDir(), time.Now()}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd := logs.command(true)
	cmd.Stdout = w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = cmd.Wait(), r.Close(), w.Close() })
	_ = r.SetReadDeadline(time.Now().Add(time.Minute))
	out := bufio.NewScanner(r)
	for _, start := range []struct{ pod, file, line string }{
		{firstPod, "0.log", "the first start"}, {firstPod, "1.log", "after an exit"}, {secondPod, "0.log", "from a new manifest"},
	} {
		logs.write(start.pod, start.file, start.line)
		if !out.Scan() || out.Text() != start.line {
			t.Fatalf("got %q, %v; want %q", out.Text(), out.Err(), start.line)
		}
	}
}
