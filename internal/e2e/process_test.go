//go:build lab

package e2e

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is a running command whose output the test reads line by line. Its pipe holds a single
// write, so a run that is not being read stands still within an event of the last one read.
type process struct {
	rig            *rig
	cmd            *exec.Cmd
	command        string
	pipe           *os.File
	lines          *bufio.Scanner
	stdout, stderr bytes.Buffer
	// silence is how long the next line is waited for.
	silence time.Duration
}

// start starts etcdwiz without a terminal.
func (r *rig) start(args ...string) *process { r.t.Helper(); return r.launch("etcdwiz", args...) }

func (r *rig) launch(program string, args ...string) *process {
	r.t.Helper()
	var ends [2]int
	r.check(unix.Pipe2(ends[:], unix.O_DIRECT|unix.O_CLOEXEC))
	_, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, os.Getpagesize())
	r.check(err)
	r.check(unix.SetNonblock(ends[0], true)) // so that reads can have a deadline
	p := &process{rig: r, cmd: r.command(program, args...), command: program + " " + strings.Join(args, " "), pipe: os.NewFile(uintptr(ends[0]), "stdout")}
	p.silence = patience
	p.lines = bufio.NewScanner(p.pipe)
	p.lines.Buffer(make([]byte, 1<<20), 0) // A read that is shorter than a write would lose the rest.
	stdout := os.NewFile(uintptr(ends[1]), "stdout")
	defer stdout.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdout, &p.stderr
	r.check(p.cmd.Start())
	r.t.Cleanup(func() {
		_, _, _ = p.cmd.Process.Kill(), p.cmd.Wait(), p.pipe.Close()
	})
	return p
}

// line returns the next line, or false at the end of the output.
func (p *process) line() (string, bool) {
	p.rig.t.Helper()
	p.rig.check(p.pipe.SetReadDeadline(time.Now().Add(p.silence)))
	if p.lines.Scan() {
		p.stdout.WriteString(p.lines.Text() + "\n")
		return p.lines.Text(), true
	}
	if err := p.lines.Err(); err != nil {
		_ = p.cmd.Process.Signal(unix.SIGQUIT)
		_ = p.cmd.Wait()
		p.rig.t.Fatalf("%s: %v\n%s%s", p.command, err, &p.stdout, &p.stderr)
	}
	return "", false
}

// until reads up to a line that matches a regular expression, such as `^etcd2 done Install`.
func (p *process) until(pattern string) string {
	p.rig.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for {
		line, ok := p.line()
		if !ok {
			p.rig.t.Fatalf("no line matches %q in %s", pattern, p.wait())
		}
		if wanted.MatchString(line) {
			return line
		}
	}
}

var boundary = regexp.MustCompile(`^\S+ (start|done) `)

// untilBoundary reads on to the nth start or end of a step. It returns false if the run ends first.
func (p *process) untilBoundary(n int) (line string, ok bool) {
	p.rig.t.Helper()
	for n > 0 {
		if line, ok = p.line(); !ok {
			break
		}
		if boundary.MatchString(line) {
			n--
		}
	}
	return line, ok
}

func (p *process) wait() result {
	p.rig.t.Helper()
	for more := true; more; {
		_, more = p.line()
	}
	_ = p.cmd.Wait() // The result carries the status.
	return result{p.rig, p.command, p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

func (p *process) signal(signal os.Signal) {
	p.rig.t.Helper()
	p.rig.check(p.cmd.Process.Signal(signal))
}

// kill is kill -9.
func (p *process) kill() result {
	p.rig.t.Helper()
	p.signal(os.Kill)
	return p.wait()
}

// killAt runs etcdwiz and kills it at its nth step boundary. It returns false if the run has
// fewer, and then the run must have succeeded.
func (r *rig) killAt(n int, args ...string) (result, bool) {
	r.t.Helper()
	p := r.start(args...)
	if _, ok := p.untilBoundary(n); !ok {
		return p.wait().exits(0), false
	}
	return p.kill(), true
}
