//go:build lab

package lab

import (
	"context"
	"flag"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Dial opens a TCP connection from the laptop to an IP address and port.
func (l *Lab) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	// A host name would be resolved and dialled on other threads, outside the lab.
	host, _, err := net.SplitHostPort(address)
	if err != nil || net.ParseIP(host) == nil {
		return nil, &net.AddrError{Err: "the lab dials only an IP address and a port", Addr: address}
	}
	err = l.onLaptop(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}

// Listen opens a free port on the laptop's loopback address.
func (l *Lab) Listen() (listener net.Listener, err error) {
	err = l.onLaptop(func() error {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	})
	return listener, err
}

// onLaptop runs do in the laptop's network. A socket stays in the namespace of the thread that made it.
func (l *Lab) onLaptop(do func() error) error {
	laptop, err := os.Open("/run/netns/etcdlab-" + l.Name)
	if err != nil {
		return err
	}
	defer laptop.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer outside.Close()
	if err := unix.Setns(int(laptop.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	defer func() {
		if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(err)
		}
	}()
	return do()
}

const insideVariable = "ETCDLAB_INSIDE"

// Inside is Up for a test whose own code must run on the laptop. It runs the test again there,
// in a second process, where it returns the lab. In the first process it returns nil:
//
//	l := lab.Inside(t, 2)
//	if l == nil {
//		return
//	}
func Inside(t *testing.T, n int, options ...Option) *Lab {
	t.Helper()
	if name := os.Getenv(insideVariable); name != "" {
		return newLab(t, name, options)
	}
	l := Up(t, n, options...)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"-test.v", "-test.run=" + runPattern(t.Name(), flag.Lookup("test.run").Value.String())}
	if deadline, ok := t.Deadline(); ok {
		// The inner process has the stacks that matter, so it must time out first.
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	cmd := l.Command(self, args...)
	cmd.Env = append(os.Environ(), insideVariable+"="+l.Name)
	out, err := cmd.CombinedOutput()
	t.Logf("on the laptop:\n%s", out)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(out), "--- PASS: "+t.Name()+" (") {
		t.Fatal("the test did not run on the laptop")
	}
	return nil
}

// runPattern selects the named test alone, and of its subtests those that asked selects.
func runPattern(name, asked string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	if deeper := strings.Split(asked, "/"); len(deeper) > len(levels) {
		levels = append(levels, deeper[len(levels):]...)
	}
	return strings.Join(levels, "/")
}
