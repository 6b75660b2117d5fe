package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// loginTimeout covers the TCP connection, the key exchange and authentication.
	loginTimeout = 12 * time.Second
	// connectTimeout outlasts two lost packets, and lets a dead host be named well before that.
	connectTimeout = 6 * time.Second
	// busyPatience is how long a server that hangs up at once is tried again. sshd does so beyond MaxStartups.
	busyPatience = 8 * time.Second

	checkSSHD = "Check the address and the port, and that sshd is running there."
)

var errTurnedAway = errors.New("the connection was closed before SSH began")

// login connects to one hop, directly if via is nil.
func (d *Dialer) login(ctx context.Context, c *config, via *link) (*link, error) {
	start, pause := time.Now(), 50*time.Millisecond
	for {
		attempt, cancel := context.WithCancel(ctx)
		limit := newDeadline(loginTimeout, cancel)
		l, err := d.handshake(attempt, c, via, limit)
		limit.stop()
		cancel()

		var named *Error
		switch {
		case err == nil:
			return l, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case via != nil && via.alive.Err() != nil:
			return nil, context.Cause(via.alive)
		case limit.expired.Load():
			return nil, silent(c, loginTimeout)
		case errors.As(err, &named):
			return nil, named
		case errors.Is(err, errTurnedAway) && time.Since(start) > busyPatience:
			fix := "Check that sshd is on that port, and its MaxStartups and any ban on this address."
			if via == nil && c.proxyCommand != "" {
				fix = checkProxy
			}
			return nil, &Error{Unreachable, c.name, err, fix}
		case errors.Is(err, errTurnedAway):
			select {
			case <-time.After(pause/2 + rand.N(pause)):
			case <-ctx.Done():
			}
			pause = min(2*pause, time.Second/2)
		case time.Duration(limit.paused.Load()) > loginTimeout:
			// sshd hangs up on a login that waits too long for the operator.
		default:
			return nil, &Error{Unreachable, c.name, fmt.Errorf("cannot connect over SSH: %w", err), checkSSHD}
		}
	}
}

func silent(c *config, waited time.Duration) *Error {
	return &Error{Unreachable, c.name, fmt.Errorf("SSH at %s did not answer within %v", c.address(), waited),
		"Check that the host is up, and that no firewall drops that port."}
}

func (d *Dialer) handshake(ctx context.Context, c *config, via *link, limit *deadline) (*link, error) {
	known, err := loadKnownHost(c)
	if err != nil {
		return nil, err
	}
	keys, skipped, err := d.keys.identities(c)
	if err != nil {
		return nil, err
	}
	conn, err := reach(ctx, c, via)
	if err != nil {
		return nil, err
	}

	w := &wire{Conn: conn}
	var begun atomic.Bool
	auth := &authenticator{ctx: ctx, dialer: d, config: c, deadline: limit, wire: w, keys: keys, notes: skipped,
		password: d.passwords.guesser(c.account(), c.name, "Password for "+c.account())}
	// The library's first choice of cipher is AES-GCM, which is also the fastest.
	settings := &ssh.ClientConfig{
		User:              c.user,
		AuthCallback:      auth.next,
		HostKeyAlgorithms: known.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			begun.Store(true)
			key = known.proof(key)
			if ok, err := known.check(key); ok || err != nil {
				return err
			}
			defer limit.pause()()
			return d.trust(ctx, c, key)
		},
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return await(ctx, func() (*link, error) {
		client, channels, requests, err := ssh.NewClientConn(w, c.address(), settings)
		auth.finish(err == nil)
		if err != nil {
			// The library does not export the type of a server's parting message.
			if strings.Contains(strings.ToLower(err.Error()), "too many authentication failures") {
				auth.notes = append(auth.notes, "it allows no more tries")
				return nil, auth.failure()
			}
			if !begun.Load() && hungUp(err) {
				if p, ok := conn.(*proxy); ok {
					return nil, cmp.Or(p.failure(c), errTurnedAway)
				}
				return nil, errTurnedAway
			}
			return nil, err
		}
		return d.newLink(c, via, ssh.NewClient(client, channels, requests), w), nil
	}, (*link).close)
}

// hungUp tells the end of a socket or a pipe from a disagreement about the protocol.
func hungUp(err error) bool {
	_, broken := errors.AsType[syscall.Errno](err)
	return broken || errors.Is(err, io.EOF)
}
