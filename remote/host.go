package remote

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/semaphore"
)

// maxShells leaves room for SFTP and a few streams within sshd's default of ten sessions.
const maxShells = 6

// Host is an SSH login on which root is proven. It is safe for concurrent use.
// It does not reconnect: once Err is not nil, dial again.
type Host struct {
	*link
	sudoPasswords *vault
	refusals      *refusals
	requiretty    atomic.Bool  // sudo has asked for a terminal
	roundTrip     atomic.Int64 // the shortest time that a shell has taken to begin a script
	sftpServer    string       // the program's path, if the host has one

	timedAsSlow func() bool // times the link once

	idle  chan *session // root shells that wait for a script
	slots chan struct{} // one token for each shell, idle or busy

	sftpTurn *semaphore.Weighted
	sftp     *sftp.Client // guarded by sftpTurn
}

func newHost(l *link, sudoPasswords *vault, refusals *refusals) *Host {
	h := &Host{link: l, sudoPasswords: sudoPasswords, refusals: refusals, sftpTurn: semaphore.NewWeighted(1),
		idle: make(chan *session, maxShells), slots: make(chan struct{}, maxShells)}
	h.timedAsSlow = sync.OnceValue(h.timeLink)
	return h
}

// becomeRoot opens the first shell, which is both the proof of root and the place of the first Run.
func (h *Host) becomeRoot(ctx context.Context) error {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	s, err := h.takeShell(ctx)
	if err != nil {
		return h.explain(ctx, err)
	}
	h.sftpServer = s.sftpServer
	h.idle <- s
	return nil
}

// Hostname is the name or address that was dialled, after `ssh -G`.
func (h *Host) Hostname() string { return h.config.hostname }

// Err is nil until the link is dead or closed. Silence is noticed after 10 seconds.
func (h *Host) Err() error { return context.Cause(h.alive) }

// RoundTrip is the shortest time that the host has taken to answer a Run, or zero before the first.
func (h *Host) RoundTrip() time.Duration { return time.Duration(h.roundTrip.Load()) }

// Ping makes one round trip to the SSH server.
func (h *Host) Ping(ctx context.Context) error {
	ctx, cancel := h.bind(ctx)
	defer cancel()
	return h.explain(ctx, awaitDone(ctx, h.keepalive))
}

// Close ends the connection and everything on it.
func (h *Host) Close() error {
	h.close()
	return nil
}

// Dial opens a TCP connection from the host, which also resolves the name.
// The connection takes no deadlines: close it to interrupt it.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	return h.dial(ctx, address)
}
