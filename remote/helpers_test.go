//go:build linux

package remote

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

func dial(t testing.TB, d *Dialer, target Target) *Host {
	t.Helper()
	h, err := d.Dial(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// connected is a host logged in to as user, on a server of its own.
func connected(t testing.TB, user string, adjust ...func(*server)) (*Host, *server) {
	t.Helper()
	l := newLaptop(t)
	s := l.serve(t, adjust...)
	return dial(t, l.dialer(t, Options{SudoPassword: s.sudoSecret}), s.as(user)), s
}

// dialTogether logs in to all the servers at once.
func dialTogether(t *testing.T, d *Dialer, user string, servers ...*server) {
	t.Helper()
	var wg sync.WaitGroup
	for _, s := range servers {
		wg.Go(func() {
			if _, err := d.Dial(t.Context(), s.as(user)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func run(t testing.TB, h *Host, script string) string {
	t.Helper()
	out, err := h.Run(t.Context(), script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

func wantError(t *testing.T, err error, kind ErrorKind, phrases ...string) {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) || e.Kind != kind {
		t.Fatalf("got %v, want an error of kind %s", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
