//go:build linux

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/api/v3/version"
	"golang.org/x/crypto/ssh"

	"etcdwiz/internal/release"
	"etcdwiz/remote"
)

func TestMain(m *testing.M) {
	RunStandIn()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// login is a one-host sandbox, reached as etcdwiz reaches any host.
type login struct {
	*Host
	t    *testing.T
	link *remote.Host
}

func newLogin(t *testing.T) login {
	t.Helper()
	s, err := New(1)
	must(t, err)
	dialer := remote.NewDialer(remote.Options{Dir: s.SSHDir})
	t.Cleanup(func() {
		dialer.Close()
		must(t, s.Close())
	})
	h := s.Hosts[0]
	link, err := dialer.Dial(t.Context(), remote.Target{Host: h.Address, User: account, Port: h.SSHPort})
	must(t, err)
	return login{h, t, link}
}

func (l login) run(script string) string {
	l.t.Helper()
	out, err := l.link.Run(l.t.Context(), script)
	if err != nil {
		l.t.Fatalf("%s: %v", script, err)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (l login) want(script, want string) {
	l.t.Helper()
	if got := l.run(script); got != want {
		l.t.Errorf("%s:\n got %s\nwant %s", script, got, want)
	}
}

func (l login) await(script, want string) {
	l.t.Helper()
	for end := time.Now().Add(30 * time.Second); l.run(script) != want && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
	}
	l.want(script, want)
}

func (l login) writeUnit(text string) {
	l.t.Helper()
	must(l.t, writeFile(l.Path(unitFile), text, 0o644))
}

const showState = "systemctl show -p ActiveState,SubState,Result etcd.service"

func TestRealEtcdUnderAUnit(t *testing.T) {
	l := newLogin(t)
	source := string(l.sandbox.Source)
	info, err := release.Store{Dir: t.TempDir()}.Inspect(t.Context(), source)
	if must(t, err); info.Version.String() != version.Version {
		t.Errorf("the source reads as etcd %s, but is %s", info.Version, version.Version)
	}

	client := fmt.Sprintf("%s:%d", l.Address, l.ClientPort)
	l.writeUnit(fmt.Sprintf(`[Service]
Type=notify
Environment=ETCD_NAME=one
ExecStart=%s/etcd --listen-client-urls=http://%s --advertise-client-urls=http://%[2]s \
  --listen-peer-urls=http://%[3]s:%[4]d --initial-advertise-peer-urls=http://%[3]s:%[4]d
Restart=on-failure
`, source, client, l.Address, l.PeerPort))
	l.want("systemctl start etcd.service; "+showState, "ActiveState=active Result=success SubState=running")
	ctl := source + "/etcdctl --endpoints=" + client
	l.want(ctl+" put key value", "OK")
	l.want("journalctl -u etcd.service -n 1000 -o cat --no-pager | grep -c 'ready to serve client requests'", "1")

	const pid = "eval $(systemctl show -p MainPID etcd.service); "
	l.want(pid+`tr '\0' '\n' </proc/$MainPID/cmdline | head -1; tr '\0' '\n' </proc/$MainPID/environ | grep ^ETCD_`, source+"/etcd ETCD_NAME=one")
	l.run(pid + "kill -9 $MainPID")
	l.await("systemctl show -p NRestarts,SubState etcd.service", "NRestarts=1 SubState=running")
	l.want(ctl+" get key", "key value")

	conn, err := l.link.Dial(t.Context(), client)
	must(t, err)
	fmt.Fprint(conn, "GET /version HTTP/1.0\r\n\r\n")
	if answer, _ := io.ReadAll(conn); !bytes.Contains(answer, []byte(version.Version)) {
		t.Errorf("through the tunnel: %q", answer)
	}

	l.want("systemctl stop etcd.service; "+showState, "ActiveState=inactive Result=success SubState=dead")
	var refusal *remote.Error
	if _, err := l.link.Dial(t.Context(), client); !errors.As(err, &refusal) || refusal.Kind != remote.Refused {
		t.Errorf("dialling a stopped etcd: %v", err)
	}
}

func TestUnitStates(t *testing.T) {
	l := newLogin(t)
	const show = "systemctl show -p LoadState,UnitFileState,NeedDaemonReload etcd.service"
	l.want("systemctl start etcd.service 2>&1; echo $?; "+show, "Unit etcd.service not found. 1 LoadState=not-found NeedDaemonReload=no UnitFileState=")

	l.writeUnit("[Service]\nType=notify\nExecStart=/bin/sh -c 'exit 3'\n")
	l.want("systemctl -q enable etcd.service; "+show, "LoadState=loaded NeedDaemonReload=no UnitFileState=enabled")
	l.want("systemctl start etcd.service || "+showState, "ActiveState=failed Result=exit-code SubState=failed")
	l.want("systemctl reset-failed etcd.service; "+showState, "ActiveState=inactive Result=success SubState=dead")

	l.writeUnit(fmt.Sprintf("[Unit]\nAssertPathExists=|%s\nAssertPathExists=|%s\n[Service]\nType=notify\nExecStart=/bin/sleep 600\n", l.Path("a"), l.Path("b")))
	l.want(show, "LoadState=loaded NeedDaemonReload=yes UnitFileState=enabled")
	l.want("systemctl daemon-reload; systemctl start etcd.service || "+showState, "ActiveState=inactive Result=success SubState=dead")
	l.want(`touch "$ETCDWIZ_ROOT/b"; systemctl --no-block restart etcd.service; `+showState, "ActiveState=activating Result=success SubState=start")
	l.want("systemctl disable etcd.service; "+show, "LoadState=loaded NeedDaemonReload=no UnitFileState=disabled")
}

func TestAccountsAndUploads(t *testing.T) {
	l := newLogin(t)
	l.want("id -u; getent passwd etcd || id -u etcd || echo none", "0 none")
	l.want("useradd --system -s /bin/false etcd; id -u etcd; id -G etcd", fmt.Sprint(os.Geteuid(), os.Getegid()))
	must(t, l.link.Put(t.Context(), l.Path("opt/file"), strings.NewReader("content")))
	l.want(`cd "$ETCDWIZ_ROOT/opt"; stat -c %a file; cat file`, "600 content")
}

func TestOnlyTheSandboxKeyGetsIn(t *testing.T) {
	l := newLogin(t)
	_, stranger, err := newKey()
	must(t, err)
	_, err = ssh.Dial("tcp", l.listener.Addr().String(), &ssh.ClientConfig{
		User: account, Auth: []ssh.AuthMethod{ssh.PublicKeys(stranger), ssh.Password("")}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err == nil || !strings.Contains(err.Error(), "unable to authenticate") {
		t.Errorf("with another key: %v", err)
	}
}

func TestSandboxesKeepApart(t *testing.T) {
	one, other := newLogin(t), newLogin(t)
	if other.Address != one.Address {
		if _, err := one.link.Dial(t.Context(), other.listener.Addr().String()); err == nil {
			t.Error("a tunnel left its sandbox")
		}
	}
	const daemon = "setsid sleep 600 >/dev/null 2>&1 & echo $!"
	mine, theirs := one.run(daemon), other.run(daemon)
	must(t, one.sandbox.Close())
	// An ended process has no command line, even before it is reaped.
	alive := func(pid string) bool {
		cmdline, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline"))
		return len(cmdline) > 0
	}
	if _, err := os.Stat(one.sandbox.Dir); err == nil || alive(mine) || !alive(theirs) {
		t.Errorf("after Close: folder: %v; own process alive: %t; the other's alive: %t", err, alive(mine), alive(theirs))
	}
}

func TestCommandsAreNotAbbreviated(t *testing.T) {
	if cobra.EnablePrefixMatching {
		t.Error("etcd's own commands left prefix matching on")
	}
}
