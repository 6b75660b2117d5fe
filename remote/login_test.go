//go:build linux

package remote

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

func TestUnknownHostKey(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	const comment = "# no newline at the end"
	write(t, l.path("known_hosts"), comment, 0o600)
	fingerprint := ssh.FingerprintSHA256(s.hostKey.PublicKey())

	d := l.dialer(t, Options{})
	_, err := d.Dial(t.Context(), s.as("root"))
	wantError(t, err, UnknownHostKey, fingerprint)

	o := &operator{answers: []string{"no", "yes"}}
	d.SetAsker(o.ask)
	_, err = d.Dial(t.Context(), s.as("root"))
	wantError(t, err, UnknownHostKey, "not accepted")
	if s.offers.Load() != 0 || string(must(os.ReadFile(l.path("known_hosts")))) != comment {
		t.Error("a host that was not trusted was offered a key, or recorded")
	}

	dialTogether(t, d, "root", s, s, s)
	if len(o.asked) != 2 || o.asked[1].Kind != HostKey || !strings.Contains(o.asked[1].Text, fingerprint) {
		t.Errorf("asked %+v", o.asked)
	}
	dial(t, l.dialer(t, Options{}), s.as("root"))
}

func TestAcceptNew(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	checking := func(setting string) error {
		_, err := l.configuredDialer(t, "stricthostkeychecking "+setting+"\nidentityfile "+l.path("id_ed25519")).Dial(t.Context(), s.as("root"))
		return err
	}
	write(t, l.path("known_hosts"), "", 0o600)
	for _, setting := range []string{"ask", "true", "false"} {
		wantError(t, checking(setting), UnknownHostKey, "accept-new")
	}
	if err := errors.Join(checking("accept-new"), checking("true")); err != nil {
		t.Errorf("the new key was not accepted and recorded: %v", err)
	}

	write(t, l.path("known_hosts"), "", 0o600)
	l.know(t, s, public(newKey()))
	wantError(t, checking("accept-new"), ChangedHostKey, "has changed")
}

func TestStoredHostKey(t *testing.T) {
	other := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	l := newLaptop(t)
	single, double := l.serve(t), l.serve(t, func(s *server) { s.config.AddHostKey(other) })
	d := l.dialer(t, Options{Ask: (&operator{answers: []string{"yes", "yes"}}).ask})

	for _, key := range []ssh.PublicKey{double.hostKey.PublicKey(), other.PublicKey()} {
		t.Run("stored "+key.Type(), func(t *testing.T) {
			write(t, l.path("known_hosts"), "", 0o600)
			l.know(t, double, key)
			h := dial(t, d, double.as("root"))
			got := h.client.Conn.(ssh.AlgorithmsConnMetadata).Algorithms()
			if got.HostKey != key.Type() || got.Write.Cipher != ssh.CipherAES128GCM {
				t.Errorf("with %s stored, negotiated %+v", key.Type(), got)
			}
		})
	}
	for _, key := range []ssh.PublicKey{public(newKey()), other.PublicKey()} {
		t.Run("changed "+key.Type(), func(t *testing.T) {
			write(t, l.path("known_hosts"), "\n", 0o600)
			l.know(t, single, key)
			_, err := d.Dial(t.Context(), single.as("root"))
			wantError(t, err, ChangedHostKey, "line 2", fmt.Sprintf("ssh-keygen -R '[127.0.0.1]:%d'", single.port))
		})
	}
}

func TestKeyFiles(t *testing.T) {
	l := newLaptop(t)
	named := newKey()
	writeKey(t, l.path("named"), named, "")
	write(t, l.path("id_rsa"), "not a key", 0o600)
	s := l.serve(t, func(s *server) { s.accept(public(named)) })
	d := l.dialer(t, Options{})

	target := s.as("root")
	_, err := d.Dial(t.Context(), target)
	wantError(t, err, AuthFailed, "did not accept "+l.path("id_ed25519"), "id_rsa cannot be used")

	s.offers.Store(0)
	target.Key = l.path("named")
	dial(t, d, target)
	if n := s.offers.Load(); n != 1 {
		t.Errorf("offered %d keys, want the named one first", n)
	}
	target.Key = l.path("absent")
	_, err = d.Dial(t.Context(), target)
	wantError(t, err, AuthFailed, "absent cannot be used")
}

func TestEncryptedKey(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	writeKey(t, l.path("id_rsa"), key, "phrase")
	sha2Only := func(s *server) {
		s.accept(public(key))
		s.config.PublicKeyAuthAlgorithms = []string{ssh.KeyAlgoRSASHA256}
	}
	a, b, plain := l.serve(t, sha2Only), l.serve(t, sha2Only), l.serve(t)

	_, err := l.dialer(t, Options{}).Dial(t.Context(), a.as("root"))
	wantError(t, err, AuthFailed, "ETCDWIZ_KEY_PASSPHRASE")
	_, err = l.dialer(t, Options{Passphrase: "typo"}).Dial(t.Context(), a.as("root"))
	wantError(t, err, AuthFailed, "passphrase is wrong")
	dial(t, l.dialer(t, Options{Passphrase: "phrase"}), a.as("root"))

	o := &operator{answers: []string{"typo", "phrase"}}
	d := l.dialer(t, Options{Ask: o.ask})
	target := plain.as("root")
	target.Key = l.path("id_rsa")
	if dial(t, d, target); len(o.asked) != 0 {
		t.Errorf("asked for a key that the host does not take: %+v", o.asked)
	}
	if dialTogether(t, d, "root", a, b, a); len(o.asked) != 2 || !o.asked[0].Secret || o.asked[0].Kind != Passphrase {
		t.Errorf("asked %+v", o.asked)
	}
}

func TestAgentAndAlias(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	keys := agent.NewKeyring()
	for range 10 {
		_ = keys.Add(agent.AddedKey{PrivateKey: newKey()})
	}
	listener := must(net.Listen("unix", l.path("agent")))
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(keys, conn)
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", l.path("agent"))
	t.Setenv("PATH", l.dir+":"+os.Getenv("PATH"))
	write(t, l.path("ssh"), fmt.Sprintf("#!/bin/sh\necho 'hostname 127.0.0.1\nuser ops\nport %d\nidentityfile %s\nuserknownhostsfile %s'",
		s.port, l.path("locked"), l.path("known_hosts")), 0o700)
	d := NewDialer(Options{})
	defer d.Close()

	_, err := d.Dial(t.Context(), Target{Host: "alias"})
	wantError(t, err, AuthFailed, "alias", "agent key SHA256:")

	_ = keys.Add(agent.AddedKey{PrivateKey: l.key})
	writeKey(t, l.path("locked"), l.key, "never asked for")
	s.offers.Store(0)
	if h := dial(t, d, Target{Host: "alias"}); h.Hostname() != "127.0.0.1" || s.offers.Load() != 1 {
		t.Errorf("reached %s after %d offers", h.Hostname(), s.offers.Load())
	}
}

func TestEveryHostKeyIsSettledBeforeAPasswordIsAsked(t *testing.T) {
	l := newLaptop(t)
	wantsPassword := func(s *server) {
		s.accept(nil)
		s.config.PasswordCallback = func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, nil }
	}
	strangers := []*server{l.serve(t, wantsPassword), l.serve(t, wantsPassword)}
	write(t, l.path("known_hosts"), "", 0o600)
	known := l.serve(t, wantsPassword)

	// The known host is dialled first, as in the wizard, and its question is put off for the others.
	var asked []QuestionKind
	var others sync.WaitGroup
	var d *Dialer
	d = l.dialer(t, Options{Ask: func(_ context.Context, q Question) (string, error) {
		asked = append(asked, q.Kind)
		if len(asked) > 1 {
			return "yes", nil
		}
		for _, s := range strangers {
			others.Go(func() { _, _ = d.Dial(t.Context(), s.as("root")) })
		}
		for unsettled := 0; unsettled < len(strangers); runtime.Gosched() {
			d.prompter.mu.Lock()
			unsettled = len(d.prompter.unsettled)
			d.prompter.mu.Unlock()
		}
		return "", ErrAskLater
	}})
	dial(t, d, known.as("root"))
	others.Wait()
	if want := []QuestionKind{Password, HostKey, HostKey, Password}; !slices.Equal(asked, want) {
		t.Errorf("asked for %q, want %q", asked, want)
	}
}

func TestPassword(t *testing.T) {
	check := func(ok bool) (*ssh.Permissions, error) {
		if !ok {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}
	l := newLaptop(t)
	plain := l.serve(t, func(s *server) {
		s.accept(nil)
		s.config.PasswordCallback = func(_ ssh.ConnMetadata, p []byte) (*ssh.Permissions, error) { return check(string(p) == "right") }
	})
	prompting := func(prompt, want string) *server {
		return l.serve(t, func(s *server) {
			s.accept(nil)
			s.config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				answers, err := ask("", "", []string{prompt}, []bool{false})
				return check(err == nil && answers[0] == want)
			}
		})
	}
	pam, otp := prompting("Password: ", "right"), prompting("One-time password: ", "123456")

	for _, s := range []*server{plain, pam} {
		for _, password := range []string{"", "typo"} {
			_, err := l.dialer(t, Options{Password: password}).Dial(t.Context(), s.as("root"))
			wantError(t, err, AuthFailed, "ETCDWIZ_SSH_PASSWORD")
		}
		dial(t, l.dialer(t, Options{Password: "right"}), s.as("root"))
	}
	o := &operator{answers: []string{"typo", "right", "123456"}}
	d := l.dialer(t, Options{Ask: o.ask})
	dialTogether(t, d, "root", plain, pam, plain)
	dial(t, d, otp.as("root"))
	if len(o.asked) != 3 || o.asked[1].Kind != Password || o.asked[2].Kind != Challenge {
		t.Errorf("asked %+v", o.asked)
	}
}

func TestSudo(t *testing.T) {
	l := newLaptop(t)
	a, b, c := l.serve(t), l.serve(t), l.serve(t, func(s *server) { s.sudoSecret = "another" })

	o := &operator{answers: []string{"typo", a.sudoSecret, c.sudoSecret}}
	d := l.dialer(t, Options{Ask: o.ask})
	dialTogether(t, d, "pw", a, b)
	wrongA, _ := os.ReadFile(a.home + "/wrong")
	wrongB, _ := os.ReadFile(b.home + "/wrong")
	if wrong := string(wrongA) + string(wrongB); wrong != "typo\n" {
		t.Errorf("the hosts saw %q, want the mistake once", wrong)
	}
	dial(t, d, c.as("pw"))
	dialTogether(t, d, "pw", a, b, c)
	if len(o.asked) != 3 || o.asked[0].Kind != SudoPassword {
		t.Errorf("asked %+v", o.asked)
	}

	for _, bad := range []struct{ name, user, password, phrase string }{
		{"no sudoer", "guest", "", "not in the sudoers file"},
		{"no password", "pw", "", "Set ETCDWIZ_SUDO_PASSWORD"},
		{"a wrong password", "pw", "typo", "did not accept the password"},
		{"a line break", "pw", a.sudoSecret + "\necho", "line break"},
	} {
		t.Run(bad.name, func(t *testing.T) {
			_, err := l.dialer(t, Options{SudoPassword: bad.password}).Dial(t.Context(), a.as(bad.user))
			wantError(t, err, NoRoot, bad.phrase)
		})
	}
}

func TestJump(t *testing.T) {
	l := newLaptop(t)
	first, second, last := l.serve(t), l.serve(t), l.serve(t)
	target := last.as("ops")
	target.Jump = "guest@" + first.address() + ",guest@" + second.address()
	d := l.dialer(t, Options{})
	h := dial(t, d, target)
	if home := run(t, h, "printf %s $HOME"); home != last.home {
		t.Errorf("reached %s", home)
	}
	first.hangUp()
	wantError(t, h.Ping(t.Context()), LinkLost)

	stranger := l.serve(t, func(s *server) { s.accept(nil) })
	target.Jump = "guest@" + stranger.address()
	_, err := d.Dial(t.Context(), target)
	wantError(t, err, AuthFailed, stranger.address())
}

func TestSilentServer(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	s := l.serve(t, func(s *server) { s.frozen.Store(true) })
	_, err := l.dialer(t, Options{}).Dial(t.Context(), s.as("root"))
	wantError(t, err, Unreachable, s.address(), "did not answer")
}

func TestCloseEndsHostsAndQuestions(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	d := l.dialer(t, Options{})
	h := dial(t, d, s.as("root"))
	d.SetAsker(func(ctx context.Context, _ Question) (string, error) {
		d.Close()
		<-ctx.Done()
		return "", ctx.Err()
	})
	if _, err := d.Dial(t.Context(), s.as("pw")); err == nil {
		t.Error("a closed Dialer connected")
	}
	eventually(t, "the host is closed", func() bool { return errors.Is(h.Err(), net.ErrClosed) })
}
