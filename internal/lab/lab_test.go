//go:build lab

package lab

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

type dialer func(ctx context.Context, address string) (net.Conn, error)

func answersSSH(dial dialer, host string, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := dial(ctx, net.JoinHostPort(host, "22"))
	if err != nil {
		return false
	}
	defer conn.Close()
	banner, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.HasPrefix(banner, "SSH-2.0-OpenSSH")
}

func TestLabFaults(t *testing.T) {
	t.Parallel()
	var home string
	t.Cleanup(func() {
		if _, err := os.Stat(home); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s outlived the test: %v", home, err)
		}
	})
	l := Up(t, 1)
	home = l.Home()

	l.Cut(1)
	if answersSSH(l.Dial, l.Address(1), 200*time.Millisecond) {
		t.Error("the host answers with its cable pulled")
	}
	l.Heal(1)
	l.On(1, "echo kept >/root/disk; touch /run/memory")
	l.Crash(1)
	l.Boot(1)
	if got, err := l.Try(1, "cat /root/disk /run/memory"); got != "kept" || err == nil {
		t.Errorf("after a power cut: %q, %v; want the disk kept and /run gone", got, err)
	}
	for _, host := range []string{l.Address(1), l.Address6(1)} {
		if !answersSSH(l.Dial, host, 10*time.Second) {
			t.Errorf("%s does not answer", host)
		}
	}

	cmd := l.Command("sh", "-c", "echo $$; ssh ops@"+l.Address(1)+" sudo hostname")
	got, err := output(cmd)
	if want := strconv.Itoa(cmd.Process.Pid) + "\nnode1"; got != want || err != nil {
		t.Errorf("on the laptop: %q, %v; want %q", got, err, want)
	}
}

func TestLabFullDisk(t *testing.T) {
	t.Parallel()
	const write = "head -c 100000 /dev/zero >/var/lib/probe"
	l := Up(t, 0, OwnDisk)
	l.Add(1)
	l.Fill(1)
	l.Crash(1)
	l.Boot(1)
	if _, err := l.Try(1, write); err == nil || !strings.Contains(err.Error(), "No space left") {
		t.Errorf("a write to the full disk, after a power cut: %v", err)
	}
	l.Free(1)
	l.On(1, write)
}

func TestLabInside(t *testing.T) {
	t.Parallel()
	l := Inside(t, 1)
	if l == nil {
		return
	}
	if home := os.Getenv("HOME"); home != l.Home() {
		t.Fatalf("HOME is %s, not the laptop's", home)
	}
	l.Crash(1)
	l.Boot(1)
	direct := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if !answersSSH(direct, l.Address(1), 10*time.Second) {
		t.Error("the host does not answer a plain dial")
	}
}

func TestLabHandmade(t *testing.T) {
	t.Parallel()
	l := Up(t, 3)
	l.Script("handmade", "env", Programs(t, "3.6"))
	if got := l.On(3, "systemctl is-active etcd"); got != "active" {
		t.Errorf("etcd is %s", got)
	}
}

func TestLabKinds(t *testing.T) {
	t.Parallel()
	l := Up(t, 2, Kinds(Rust, Locked, UFW))
	l.Add(3)
	if got := l.On(1, "readlink -f /usr/local/bin/timeout; sudo --version 2>&1"); !strings.Contains(got, "coreutils") || !strings.Contains(got, "sudo-rs") {
		t.Errorf("the Rust host has other tools: %s", got)
	}
	if got, err := l.Try(2, "command -v tar"); err == nil {
		t.Errorf("the locked host has %s", got)
	}

	l.On(2, "touch /run/before; systemctl reboot --no-block")
	l.Crash(3)
	l.Boot(3)
	for limit := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, err := l.Try(2, "test ! -e /run/before && systemctl -q is-active ssh && firewall-cmd -q --state")
		if err == nil {
			break
		}
		if time.Now().After(limit) {
			t.Fatalf("the host did not come back from its reboot: %v", err)
		}
	}

	for i, want := range []string{"connection refused", "no route to host", "i/o timeout"} {
		host := l.Address(i + 1)
		if !answersSSH(l.Dial, host, 10*time.Second) {
			t.Errorf("%s does not answer on SSH's port", host)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		_, err := l.Dial(ctx, host+":2379")
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("another port of %s: %v; want %s", host, err, want)
		}
	}
}
