package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

const (
	keepaliveRequest = "keepalive@openssh.com"
	keepaliveEvery   = time.Second
	silenceLimit     = 10 * time.Second
)

// wire notes that bytes arrive. Any bytes prove the link: on a slow one,
// a keepalive can wait long behind an upload.
type wire struct {
	net.Conn
	heard, broken atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	if err != nil {
		w.broken.Store(true)
	}
	return n, err
}

// link is a logged-in connection to one hop, watched for silence.
type link struct {
	config  *config
	client  *ssh.Client
	alive   context.Context // its cause says why the link ended
	end     context.CancelCauseFunc
	via     *link // the jump host, if any
	wire    *wire
	silence atomic.Int64 // for how long nothing has come

	again     func(context.Context) (*link, error) // logs in to the same hop once more
	spareTurn *semaphore.Weighted
	spares    []*link // guarded by spareTurn
}

func (d *Dialer) newLink(c *config, via *link, client *ssh.Client, w *wire) *link {
	l := &link{config: c, client: client, via: via, wire: w, spareTurn: semaphore.NewWeighted(1),
		again: func(ctx context.Context) (*link, error) { return d.login(ctx, c, via, func() {}) }}
	l.alive, l.end = context.WithCancelCause(context.Background())
	go func() { l.lose(client.Wait()) }()
	go l.watch()
	d.links.Store(l, nil)
	context.AfterFunc(l.alive, func() { d.links.Delete(l) })
	if d.closed.Err() != nil {
		l.close()
	}
	if via != nil {
		stop := context.AfterFunc(via.alive, func() { l.shut(context.Cause(via.alive)) })
		context.AfterFunc(l.alive, func() { stop() })
	}
	return l
}

// watch counts ticks, not time, so that a laptop that slept gives the host a chance to answer.
func (l *link) watch() {
	ticker := time.NewTicker(keepaliveEvery)
	defer ticker.Stop()
	for silence := time.Duration(0); silence < silenceLimit; {
		select {
		case <-l.alive.Done():
			return
		case <-ticker.C:
		}
		silence += keepaliveEvery
		if l.wire.heard.Swap(false) {
			silence = 0
		}
		l.silence.Store(int64(silence))
		if silence == keepaliveEvery {
			go func() { _ = l.keepalive() }()
		}
	}
	l.lose(fmt.Errorf("nothing came from the host for %v", silenceLimit))
}

func (l *link) keepalive() error {
	if _, _, err := l.client.SendRequest(keepaliveRequest, true, nil); err != nil {
		l.lose(err)
	}
	return context.Cause(l.alive)
}

// lose ends the link, and blames the first hop on the way that has failed too.
func (l *link) lose(cause error) {
	hop := l
	for hop.via != nil && (hop.via.wire.broken.Load() || time.Duration(hop.via.silence.Load()) > silenceLimit/2) {
		hop = hop.via
	}
	l.shut(&Error{LinkLost, hop.config.name, fmt.Errorf("the SSH connection was lost: %w", cause),
		"Check the host and the network, then try again."})
}

func (l *link) shut(cause error) {
	l.end(cause)
	_ = l.client.Close()
}

func (l *link) close() { l.lose(net.ErrClosed) }

// bind returns a context that also ends with the link. Behind a jump host, closing alone wakes no reader.
func (l *link) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.alive, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// explain names the real reason for err: a dead link and a finished context both show up as a closed channel.
func (l *link) explain(ctx context.Context, err error) error {
	if _, exited := err.(*ExitError); exited || err == nil {
		return err
	}
	_ = awaitDone(ctx, l.keepalive)
	var named *Error
	switch {
	case l.alive.Err() != nil:
		return context.Cause(l.alive)
	case errors.As(err, &named):
		return err
	case ctx.Err() != nil:
		return interrupted(ctx, l.config.name)
	default:
		return fmt.Errorf("%s: %w", l.config.name, err)
	}
}
