//go:build lab && linux

package remote

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"etcdwiz/internal/lab"
)

func labDialer(t *testing.T, o Options) *Dialer {
	d := NewDialer(o)
	t.Cleanup(d.Close)
	return d
}

func TestLabEachLogin(t *testing.T) {
	l := lab.Inside(t, 1)
	if l == nil {
		return
	}
	l.On(1, `for u in ops pw; do echo 'echo Welcome; echo careful >&2; umask 077' >/home/$u/.bashrc; done
		mkdir /srv/small; mount -t tmpfs -o size=1m none /srv/small`)
	d := labDialer(t, Options{SudoPassword: lab.SudoPassword})
	data := randomBytes(8 << 20)
	for _, user := range []string{"root", "ops", "pw"} {
		t.Run(user, func(t *testing.T) {
			h := dial(t, d, Target{Host: l.Address(1), User: user})
			var wg sync.WaitGroup
			for range 20 {
				wg.Go(func() {
					if out, err := h.Run(t.Context(), "id -u; umask; command -v useradd"); string(out) != "0\n0022\n/usr/sbin/useradd\n" {
						t.Errorf("got %q, %v", out, err)
					}
				})
			}
			wg.Wait()

			checkPut(t, l, h, data)
			err := h.Put(t.Context(), "/srv/small/file", bytes.NewReader(data))
			if err == nil || !strings.Contains(err.Error(), "disk") {
				t.Errorf("onto a full disk: %v", err)
			}

			var out bytes.Buffer
			err = h.Stream(t.Context(), "cat; exit 4", bytes.NewReader(data), &out, nil)
			if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Status != 4 || !bytes.Equal(out.Bytes(), data) {
				t.Errorf("the stream gave %d bytes and %v", out.Len(), err)
			}
			for range 11 { // more than MaxSessions
				checkCancelEndsCommand(t, h)
			}

			conn, err := h.Dial(t.Context(), "localhost:22")
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if banner := must(io.ReadAll(io.LimitReader(conn, 15))); string(banner) != "SSH-2.0-OpenSSH" {
				t.Errorf("the tunnel gave %q", banner)
			}
			_, err = h.Dial(t.Context(), "127.0.0.1:2379")
			wantError(t, err, Refused)
		})
	}
}

func checkPut(t *testing.T, l *lab.Lab, h *Host, data []byte) {
	t.Helper()
	if err := h.Put(t.Context(), "/root/upload", bytes.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("root 600\n%x  -", sha256.Sum256(data))
	if got := l.On(1, "stat -c '%U %a' /root/upload; sha256sum </root/upload; rm /root/upload"); got != want {
		t.Errorf("the upload is %q, want %q", got, want)
	}
}

func TestLabOddHosts(t *testing.T) {
	l := lab.Inside(t, 1)
	if l == nil {
		return
	}
	as := func(user string) Target { return Target{Host: l.Address(1), User: user} }
	home := l.Home()

	t.Run("passwords", func(t *testing.T) {
		l.On(1, "rm /home/pw/.ssh/authorized_keys")
		o := &operator{answers: []string{lab.SudoPassword, "typo", lab.SudoPassword}}
		h := dial(t, labDialer(t, Options{Ask: o.ask}), as("pw"))
		if err := h.Stream(t.Context(), "true", nil, nil, nil); err != nil || len(o.asked) != 3 {
			t.Errorf("got %v after %+v", err, o.asked)
		}
		_, err := labDialer(t, Options{Password: lab.SudoPassword}).Dial(t.Context(), as("pw"))
		wantError(t, err, NoRoot, "ETCDWIZ_SUDO_PASSWORD")
		l.On(1, "rm /etc/sudoers.d/pw")
		_, err = labDialer(t, Options{Password: lab.SudoPassword, SudoPassword: lab.SudoPassword}).Dial(t.Context(), as("pw"))
		wantError(t, err, NoRoot, "not in the sudoers file")
	})

	t.Run("alias, jump and IPv6", func(t *testing.T) {
		write(t, home+"/.ssh/config", fmt.Sprintf("Host inner\nHostName %s\nUser ops\nProxyJump root@%s\n", l.Address6(1), l.Address(1)), 0o600)
		h := dial(t, labDialer(t, Options{}), Target{Host: "inner"})
		if user := run(t, h, "echo $SUDO_USER"); user != "ops\n" || h.Hostname() != l.Address6(1) {
			t.Errorf("reached %s as %q", h.Hostname(), user)
		}
	})

	t.Run("known_hosts is shared with ssh", func(t *testing.T) {
		for _, address := range []string{l.Address(1), l.Address6(1)} {
			_ = os.Remove(home + "/.ssh/known_hosts")
			target := Target{Host: address, User: "root"}
			dial(t, labDialer(t, Options{Ask: (&operator{answers: []string{"yes"}}).ask}), target)
			dial(t, labDialer(t, Options{}), target)
			if out, err := exec.Command("ssh", "-oBatchMode=yes", "-oUpdateHostKeys=no", "root@"+address, "true").CombinedOutput(); err != nil {
				t.Errorf("ssh: %v: %s", err, out)
			}

			l.On(1, "rm /etc/ssh/ssh_host_ed25519_key*; ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key; systemctl restart ssh")
			_, err := labDialer(t, Options{}).Dial(t.Context(), target)
			wantError(t, err, ChangedHostKey)
			must(exec.Command("sh", "-c", strings.Split(err.Error(), "`")[1]).Output())
			_, err = labDialer(t, Options{}).Dial(t.Context(), target)
			wantError(t, err, UnknownHostKey)
		}
	})
}
