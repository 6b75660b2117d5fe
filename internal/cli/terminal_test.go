//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"etcdwiz/remote"
)

func TestSecretsAreNotEchoedAndTheEchoComesBack(t *testing.T) {
	for _, interrupted := range []bool{false, true} {
		t.Run(fmt.Sprint("interrupted ", interrupted), func(t *testing.T) {
			keyboard, tty, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			echoes := func() bool {
				state, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
				return err == nil && state.Lflag&unix.ECHO != 0
			}
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				for echoes() {
					runtime.Gosched()
				}
				if interrupted {
					cancel()
				} else {
					_, _ = keyboard.WriteString(" s3cret \n")
				}
			}()
			got, err := (&terminal{in: tty, out: io.Discard}).answer(ctx, remote.Question{Kind: remote.Password, Secret: true})
			if interrupted != errors.Is(err, context.Canceled) || !interrupted && got != " s3cret " || !echoes() {
				t.Errorf("interrupted %v: got %q, %v, echo %v", interrupted, got, err, echoes())
			}
			cancel()
			_, _ = keyboard.Close(), tty.Close()
		})
	}
}

func TestAHostKeyNeedsAYes(t *testing.T) {
	for typed, want := range map[string]string{"y\n": "yes", "YES\n": "yes", "\n": "no", "yep\n": "no", "": "no"} {
		t.Run(fmt.Sprintf("%q", typed), func(t *testing.T) {
			s := newSession(t)
			s.types(t, typed)
			if got, err := s.terminal.answer(t.Context(), remote.Question{Kind: remote.HostKey}); got != want || err != nil {
				t.Errorf("%q gave %q, %v", typed, got, err)
			}
		})
	}
}
