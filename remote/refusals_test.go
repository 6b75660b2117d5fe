//go:build linux

package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// passwordOnly has a server take one password and no key, and returns those that it is sent.
func passwordOnly(s *server, right string) (seen func() []string) {
	var mu sync.Mutex
	var sent []string
	s.accept(nil)
	s.config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		mu.Lock()
		defer mu.Unlock()
		if sent = append(sent, string(password)); string(password) != right {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(sent)
	}
}

func (s *server) connections() (n int) {
	for range s.conns.Range {
		n++
	}
	return n
}

func TestWhatIsHeld(t *testing.T) {
	t.Parallel()
	hangUp := func(s *server) (*ssh.Permissions, error) {
		s.hangUp()
		return nil, errors.New("gone")
	}
	const tries = 6
	for _, c := range []struct {
		name, user  string
		spoil       func(*server)
		knownHosts  func(*laptop, *server)
		kind        ErrorKind
		says        string
		connections int
	}{
		{name: "a refused key", spoil: func(s *server) { s.accept(nil) }, kind: AuthFailed, says: "did not accept", connections: 1},
		{name: "a refused password", spoil: func(s *server) { passwordOnly(s, "right") }, kind: AuthFailed, says: "a password", connections: 1},
		{name: "a refused sudo password", user: "pw", kind: NoRoot, says: "did not accept the password", connections: 1},
		{name: "no sudoer", user: "guest", kind: NoRoot, says: "sudoers", connections: 1},
		{name: "an unknown host key", knownHosts: func(*laptop, *server) {}, kind: UnknownHostKey, connections: 1},
		{name: "a changed host key", knownHosts: func(l *laptop, s *server) { l.know(t, s, public(newKey())) }, kind: ChangedHostKey, connections: 1},
		{name: "a hang-up after a password", kind: Unreachable, connections: secretLimit, spoil: func(s *server) {
			s.accept(nil)
			s.config.PasswordCallback = func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return hangUp(s) }
		}},
		{name: "a hang-up after a key", kind: Unreachable, connections: keyLimit, spoil: func(s *server) {
			s.config.PublicKeyCallback = func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return hangUp(s) }
		}},
		{name: "a host that is booting", kind: Unreachable, says: "System is booting up", connections: keyLimit, spoil: func(s *server) {
			s.config.PublicKeyCallback = func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
				return nil, &ssh.BannerError{Err: errors.New("nologin"), Message: "System is booting up. Come back later.\n"}
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLaptop(t)
			s := l.serve(t, func(s *server) {
				if c.spoil != nil {
					c.spoil(s)
				}
			})
			if c.knownHosts != nil {
				write(t, l.path("known_hosts"), "", 0o600)
				c.knownHosts(l, s)
			}
			target := s.as("root")
			if c.user != "" {
				target.User = c.user
			}
			d := l.dialer(t, Options{HoldRefused: true, Password: "typo", SudoPassword: "typo"})
			for try := 1; try <= tries; try++ {
				_, err := d.Dial(t.Context(), target)
				wantError(t, err, c.kind, c.says)
				if held := errors.Is(err, ErrHeld); held != (try >= c.connections) {
					t.Errorf("try %d: held is %v for %v", try, held, err)
				}
			}
			if got := s.connections(); got != c.connections {
				t.Errorf("%d tries made %d connections, want %d", tries, got, c.connections)
			}
		})
	}
}

func TestAHostThatIsDownIsNeverHeld(t *testing.T) {
	l := newLaptop(t)
	jump := l.serve(t)
	d := l.dialer(t, Options{HoldRefused: true})
	for range keyLimit + 1 {
		// The test's jump host refuses a tunnel to anything but loopback.
		_, err := d.Dial(t.Context(), Target{Host: "down.invalid", User: "root", Jump: "guest@" + jump.address()})
		if wantError(t, err, Unreachable); errors.Is(err, ErrHeld) {
			t.Fatalf("%v is held", err)
		}
	}
}

func TestAServerThatKeepsHangingUpGetsSingleTries(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_, _ = io.WriteString(conn, "Not allowed at this time\r\n")
			_ = conn.Close()
		}
	}()
	d := newLaptop(t).dialer(t, Options{HoldRefused: true})
	tries := func() int32 {
		_, err := d.Dial(t.Context(), Target{Host: "127.0.0.1", User: "root", Port: listener.Addr().(*net.TCPAddr).Port})
		wantError(t, err, Unreachable, "any ban on this address")
		return connections.Swap(0)
	}
	if first, second, third := tries(), tries(), tries(); first < 2 || second != 1 || third != 1 {
		t.Errorf("three dials made %d, %d and %d connections", first, second, third)
	}
}

func TestAnUnansweredQuestionDoesNotKeepTheServerWaiting(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	var seen func() []string
	s := l.serve(t, func(s *server) { seen = passwordOnly(s, "right") })
	stayAway := sync.OnceFunc(func() { time.Sleep(loginTimeout + time.Second) })
	d := l.dialer(t, Options{HoldRefused: true, Ask: func(context.Context, Question) (string, error) {
		stayAway()
		return "right", nil
	}})
	d.loginGrace = loginTimeout / 2
	dial(t, d, s.as("root"))
	// This server would have waited, so only the client can have ended the first connection.
	if s.connections() != 2 || !slices.Equal(seen(), []string{"right"}) {
		t.Errorf("the server saw %d connections and the passwords %q", s.connections(), seen())
	}
}

func TestAJumpHostRefusesOnceForAllBehindIt(t *testing.T) {
	l := newLaptop(t)
	jump := l.serve(t, func(s *server) { s.accept(nil) })
	d := l.dialer(t, Options{HoldRefused: true})
	for range 5 {
		target := l.serve(t).as("root")
		target.Jump = "guest@" + jump.address()
		_, err := d.Dial(t.Context(), target)
		wantError(t, err, AuthFailed, jump.address())
	}
	if got := jump.connections(); got != 1 {
		t.Errorf("the jump host saw %d connections", got)
	}
}

func TestRetryWaitsAndAsksForAnotherPassword(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	var seen func() []string
	s := l.serve(t, func(s *server) { seen = passwordOnly(s, "right") })
	d := l.dialer(t, Options{HoldRefused: true, Password: "stale"})
	before := time.Now()
	_, err := d.Dial(t.Context(), s.as("root"))
	wantError(t, err, AuthFailed)

	d.SetAsker((&operator{answers: []string{"right"}}).ask)
	d.Retry()
	dial(t, d, s.as("root"))
	if took := time.Since(before); took < refusalPause {
		t.Errorf("it tried again after %v", took)
	}
	dial(t, d, s.as("root"))
	if got := seen(); !slices.Equal(got, []string{"stale", "right", "right"}) {
		t.Errorf("the host was sent %q", got)
	}
}

func TestCallersThatGiveUpDoNotKeepSendingAPassword(t *testing.T) {
	l := newLaptop(t)
	var giveUp atomic.Value
	var sent atomic.Int32
	s := l.serve(t, func(s *server) {
		s.accept(nil)
		s.config.PasswordCallback = func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
			sent.Add(1)
			giveUp.Load().(context.CancelFunc)()
			return nil, errors.New("wrong")
		}
	})
	d := l.dialer(t, Options{HoldRefused: true, Password: "stale"})
	var err error
	for range 5 {
		ctx, cancel := context.WithCancel(t.Context())
		giveUp.Store(cancel)
		_, err = d.Dial(ctx, s.as("root"))
		cancel()
	}
	if sent.Load() != secretLimit || !errors.Is(err, ErrHeld) {
		t.Errorf("the password was sent %d times, and then came %v", sent.Load(), err)
	}
}

func TestSudoIsHeldOnAnOpenConnection(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t, func(s *server) { s.noise = `[ ! -e "$HOME/changed" ] || SUDO_SECRET=another` })
	h := dial(t, l.dialer(t, Options{HoldRefused: true, SudoPassword: s.sudoSecret}), s.as("pw"))
	write(t, s.home+"/changed", "", 0o600)
	for range 4 {
		wantError(t, h.Stream(t.Context(), "true", nil, nil, nil), NoRoot, "did not accept the password")
	}
	if wrong := string(must(os.ReadFile(s.home + "/wrong"))); strings.Count(wrong, "\n") != 1 {
		t.Errorf("sudo was sent %q", wrong)
	}
}
