package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// loginTimeout covers the TCP connection, the key exchange and authentication.
const loginTimeout = 12 * time.Second

// login connects to one hop, directly if via is nil.
func (d *Dialer) login(ctx context.Context, c *config, via *link) (*link, error) {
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
		case limit.expired.Load():
			return nil, &Error{Unreachable, c.name, fmt.Errorf("SSH at %s did not answer within %v", c.address(), loginTimeout),
				"Check that the host is up, and that no firewall drops that port."}
		case errors.As(err, &named):
			return nil, named
		case time.Duration(limit.paused.Load()) > loginTimeout:
			// sshd hangs up on a login that waits too long for the operator.
		default:
			return nil, &Error{Unreachable, c.name, fmt.Errorf("cannot connect over SSH: %w", err),
				"Check the address and the port, and that sshd is running there."}
		}
	}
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
	var conn net.Conn
	if via != nil {
		conn, err = via.client.DialContext(ctx, "tcp", c.address())
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", c.address())
	}
	if err != nil {
		return nil, err
	}

	w := &wire{Conn: conn}
	auth := &authenticator{ctx: ctx, dialer: d, config: c, deadline: limit, wire: w, keys: keys, notes: skipped,
		password: d.passwords.guesser(c.account(), c.name, "Password for "+c.account())}
	// The library's first choice of cipher is AES-GCM, which is also the fastest.
	settings := &ssh.ClientConfig{
		User:              c.user,
		AuthCallback:      auth.next,
		HostKeyAlgorithms: known.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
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
			return nil, err
		}
		return newLink(c, ssh.NewClient(client, channels, requests), w), nil
	}, (*link).close)
}
