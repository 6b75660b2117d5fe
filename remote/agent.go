package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const (
	agentTimeout = 3 * time.Second
	// approvalTimeout is how long the operator has to approve a key in the agent. It ends within loginGrace.
	approvalTimeout = 90 * time.Second
)

// agents keeps one connection to each of the operator's agents.
type agents struct {
	mu    sync.Mutex
	conns map[string]*agentConn // by socket
}

type agentConn struct {
	io.Closer
	client agent.Agent
	listed []ssh.Signer // its latest answer; guarded by the mutex of agents
}

// keys returns nothing if the agent is absent or broken, since key files may still work. Its error
// is for an agent that is there and stays silent.
func (as *agents) keys(socket string) ([]ssh.Signer, error) {
	if socket == "" || socket == "SSH_AUTH_SOCK" {
		socket = cmp.Or(os.Getenv("SSH_AUTH_SOCK"), defaultAgent)
	}
	a := as.connect(socket)
	if a == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), agentTimeout)
	defer cancel()
	signers, err := await(ctx, a.client.Signers, nil)

	as.mu.Lock()
	defer as.mu.Unlock()
	switch {
	case err == nil:
		a.listed = signers
	case ctx.Err() == nil:
		_ = a.Close()
		delete(as.conns, socket)
		return nil, nil
	case a.listed == nil:
		return nil, fmt.Errorf("the agent did not list its keys within %v", agentTimeout)
	}
	// An agent answers nothing while another login waits for approval, so its earlier list has to do.
	return a.listed, nil
}

// connect returns nil if there is no such agent.
func (as *agents) connect(socket string) *agentConn {
	if socket == "" || socket == "none" {
		return nil
	}
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.conns[socket] == nil {
		conn, err := dialAgent(socket)
		if err != nil {
			return nil
		}
		as.conns[socket] = &agentConn{Closer: conn, client: agent.NewClient(conn)}
	}
	return as.conns[socket]
}

func (as *agents) close() {
	as.mu.Lock()
	defer as.mu.Unlock()
	for _, a := range as.conns {
		_ = a.Close()
	}
	clear(as.conns)
}
