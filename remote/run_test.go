//go:build linux

package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func chatty(s *server) {
	s.noise = `printf 'Welcome: '; echo 'setlocale: no such locale' >&2; umask 077; export LC_ALL=POSIX`
}

func TestRun(t *testing.T) {
	for _, user := range []string{"root", "ops", "pw"} {
		h, s := connected(t, user, chatty)
		for _, c := range []struct {
			name, script, stdout, stderr string
			status                       int
		}{
			{name: "empty", script: ""},
			{name: "the environment", script: "id -u; umask; echo $LC_ALL ${PATH%%:*} # comment", stdout: "0\n0022\nC " + s.home + "\n"},
			{name: "exact bytes", script: `printf 'a\0b\r\n:'`, stdout: "a\x00b\r\n:"},
			{name: "awkward text", script: "cat <<'E'\n'$x' \"%s\" \\ `y` é!\nE", stdout: "'$x' \"%s\" \\ `y` é!\n"},
			{name: "no input", script: "cat; echo end", stdout: "end\n"},
			{name: "a failure", script: "printf half; printf why >&2; exit 7", stdout: "half", stderr: "why", status: 7},
			{name: "set -e", script: "set -e; false; echo reached", status: 1},
			{name: "changes to the shell", script: "leak=1; umask 0; exec >/dev/null"},
			{name: "which do not last", script: "echo ${leak:-clean}; umask", stdout: "clean\n0022\n"},
			{name: "a syntax error", script: "exec 2>&-; eval 'if \"'", status: 2},
			{name: "a long complaint", script: "yes | head -c 3000000 >&2; echo done; exit 1", stdout: "done\n", stderr: strings.Repeat("y\n", stderrLimit/2), status: 1},
			{name: "no command line", script: "cat /proc/$$/cmdline | grep -c hush-hush; true", stdout: "0\n"},
		} {
			t.Run(user+"/"+c.name, func(t *testing.T) {
				out, err := h.Run(t.Context(), c.script)
				got := &ExitError{}
				if err != nil && !errors.As(err, &got) {
					t.Fatal(err)
				}
				if string(out) != c.stdout || got.Status != c.status || got.Stderr != c.stderr {
					t.Errorf("%q gave %q, %.80v", c.script, out, err)
				}
			})
		}
		if n := s.sessions.Load(); n != 1 {
			t.Errorf("%s: used %d sessions, want 1", user, n)
		}
		if _, err := h.Run(t.Context(), "echo \x00"); !errors.Is(err, errNUL) {
			t.Errorf("a NUL byte gave %v", err)
		}
	}
}

func TestRunConcurrently(t *testing.T) {
	h, s := connected(t, "pw")
	var wg sync.WaitGroup
	for i := range 40 {
		wg.Go(func() {
			if out, err := h.Run(t.Context(), fmt.Sprint("printf ", i)); err != nil || string(out) != fmt.Sprint(i) {
				t.Errorf("script %d gave %q, %v", i, out, err)
			}
		})
	}
	wg.Wait()
	if n := s.sessions.Load(); n > maxShells {
		t.Errorf("used %d sessions", n)
	}
}

func TestRunOutlivesItsShells(t *testing.T) {
	h, _ := connected(t, "ops")
	for range maxShells + 1 {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := h.Run(ctx, "sleep 1; echo late")
		cancel()
		if err != nil && (!errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "127.0.0.1")) {
			t.Fatalf("got %v, want a deadline that names the host", err)
		}
	}
	if _, err := h.Run(t.Context(), "kill -9 $$"); err == nil || h.Err() != nil {
		t.Fatalf("a script that kills its shell gave %v, and the link %v", err, h.Err())
	}
	pid := strings.TrimSpace(run(t, h, "echo $$"))
	if err := h.Stream(t.Context(), "kill -9 "+pid, nil, nil, nil); err != nil {
		t.Fatal(err)
	}
	if out := run(t, h, "echo fresh"); out != "fresh\n" {
		t.Errorf("after its idle shell was killed, got %q", out)
	}
}

func TestStream(t *testing.T) {
	h, _ := connected(t, "pw", chatty)
	data := randomBytes(5 << 20)
	var stdout, stderr bytes.Buffer
	err := h.Stream(t.Context(), "cat\necho why >&2; exit 3", bytes.NewReader(data), &stdout, &stderr)
	var exit *ExitError
	if !errors.As(err, &exit) || *exit != (ExitError{3, "why\n"}) || stderr.String() != "why\n" || !bytes.Equal(stdout.Bytes(), data) {
		t.Errorf("got %v, %d bytes and stderr %q", err, stdout.Len(), &stderr)
	}

	endless, w := io.Pipe()
	defer w.Close()
	if err := h.Stream(t.Context(), "true", endless, nil, nil); err != nil {
		t.Errorf("with input that never ends: %v", err)
	}
	broken := errors.New("broken")
	if err := h.Stream(t.Context(), "cat", iotest.ErrReader(broken), nil, nil); !errors.Is(err, broken) {
		t.Errorf("with input that fails: %v", err)
	}
	if err := h.Stream(t.Context(), "yes", nil, writerFunc(func([]byte) (int, error) { return 0, broken }), nil); !errors.Is(err, broken) {
		t.Errorf("with output that fails: %v", err)
	}
}

func TestCancelEndsTheStreamedCommand(t *testing.T) {
	h, _ := connected(t, "ops")
	checkCancelEndsCommand(t, h)
}

func checkCancelEndsCommand(t *testing.T, h *Host) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pid string
	err := h.Stream(ctx, `(sh -c 'echo $$; exec sleep 60'; :); :`, nil, writerFunc(func(p []byte) (int, error) {
		pid = strings.TrimSpace(string(p))
		cancel()
		return len(p), nil
	}), nil)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	eventually(t, "the grandchild has ended", func() bool { return run(t, h, "cat /proc/"+pid+"/cmdline || true") == "" })
}

func TestPut(t *testing.T) {
	for _, way := range []string{"root", "ops", "pw", "streamed"} {
		t.Run(way, func(t *testing.T) {
			h, _ := connected(t, way, chatty)
			if way == "streamed" {
				h.sftpServer = ""
			}
			path := filepath.Join(t.TempDir(), "it's $a file")
			for _, size := range []int{3<<20 + 1, 5, 0} {
				write(t, path, "older and longer", 0o644)
				data := randomBytes(size)
				if err := h.Put(t.Context(), path, bytes.NewReader(data)); err != nil {
					t.Fatal(err)
				}
				if mode := must(os.Stat(path)).Mode(); mode != 0o600 || !bytes.Equal(must(os.ReadFile(path)), data) {
					t.Errorf("%d bytes: mode %v, or the wrong content", size, mode)
				}
			}

			if err := h.Put(t.Context(), path+"/no/folder", strings.NewReader("x")); err == nil || !strings.Contains(err.Error(), "127.0.0.1") {
				t.Errorf("into no folder: %v", err)
			}
			broken := errors.New("broken")
			if err := h.Put(t.Context(), path, iotest.ErrReader(broken)); !errors.Is(err, broken) {
				t.Errorf("from a reader that fails: %v", err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// It is cancelled once the file is there, so that the host makes none while the test cleans up.
			unfinished := path + ".unfinished"
			endless := readerFunc(func(p []byte) (int, error) {
				if _, err := os.Stat(unfinished); err == nil {
					cancel()
				}
				return len(p), nil
			})
			if err := h.Put(ctx, unfinished, endless); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled: %v", err)
			}
		})
	}
}

func TestStreamedUploadIsVerified(t *testing.T) {
	h, s := connected(t, "ops")
	h.sftpServer = ""
	run(t, h, `printf '#!/bin/sh\nexec tr a b\n' >$HOME/cat; chmod +x $HOME/cat`)
	if err := h.Put(t.Context(), s.home+"/file", strings.NewReader("abc")); err == nil || !strings.Contains(err.Error(), "other bytes") {
		t.Errorf("got %v", err)
	}
}

func TestTunnel(t *testing.T) {
	h, s := connected(t, "root")
	checkTunnel(t, h, s)

	h, s = connected(t, "root", chatty, func(s *server) { s.noTunnels = true })
	checkTunnel(t, h, s)
	if _, err := h.relay(t.Context(), "a'b:22"); err == nil || !strings.Contains(err.Error(), "not a host") {
		t.Errorf("a name with a quote gave %v", err)
	}
	run(t, h, `printf '#!/bin/sh\necho not allowed >&2\n' >$HOME/bash; chmod +x $HOME/bash`)
	_, err := h.Dial(t.Context(), s.address())
	wantError(t, err, NoForwarding, "AllowTcpForwarding", "not allowed")
}

func checkTunnel(t *testing.T, h *Host, s *server) {
	conn, err := h.Dial(t.Context(), s.address())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if banner := must(io.ReadAll(io.LimitReader(conn, 7))); string(banner) != "SSH-2.0" {
		t.Errorf("read %q", banner)
	}
	// The client's end of a connection holds a port on which nothing listens.
	held := must(net.Dial("tcp", s.address()))
	defer held.Close()
	_, err = h.Dial(t.Context(), held.LocalAddr().String())
	wantError(t, err, Refused, held.LocalAddr().String())
}

func TestDeadLink(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*server){
		"hang-up": (*server).hangUp,
		"silence": func(s *server) { s.frozen.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			h, s := connected(t, "root")
			if err := errors.Join(h.Ping(t.Context()), h.Err()); err != nil {
				t.Fatal(err)
			}
			cut(s)
			_, err := h.Run(t.Context(), "true")
			wantError(t, err, LinkLost, s.address())
			wantError(t, h.Err(), LinkLost)
			wantError(t, h.Ping(t.Context()), LinkLost)
			wantError(t, h.Stream(t.Context(), "true", nil, nil, nil), LinkLost)
			wantError(t, h.Put(t.Context(), s.home+"/file", strings.NewReader("x")), LinkLost)
		})
	}
}

func BenchmarkRun(b *testing.B) {
	h, _ := connected(b, "ops")
	for b.Loop() {
		run(b, h, "true")
	}
}
