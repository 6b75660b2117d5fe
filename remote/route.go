package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
)

const maxJumps = 8

// route lists the hops to t, ending with t. As in ssh, only the first hop of a list is reached by its own settings.
func (d *Dialer) route(ctx context.Context, t Target, depth int) ([]*config, error) {
	if depth > maxJumps {
		return nil, &Error{Unreachable, t.Host, errors.New("its jump hosts lead in a circle"), "Check ProxyJump in ~/.ssh/config."}
	}
	c, err := resolve(ctx, t, d.dir)
	if err != nil {
		return nil, err
	}
	jumps, err := parseJumps(c.jump)
	if err != nil {
		return nil, &Error{Unreachable, c.name, err, "Write each jump host as [user@]host[:port]."}
	}
	if len(jumps) == 0 {
		return []*config{c}, nil
	}
	hops, err := d.route(ctx, jumps[0], depth+1)
	if err != nil {
		return nil, err
	}
	for _, jump := range jumps[1:] {
		hop, err := resolve(ctx, jump, d.dir)
		if err != nil {
			return nil, err
		}
		hops = append(hops, hop)
	}
	return append(hops, c), nil
}

// connect logs in to t through its jump hosts.
func (d *Dialer) connect(ctx context.Context, t Target) (*link, error) {
	settle := d.prompter.expectHostKey()
	defer func() { settle() }()
	hops, err := d.route(ctx, t, 0)
	if err != nil {
		return nil, err
	}
	last := hops[len(hops)-1]
	// A login is of no use while its sudo is held.
	if err := d.refusals.admit(ctx, last.sudoRefusalKey()); err != nil {
		return nil, err
	}
	var via *link
	for _, c := range hops[:len(hops)-1] {
		// The next key shows only after the jump host has had its password.
		settle()
		if via, err = d.bastion(ctx, c, via); err != nil {
			return nil, err
		}
		settle = d.prompter.expectHostKey()
	}
	return d.login(ctx, last, via, settle)
}

type bastionKey struct {
	name, user string
	via        *link
}

// bastionLogin is one login to a jump host. Its result may be read once done is closed.
type bastionLogin struct {
	done chan struct{}
	link *link
	err  error
}

// bastion returns the one connection to a jump host, which lasts as long as the Dialer. Those who wait for
// a login share its failure too, so that a silent jump host costs one timeout however many hosts are behind it.
func (d *Dialer) bastion(ctx context.Context, c *config, via *link) (*link, error) {
	key := bastionKey{c.name + " " + c.address(), c.user, via}
	for {
		stored, found := d.bastions.LoadOrStore(key, &bastionLogin{done: make(chan struct{})})
		b := stored.(*bastionLogin)
		if !found {
			b.link, b.err = d.login(ctx, c, via, func() {})
			if b.err != nil {
				d.bastions.Delete(key)
			}
			if b.err != nil && ctx.Err() != nil {
				b.err = errAbandoned
			}
			close(b.done)
		}
		select {
		case <-b.done:
		case <-ctx.Done():
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(b.err, errAbandoned):
		case b.err != nil:
			return nil, b.err
		case b.link.alive.Err() == nil:
			return b.link, nil
		case !found:
			return nil, context.Cause(b.link.alive)
		default:
			d.bastions.CompareAndDelete(key, b)
		}
	}
}

var errAbandoned = errors.New("whoever began the login stopped waiting for it")

// reach opens the stream that carries SSH to a hop.
func reach(ctx context.Context, c *config, via *link) (net.Conn, error) {
	switch {
	case via != nil:
		conn, err := via.dial(ctx, c.address())
		if e, ok := errors.AsType[*Error](err); ok && e.Kind == Refused {
			return nil, &Error{Unreachable, c.name, fmt.Errorf("cannot connect over SSH from %s: %w", e.Hop, e.Cause), checkSSHD}
		}
		return conn, err
	case c.proxyCommand != "":
		return startProxy(c)
	default:
		conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", c.address())
		if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
			return nil, silent(c, connectTimeout)
		}
		return conn, err
	}
}
