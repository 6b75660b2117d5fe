//go:build lab && linux

package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"etcdwiz/internal/lab"
)

// configureSSHD replaces host k's extra settings. Open connections keep the old ones.
func configureSSHD(l *lab.Lab, k int, lines ...string) {
	l.On(k, fmt.Sprintf("echo '%s' >/etc/ssh/sshd_config.d/test.conf; systemctl reset-failed ssh; systemctl restart ssh",
		strings.Join(lines, "\n")))
}

// sh runs a script on the laptop, in ~/.ssh.
func sh(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", "cd ~/.ssh; "+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// lend copies one of this machine's programs to host 1, with the libraries that the host lacks.
func lend(t *testing.T, l *lab.Lab, program string) {
	root := filepath.Join(l.Home(), "../1/root")
	for _, path := range append(regexp.MustCompile(`/\S+`).FindAllString(sh(t, "ldd "+program), -1), program) {
		if _, err := os.Lstat(root + path); err != nil {
			write(t, root+path, string(must(os.ReadFile(path))), 0o755)
		}
	}
}

// checkEverything uses all that a Host offers, with a tunnel open throughout. The host is lab host 1.
func checkEverything(t *testing.T, l *lab.Lab, h *Host) {
	t.Helper()
	conn, err := h.Dial(t.Context(), "[::1]:22")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			out, err := h.Run(t.Context(), `id -u; umask; command -v useradd; printf '\0\r\n'; cat /none`)
			exit, ok := errors.AsType[*ExitError](err)
			if string(out) != "0\n0022\n/usr/sbin/useradd\n\x00\r\n" || !ok || *exit != (ExitError{1, "cat: /none: No such file or directory\n"}) {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
	wg.Wait()

	data := randomBytes(3 << 20)
	checkPut(t, l, h, data)
	checkPutInParallel(t, h, "/root", func(path string) []byte { return []byte(run(t, h, "cat "+shellescape.Quote(path))) })
	var out bytes.Buffer
	err = h.Stream(t.Context(), "cat; printf why >&2; exit 4", bytes.NewReader(data), &out, nil)
	if exit, ok := errors.AsType[*ExitError](err); !ok || *exit != (ExitError{4, "why"}) || !bytes.Equal(out.Bytes(), data) {
		t.Errorf("the stream gave %d bytes and %v", out.Len(), err)
	}
	checkCancelEndsCommand(t, h)

	must(io.WriteString(conn, "hello\r\n"))
	if reply, _ := io.ReadAll(conn); !regexp.MustCompile(`^SSH-2.0-OpenSSH.*\nInvalid SSH id`).Match(reply) {
		t.Errorf("the tunnel gave %q", reply)
	}
	_, err = h.Dial(t.Context(), "127.0.0.1:2379")
	wantError(t, err, Refused, "Connection refused")
}

// checkHardening spoils host 1. Each case adds to those before it, so that the last has every oddity at once.
func checkHardening(t *testing.T, l *lab.Lab) {
	lend(t, l, "/usr/bin/tcsh")
	lend(t, l, "/usr/bin/fish")
	var settings []string
	for _, c := range []struct{ name, user, setup, sshd, sign, shows string }{
		{name: "no Python, noexec tmp", user: "ops", sign: "python3 -V; cp /bin/true /tmp; /tmp/true", shows: "Permission denied",
			setup: "rm /usr/bin/python3* /usr/bin/perl; mount -t tmpfs -o noexec none /tmp"},
		{name: "chatty root, strict umask and PATH", user: "root", sign: "umask; id", shows: "id: command not found",
			setup: `echo 'printf Hello; echo careful >&2; umask 277; PATH=/nowhere' | tee /root/.bashrc /home/*/.bashrc
				echo 'Defaults umask=0277,secure_path=/nowhere' >/etc/sudoers.d/strict`},
		{name: "German", user: "pw", sign: "/bin/cat --help", shows: "Aufruf",
			setup: `cp -r /usr/lib/locale/C.utf8 /usr/lib/locale/de_DE.utf8; echo LANG=de_DE.utf8 >/etc/default/locale`},
		{name: "requiretty", user: "ops", sign: "LC_ALL=C /bin/sudo /bin/true", shows: "must have a tty",
			setup: "echo 'Defaults requiretty' >/etc/sudoers.d/tty"},
		{name: "no forwarding", user: "pw", sshd: "DisableForwarding yes"},
		{name: "tcsh", user: "pw", sign: "echo $version", shows: "Hi.*tcsh 6",
			setup: "usermod -s /usr/bin/tcsh pw; echo 'echo -n Hi' >/home/pw/.cshrc"},
		{name: "fish", user: "ops", sign: "echo fish $FISH_VERSION", shows: `fish \d`, setup: "usermod -s /usr/bin/fish ops"},
		{name: "no SFTP", user: "pw", setup: "rm /usr/lib/openssh/sftp-server; sed -i /^Subsystem/d /etc/ssh/sshd_config", sshd: "PermitTTY no"},
		{name: "one session", user: "pw", sshd: "MaxSessions 1"},
	} {
		l.On(1, c.setup)
		if c.sshd != "" {
			settings = append(settings, c.sshd)
			configureSSHD(l, 1, settings...)
		}
		t.Run(c.name, func(t *testing.T) {
			if c.sign != "" {
				if out, _ := exec.Command("ssh", "-l", c.user, l.Address(1), c.sign).CombinedOutput(); !regexp.MustCompile(c.shows).Match(out) {
					t.Fatalf("the host is not as odd as meant: %s", out)
				}
			}
			checkEverything(t, l, dial(t, labDialer(t, Options{SudoPassword: lab.SudoPassword}), Target{Host: l.Address(1), User: c.user}))
		})
	}
	eventually(t, "no shell or relay is left", func() bool { return l.On(1, "pgrep -lx 'cat|script|sudo|sleep' || true") == "" })

	configureSSHD(l, 1, "MaxSessions 0")
	if _, err := labDialer(t, Options{}).Dial(t.Context(), Target{Host: l.Address(1), User: "ops"}); err == nil || !strings.Contains(err.Error(), "MaxSessions") {
		t.Errorf("with no session allowed: %v", err)
	}
}
