//go:build lab

package lab

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Lab is a few hosts, numbered from 1, and a "laptop": the only place from which they can be
// reached. Each host takes the laptop's key for root, for ops (sudo) and for pw (sudo with
// SudoPassword).
//
// Methods that return no error fail the test, so they belong on the test's own goroutine.
type Lab struct {
	// Name is the value of LAB for the scripts.
	Name    string
	t       testing.TB
	runtime string
	disk    string
	kinds   []string
	home    string
}

// SudoPassword is the password of the user pw.
const SudoPassword = "secret"

// Option changes what Up builds.
type Option func(*Lab)

// Docker gives each host a running dockerd.
func Docker(l *Lab) { l.runtime = "docker" }

// Kubelet gives each host a standalone kubelet on containerd.
func Kubelet(l *Lab) { l.runtime = "kubelet" }

// OwnDisk puts each host's /var/lib on a disk of its own, which Fill can fill.
func OwnDisk(l *Lab) { l.disk = "4G" }

// Kind is a sort of host.
type Kind string

const (
	// Debian12 is the default, and the only kind for Docker and Kubelet.
	Debian12 Kind = "debian12"
	// Rust is Debian 13 with sudo-rs and Rust coreutils, which Ubuntu ships.
	Rust Kind = "rust"
	// Locked is Debian 13 with firewalld running and no tar, as a minimal Red Hat system comes.
	Locked Kind = "locked"
	// UFW is Debian 13 with ufw active, which drops everything that comes in but SSH.
	UFW Kind = "ufw"
	// VM is Locked as a virtual machine, which takes minutes to boot. SELinux enforces, Crash loses
	// what was not synced, and On goes through SSH. It cannot have OwnDisk.
	VM Kind = "vm"
)

// Kinds gives host k the kth kind, in Up and in Add. The last kind stands for all further hosts.
func Kinds(kinds ...Kind) Option {
	return func(l *Lab) {
		l.kinds = nil
		for _, kind := range kinds {
			l.kinds = append(l.kinds, string(kind))
		}
	}
}

// Up boots n hosts that no other test shares, and removes them when the test ends.
func Up(t testing.TB, n int, options ...Option) *Lab {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("lab tests need root")
	}
	l := newLab(t, "test-"+strings.ToLower(rand.Text()[:8]), options)
	l.removeAtEnd()
	l.must("up", strconv.Itoa(n))
	return l
}

func newLab(t testing.TB, name string, options []Option) *Lab {
	l := &Lab{Name: name, t: t}
	for _, option := range options {
		option(l)
	}
	return l
}

// removeAtEnd leaves the removal to a process that waits on a pipe, so that it also happens
// when the test binary times out or is killed.
func (l *Lab) removeAtEnd() {
	l.t.Helper()
	hold := l.script("lab", "hold")
	hold.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var stderr bytes.Buffer
	hold.Stderr = &stderr
	pipe, err := hold.StdinPipe()
	if err == nil {
		err = hold.Start()
	}
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() {
		_ = pipe.Close()
		if err := hold.Wait(); err != nil {
			l.t.Errorf("removing lab %s: %v\n%s", l.Name, err, &stderr)
		}
	})
}

// Address is host k's IPv4 address. It exists only on the laptop: see Command, Dial and Inside.
func (l *Lab) Address(k int) string { return fmt.Sprintf("10.77.0.%d", 10+k) }

// Address6 is host k's IPv6 address.
func (l *Lab) Address6(k int) string { return fmt.Sprintf("fd77::%d", 10+k) }

// Home is the laptop's home folder, which holds .ssh/id_ed25519 and .ssh/known_hosts.
func (l *Lab) Home() string {
	l.t.Helper()
	if l.home == "" {
		l.home = l.must("dir")
	}
	return l.home
}

// On runs a sh script as root on host k, without SSH, and returns its standard output less the
// final newlines.
func (l *Lab) On(k int, script string) string {
	l.t.Helper()
	out, err := l.Try(k, script)
	if err != nil {
		l.t.Fatal(err)
	}
	return out
}

// Try is On for a script that may fail. The error holds its standard error.
func (l *Lab) Try(k int, script string) (string, error) {
	return output(l.script("lab", "on", strconv.Itoa(k), "sh", "-c", script))
}

// Cut unplugs host k's cable.
func (l *Lab) Cut(k int) { l.t.Helper(); l.must("cut", strconv.Itoa(k)) }

// Heal plugs it back.
func (l *Lab) Heal(k int) { l.t.Helper(); l.must("heal", strconv.Itoa(k)) }

// Crash pulls host k's power.
func (l *Lab) Crash(k int) { l.t.Helper(); l.must("crash", strconv.Itoa(k)) }

// Boot starts a crashed host with its disk as it was, and waits for its sshd.
func (l *Lab) Boot(k int) { l.t.Helper(); l.must("boot", strconv.Itoa(k)) }

// Add boots one more host, in a lab without a container runtime.
func (l *Lab) Add(k int) { l.t.Helper(); l.must("add", strconv.Itoa(k)) }

// Fill leaves no space on host k's own disk. See OwnDisk.
func (l *Lab) Fill(k int) { l.t.Helper(); l.must("fill", strconv.Itoa(k)) }

// Free gives that space back.
func (l *Lab) Free(k int) { l.t.Helper(); l.must("free", strconv.Itoa(k)) }

// Command prepares a program to run on the laptop. Every wrapper on the way replaces itself, so
// the process ID is the program's own. Dir and Env are the caller's to set; HOME is the laptop's.
func (l *Lab) Command(name string, args ...string) *exec.Cmd {
	return l.script("lab", append([]string{"run", name}, args...)...)
}

// Script runs handmade, layout, sabotage, kubeadm-etcd or lab against this lab, and returns its standard
// output. sabotage and kubeadm-etcd boot their own hosts, so Up(t, 0) is enough for them.
func (l *Lab) Script(name string, args ...string) string {
	l.t.Helper()
	cmd := l.script(name, args...)
	if name == "handmade" {
		cmd = l.Command(scriptPath(name), args...)
	}
	out, err := output(cmd)
	if err != nil {
		l.t.Fatal(err)
	}
	return out
}

// Programs returns the folder that holds real binaries: those of an etcd series from "3.3" to
// "3.7", or of "kubernetes". The first call on a machine fetches them.
func Programs(t testing.TB, name string) string {
	t.Helper()
	dir, err := output(exec.Command(scriptPath("programs"), name))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func (l *Lab) must(args ...string) string {
	l.t.Helper()
	return l.Script("lab", args...)
}

// script names the lab in the arguments, where a caller who sets Env cannot lose it.
func (l *Lab) script(name string, args ...string) *exec.Cmd {
	variables := []string{"LAB=" + l.Name, "LAB_RUNTIME=" + l.runtime, "LAB_DISK=" + l.disk, "LAB_KINDS=" + strings.Join(l.kinds, " ")}
	return exec.Command("env", slices.Concat(variables, []string{scriptPath(name)}, args)...)
}

func scriptPath(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "scripts", name)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimRight(string(out), "\n"), err
}
