//go:build lab && linux

package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// together dials all the targets at once, and returns the results in their order.
func together(ctx context.Context, d *Dialer, targets ...Target) ([]*Host, []error) {
	hosts, errs := make([]*Host, len(targets)), make([]error, len(targets))
	var wg sync.WaitGroup
	for i, target := range targets {
		wg.Go(func() { hosts[i], errs[i] = d.Dial(ctx, target) })
	}
	wg.Wait()
	return hosts, errs
}

// Host 1 is the target and host 2 the bastion.
func TestLabRoutesAndHardening(t *testing.T) {
	l := lab.Inside(t, 2)
	if l == nil {
		return
	}
	target, gate, config := l.Address(1), l.Address(2), l.Home()+"/.ssh/config"
	direct := Target{Host: target, User: "ops"}
	behind := Target{Host: target, User: "ops", Jump: "pw@" + gate}
	origin := func(t *testing.T, h *Host) string {
		return strings.Fields(run(t, h, "echo $SSH_CLIENT"))[0]
	}

	t.Run("one connection to the bastion", func(t *testing.T) {
		hosts, errs := together(t.Context(), labDialer(t, Options{}), behind, behind, behind, behind)
		for _, err := range errs {
			if err != nil {
				t.Fatal(err)
			}
		}
		if n := l.On(2, "ss -Htn state established sport = 22 | wc -l"); n != "1" {
			t.Errorf("the bastion has %s connections", n)
		}
		_ = hosts[0].Close()
		run(t, hosts[1], "true")
	})

	t.Run("ProxyCommand", func(t *testing.T) {
		write(t, config, fmt.Sprintf(`Host inner
HostName %s
ProxyCommand ssh -W %%h:%%p %%r@%s
Host broken
ProxyCommand sh -c 'echo no token for %%n, 100%%%% >&2'
Host deeper
HostName %s
ProxyJump root@inner
`, target, gate, l.Address6(1)), 0o600)
		defer os.Remove(config)
		d := labDialer(t, Options{})
		h := dial(t, d, Target{Host: "inner", User: "root"})
		if from := origin(t, h); from != gate {
			t.Errorf("came from %s", from)
		}
		checkPut(t, l, h, randomBytes(3<<20))
		if from := origin(t, dial(t, d, Target{Host: "deeper", User: "root"})); from != l.Address6(1) {
			t.Errorf("the chain came from %s", from)
		}
		_, err := d.Dial(t.Context(), Target{Host: "broken"})
		wantError(t, err, Unreachable, "no token for broken, 100%")
		d.Close()
		eventually(t, "the commands have ended", func() bool { return sh(t, "ss -Htn state established | wc -l") == "0" })
	})

	t.Run("a bastion without forwarding", func(t *testing.T) {
		configureSSHD(l, 2, "DisableForwarding yes", "MaxSessions 1")
		defer configureSSHD(l, 2)
		d := labDialer(t, Options{})
		for range 2 {
			h := dial(t, d, Target{Host: target, User: "root", Jump: behind.Jump})
			if from := origin(t, h); from != gate {
				t.Errorf("came from %s", from)
			}
			checkPut(t, l, h, randomBytes(3<<20))
		}
		_, err := d.Dial(t.Context(), Target{Host: target, Port: 2222, Jump: behind.Jump})
		wantError(t, err, Unreachable, target+":2222", gate, "Connection refused")

		configureSSHD(l, 2, "DisableForwarding yes", "ForceCommand /usr/sbin/nologin")
		_, err = labDialer(t, Options{}).Dial(t.Context(), behind)
		wantError(t, err, NoForwarding, gate, "AllowTcpForwarding")
	})

	t.Run("MaxStartups", func(t *testing.T) {
		configureSSHD(l, 1, "MaxStartups 1")
		defer configureSSHD(l, 1)
		_, errs := together(t.Context(), labDialer(t, Options{}), direct, direct, behind, behind, direct)
		for _, err := range errs {
			if err != nil {
				t.Error(err)
			}
		}
		eventually(t, "sshd tells of dropped connections", func() bool {
			return strings.Contains(l.On(1, "journalctl -u ssh"), "past MaxStartups")
		})
	})

	t.Run("certificates", func(t *testing.T) { checkCertificates(t, l) })
	t.Run("agents", func(t *testing.T) { checkAgents(t, l) })

	// The timeouts of host 2 run out while host 1 is at work.
	verdict := beginSilence(t, l)
	t.Run("hardening", func(t *testing.T) { checkHardening(t, l) })
	t.Run("silence", verdict)
}

// beginSilence unplugs host 2 under several users of it. Whatever still waits after 15 s is cancelled,
// which gives the wrong error to the test that it returns.
func beginSilence(t *testing.T, l *lab.Lab) func(*testing.T) {
	gate := l.Address(2)
	behind := Target{Host: l.Address6(2), User: "root", Jump: "pw@" + gate}
	d, newcomer := labDialer(t, Options{}), labDialer(t, Options{})
	throughGate, onGate := dial(t, d, behind), dial(t, d, Target{Host: gate, User: "ops"})
	mute := must(net.Listen("tcp", "127.0.0.1:0")) // it never accepts
	r, w := io.Pipe()
	t.Cleanup(func() { _, _ = mute.Close(), r.Close() })

	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	var upload, script error
	var logins []error
	wg.Go(func() { upload = onGate.Put(ctx, "/root/upload", r) })
	must(w.Write(randomBytes(1 << 20)))
	l.Cut(2)
	time.AfterFunc(15*time.Second, cancel)
	go func() { _, _ = w.Write(randomBytes(8 << 20)) }()
	wg.Go(func() { _, script = throughGate.Run(ctx, "true") })
	wg.Go(func() {
		_, logins = together(ctx, newcomer, Target{Host: "127.0.0.1", Port: mute.Addr().(*net.TCPAddr).Port}, behind, behind, behind)
	})

	return func(t *testing.T) {
		wg.Wait()
		wantError(t, logins[0], Unreachable, mute.Addr().String(), "did not answer")
		for _, err := range logins[1:] {
			wantError(t, err, Unreachable, gate+": ")
		}
		wantError(t, upload, LinkLost, gate+": ")
		wantError(t, script, LinkLost, gate+": ")

		l.Heal(2)
		sh(t, "ip neigh flush all")
		run(t, dial(t, d, behind), "true")
	}
}

func checkCertificates(t *testing.T, l *lab.Lab) {
	ssh := l.Home() + "/.ssh/"
	sh(t, `for k in ca member; do ssh-keygen -q -N '' -t ed25519 -f $k; done; ssh-keygen -q -N hush -a 1 -t rsa -b 2048 -f locked
		ssh-keygen -q -s ca -I me -n ops member.pub locked.pub; cp ca.pub ../../1/root/etc/ssh; cp known_hosts plain_hosts`)
	signHost := func(options string) {
		sh(t, "ssh-keygen -q -s ca -I host -h "+options+" ../../1/root/etc/ssh/ssh_host_ecdsa_key.pub")
		configureSSHD(l, 1, "TrustedUserCAKeys /etc/ssh/ca.pub", "AuthorizedKeysFile none", "PasswordAuthentication no",
			"Port 22", "Port 2222", "HostCertificate /etc/ssh/ssh_host_ecdsa_key-cert.pub")
	}
	defer configureSSHD(l, 1)
	defer func() { sh(t, "mv plain_hosts known_hosts; rm -f config") }()
	port := 22
	try := func(key string) error {
		d := NewDialer(Options{Passphrase: "hush"})
		defer d.Close()
		_, err := d.Dial(t.Context(), Target{Host: l.Address(1), User: "ops", Key: key, Port: port})
		return err
	}
	works := func(what, key string) {
		t.Helper()
		if err := try(key); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}

	signHost("-n " + l.Address(1))
	works("a certificate beside its key, and a host known by its plain key", ssh+"member")
	port = 2222
	works("another port of a host known without one", ssh+"member")
	port = 22
	sh(t, `echo "@cert-authority 10.77.0.* $(cat member.pub)" >known_hosts`)
	wantError(t, try(ssh+"member"), UnknownHostKey)
	sh(t, `echo "`+l.Address(1)+` $(cat ../../1/root/etc/ssh/ssh_host_ecdsa_key.pub)" >>known_hosts; ssh-keygen -qH -f known_hosts`)
	works("a certificate from an unknown CA, and a hashed plain key", ssh+"member")
	sh(t, `echo "@revoked * $(cat ca.pub)" >>known_hosts`)
	wantError(t, try(ssh+"member"), ChangedHostKey)
	sh(t, `echo "@cert-authority 10.77.0.* $(cat ca.pub)" >known_hosts`)
	port = 2222
	works("another port of a host known by its CA", ssh+"member")
	port = 22
	works("an encrypted RSA key, and a host known by its CA", ssh+"locked")
	sh(t, `mv member-cert.pub badge; printf 'IdentityFile ~/.ssh/member\nCertificateFile ~/.ssh/badge\n' >config`)
	works("CertificateFile", "")
	sh(t, "rm config; ssh-keygen -q -s ca -I me -n ops -V 20200101Z:20200102Z member.pub")
	wantError(t, try(ssh+"member"), AuthFailed, "member-cert.pub (expired 2020-01-02")

	signHost("-n another")
	wantError(t, try(ssh+"locked"), ChangedHostKey, "principal")
	signHost("-V 20200101Z:20200102Z -n " + l.Address(1))
	wantError(t, try(ssh+"locked"), ChangedHostKey, "expired")
}

func checkAgents(t *testing.T, l *lab.Lab) {
	socket := l.Home() + "/agent"
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agent.Wait() })
	eventually(t, "the agent listens", func() bool { _, err := os.Stat(socket); return err == nil })
	t.Setenv("SSH_AUTH_SOCK", socket)
	configureSSHD(l, 1, "MaxAuthTries 2", "TrustedUserCAKeys /etc/ssh/ca.pub")
	defer configureSSHD(l, 1)
	target := Target{Host: l.Address(1), User: "ops"}

	dial(t, labDialer(t, Options{}), target) // the agent is empty
	sh(t, `for i in 1 2 3 4 5 6 7 8; do ssh-keygen -q -N '' -t ed25519 -f other$i; ssh-add -q other$i; done; ssh-add -q id_ed25519`)
	dial(t, labDialer(t, Options{}), target)

	sh(t, "mv id_ed25519 away")
	defer func() { sh(t, "mv away id_ed25519; rm -f config") }()
	_, err := labDialer(t, Options{}).Dial(t.Context(), target)
	wantError(t, err, AuthFailed, "agent key SHA256:", "no more tries")
	sh(t, "echo 'IdentityFile ~/.ssh/id_ed25519.pub' >config")
	dial(t, labDialer(t, Options{}), target)

	sh(t, `rm config; ssh-add -qD; ssh-keygen -q -N '' -t ed25519 -f agent_ca; cp agent_ca.pub ../../1/root/etc/ssh/ca.pub
		ssh-keygen -q -s agent_ca -I me -n ops other1.pub; ssh-add -q other1`)
	dial(t, labDialer(t, Options{}), target) // the certificate is only in the agent
}
