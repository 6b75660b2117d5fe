//go:build linux

package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func keyLine(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

// dialWith logs in under these further lines of ssh -G.
func (l *laptop) dialWith(t *testing.T, lines string, target Target) error {
	_, err := l.configuredDialer(t, lines+"\nstricthostkeychecking accept-new\nidentityfile "+l.path("id_ed25519")).Dial(t.Context(), target)
	return err
}

func TestRevokedHostKeys(t *testing.T) {
	l := newLaptop(t)
	ca := must(ssh.NewSignerFromKey(newKey()))
	second := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	s := l.serve(t, func(s *server) {
		cert := &ssh.Certificate{Key: s.hostKey.PublicKey(), Serial: 7, CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
		if err := cert.SignCert(rand.Reader, ca); err != nil {
			t.Fatal(err)
		}
		s.config.AddHostKey(must(ssh.NewCertSigner(cert, s.hostKey)))
		s.config.AddHostKey(second)
	})
	own, stranger, revoked := keyLine(s.hostKey.PublicKey()), keyLine(public(newKey())), l.path("revoked")
	write(t, l.path("ca.pub"), keyLine(ca.PublicKey()), 0o600)
	// The key that ssh likes less comes first.
	write(t, l.path("known_hosts"), "", 0o600)
	l.know(t, s, second.PublicKey())
	l.know(t, s, s.hostKey.PublicKey())

	for _, c := range []struct {
		name, text string
		isKRL      bool
		want       ErrorKind
		says       string
	}{
		{name: "an empty list"},
		{name: "another key", text: "# stolen\n\n" + stranger},
		{name: "its key", text: stranger + own, want: ChangedHostKey, says: "is revoked in " + revoked},
		{name: "its CA", text: keyLine(ca.PublicKey()), want: ChangedHostKey, says: "is revoked"},
		{name: "a damaged list", text: stranger + "ssh-ed25519 AAAA", want: UnknownHostKey, says: "line 2"},
		{name: "a damaged KRL", text: krlMagic, want: UnknownHostKey, says: "cannot be checked"},
		{name: "a KRL with another key and serial", text: "serial: 8\nkey: " + stranger, isKRL: true},
		{name: "a KRL with its key", text: "key: " + own, isKRL: true, want: ChangedHostKey, says: "is revoked"},
		{name: "a KRL with its certificate's serial", text: "serial: 7\n", isKRL: true, want: ChangedHostKey, says: "is revoked"},
	} {
		t.Run(c.name, func(t *testing.T) {
			write(t, revoked, c.text, 0o600)
			if c.isKRL {
				write(t, l.path("spec"), c.text, 0o600)
				must(exec.Command("ssh-keygen", "-k", "-s", l.path("ca.pub"), "-f", revoked, l.path("spec")).Output())
			}
			s.offers.Store(0)
			err := l.dialWith(t, "revokedhostkeys "+revoked, s.as("root"))
			if c.want == "" {
				must(0, err)
				return
			}
			wantError(t, err, c.want, c.says)
			if s.offers.Load() != 0 {
				t.Error("the host was offered a key")
			}
		})
	}
	t.Run("no such file", func(t *testing.T) {
		wantError(t, l.dialWith(t, "revokedhostkeys "+l.path("absent"), s.as("root")), UnknownHostKey, "RevokedHostKeys")
	})
}

func TestARevokedJumpHostIsRefused(t *testing.T) {
	l := newLaptop(t)
	jump, behind := l.serve(t), l.serve(t)
	target := behind.as("root")
	target.Jump = "root@" + jump.address()
	key := keyLine(jump.hostKey.PublicKey())
	must(0, l.dialWith(t, "", target))

	write(t, l.path("revoked"), key, 0o600)
	wantError(t, l.dialWith(t, "revokedhostkeys "+l.path("revoked"), target), ChangedHostKey, jump.address(), "revoked")
	wantError(t, l.dialWith(t, `knownhostscommand /bin/echo @revoked * `+key, target), ChangedHostKey, jump.address(), "revoked")
	write(t, l.path("known_hosts"), "@revoked * "+key, 0o600)
	wantError(t, l.dialWith(t, "", target), ChangedHostKey, jump.address(), "revoked")
}

func TestKnownHostsCommand(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	key := s.hostKey.PublicKey()
	write(t, l.path("known_hosts"), "", 0o600)
	write(t, l.path("look up"), fmt.Sprintf(`echo "$*" >>%s; echo "$1 $(cat %s)"`, l.path("calls"), l.path("answer")), 0o600)
	command := fmt.Sprintf(`knownhostscommand /bin/sh "%s" %%H %%I %%t %%f`, l.path("look up"))

	write(t, l.path("answer"), keyLine(key), 0o600)
	must(0, l.dialWith(t, command, s.as("root")))
	want := fmt.Sprintf("[127.0.0.1]:%d ORDER NONE NONE\n[127.0.0.1]:%[1]d HOSTNAME ssh-ed25519 %s\n", s.port, ssh.FingerprintSHA256(key))
	if got := string(must(os.ReadFile(l.path("calls")))); !strings.HasPrefix(got, want) {
		t.Errorf("the command got %q, want %q", got, want)
	}

	write(t, l.path("answer"), keyLine(public(newKey())), 0o600)
	wantError(t, l.dialWith(t, command, s.as("root")), ChangedHostKey, "KnownHostsCommand gives")
	wantError(t, l.dialWith(t, "knownhostscommand /bin/cat "+l.path("absent"), s.as("root")), UnknownHostKey, "KnownHostsCommand failed", "absent")
	if recorded := must(os.ReadFile(l.path("known_hosts"))); len(recorded) > 0 {
		t.Errorf("recorded %s", recorded)
	}
}

func TestSplitWords(t *testing.T) {
	for line, want := range map[string][]string{
		`a  "b c"d '' e\ f`:    {"a", "b cd", "", "e f"},
		`C:\bin\keys.exe "\""`: {`C:\bin\keys.exe`, `"`},
	} {
		if got, isWhole := splitWords(line); !isWhole || !slices.Equal(got, want) {
			t.Errorf("%s gave %q", line, got)
		}
	}
	if _, isWhole := splitWords(`a "b`); isWhole {
		t.Error("an open quote passed")
	}
}
