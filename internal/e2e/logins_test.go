//go:build lab

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// sshdSaw counts the lines in the log of host 1's sshd that match a pattern.
func sshdSaw(r *rig, pattern string) int {
	r.t.Helper()
	n, err := strconv.Atoi(r.On(1, fmt.Sprintf("journalctl --sync; journalctl -t sshd -t sshd-session -o cat | grep -cE '%s'; :", pattern)))
	r.check(err)
	return n
}

// polls lets the dashboard, which polls each second, go on for n more.
func (term *terminal) polls(n int) {
	term.rig.t.Helper()
	until := time.Now().Add(time.Duration(n) * time.Second)
	term.await(func(screen string) error {
		if time.Now().Before(until) {
			return fmt.Errorf("the dashboard has stopped drawing:\n%s", screen)
		}
		return nil
	})
}

func TestLabDashboardDoesNotRepeatARefusedLogin(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.file.SSH = keys{"user": "pw"}
	r.save()
	r.On(1, `rm /home/pw/.ssh/authorized_keys
		printf 'PasswordAuthentication yes\nLogLevel VERBOSE\n' >/etc/ssh/sshd_config.d/00-test.conf; systemctl restart ssh`)
	r.env = append(r.env, "ETCDWIZ_SSH_PASSWORD=secret", "ETCDWIZ_SUDO_PASSWORD=secret")
	saw := func(connections, wrongPasswords int) {
		t.Helper()
		got := fmt.Sprint(sshdSaw(r, "^Connection from"), sshdSaw(r, "^Failed password"))
		r.equal("the connections and wrong passwords that sshd saw", got, fmt.Sprint(connections, wrongPasswords))
	}
	term := r.open("status", "--watch")
	// A wide header has the clock, which shows each poll.
	term.resize(160, 45)
	term.sees("etcd is not installed")
	saw(1, 0)

	r.story("the password changes and the connection drops")
	r.On(1, "echo pw:another | chpasswd; pkill -u pw -x 'sshd(-session)?'")
	term.sees("SSH password")
	term.press(esc)
	term.sees("the login to etcd1 is not tried again until you press r")
	term.polls(6)
	saw(2, 1)

	r.story("the key asks for the new password, and does not send the old one")
	term.press(strings.Repeat("r", 3))
	term.sees("SSH password")
	term.press("another" + enter)
	term.sees("Password for sudo")
	term.press("another" + enter)
	term.sees("etcd is not installed")
	saw(3, 1)
}
