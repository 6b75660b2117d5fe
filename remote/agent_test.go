//go:build linux

package remote

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// configuredDialer follows the given lines as if `ssh -G` had printed them, for any host on loopback.
func (l *laptop) configuredDialer(t *testing.T, lines string) *Dialer {
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("PATH", l.dir+":"+os.Getenv("PATH"))
	write(t, l.path("ssh"), fmt.Sprintf("#!/bin/sh\necho 'userknownhostsfile %s\n%s'", l.path("known_hosts"), lines), 0o700)
	d := NewDialer(Options{})
	t.Cleanup(d.Close)
	return d
}

// confirming is an agent that asks its operator before each signature.
type confirming struct {
	agent.Agent
	approve func() error
}

func (c confirming) Sign(key ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	if err := c.approve(); err != nil {
		return nil, err
	}
	return c.Agent.Sign(key, data)
}

// agentDialer has the laptop's key only in such an agent.
func (l *laptop) agentDialer(t *testing.T, approve func() error) *Dialer {
	keys := agent.NewKeyring()
	_ = keys.Add(agent.AddedKey{PrivateKey: l.key})
	listener := must(net.Listen("unix", l.path("agent")))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(confirming{keys, approve}, conn)
		}
	}()
	return l.configuredDialer(t, "identityagent "+l.path("agent"))
}

func TestASlowApprovalIsWaitedFor(t *testing.T) {
	l := newLaptop(t)
	first, second := l.serve(t), l.serve(t)
	asked := make(chan struct{})
	ponder := sync.OnceFunc(func() {
		close(asked)
		time.Sleep(loginTimeout + time.Second)
	})
	d := l.agentDialer(t, func() error { ponder(); return nil })

	var wg sync.WaitGroup
	wg.Go(func() { dialTogether(t, d, "root", first) })
	// This login begins while the agent answers nothing.
	<-asked
	dialTogether(t, d, "root", second)
	wg.Wait()
	if first.connections() != 1 || second.connections() != 1 {
		t.Errorf("it took %d and %d connections", first.connections(), second.connections())
	}
}

func TestADeniedApprovalIsNotBlamedOnTheHost(t *testing.T) {
	l := newLaptop(t)
	s := l.serve(t)
	_, err := l.agentDialer(t, func() error { return errors.New("denied") }).Dial(t.Context(), s.as("root"))
	wantError(t, err, AuthFailed, "no key to offer", "the agent did not sign")
}
