// Package remote is one host over SSH: connect, run scripts as root, upload files and open tunnels.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

// Target names a host. Zero fields come from `ssh -G`, then from OpenSSH's defaults.
type Target struct {
	Host, User string
	Port       int
	Key        string // a private key file, offered before any other
	Jump       string // [user@]host[:port], or several with commas
}

// Options say where a Dialer gets keys and secrets.
type Options struct {
	Ask                                Asker // nil never prompts
	Password, SudoPassword, Passphrase string
	// Dir, if set, stands for ~/.ssh (known_hosts, id_*), and neither `ssh -G` nor the agent is used.
	Dir string
}

// Dialer connects to hosts, and shares the operator's answers among them. It is safe for concurrent use.
type Dialer struct {
	dir           string
	prompter      *prompter
	keys          *keyring
	passwords     *vault
	sudoPasswords *vault
	hostKeyTurn   turn

	closed context.Context // ends with Close
	close  context.CancelFunc
	hosts  sync.Map // the open *Host values, as keys
}

// NewDialer returns a Dialer that has contacted nothing yet.
func NewDialer(o Options) *Dialer {
	p := &prompter{turn: newTurn(), asker: o.Ask}
	d := &Dialer{
		dir:           o.Dir,
		prompter:      p,
		keys:          newKeyring(newVault(p, Passphrase, o.Passphrase), o.Dir == ""),
		passwords:     newVault(p, Password, o.Password),
		sudoPasswords: newVault(p, SudoPassword, o.SudoPassword),
		hostKeyTurn:   newTurn(),
	}
	d.closed, d.close = context.WithCancel(context.Background())
	return d
}

// SetAsker changes who answers later questions.
func (d *Dialer) SetAsker(ask Asker) { d.prompter.set(ask) }

// Dial connects, logs in and proves that it can act as root. The Host outlives ctx.
func (d *Dialer) Dial(ctx context.Context, t Target) (*Host, error) {
	if d.closed.Err() != nil {
		return nil, net.ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.closed, cancel)()

	l, err := d.connect(ctx, t, nil, 0)
	if err != nil {
		if ctx.Err() != nil {
			return nil, interrupted(ctx, t.Host)
		}
		return nil, err
	}
	h := newHost(l, d.sudoPasswords)
	d.hosts.Store(h, nil)
	context.AfterFunc(l.alive, func() { d.hosts.Delete(h) })
	err = h.becomeRoot(ctx)
	if err == nil && d.closed.Err() != nil {
		err = net.ErrClosed
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return h, nil
}

// Close ends every connection that the Dialer made or is making.
func (d *Dialer) Close() {
	d.close()
	for h := range d.hosts.Range {
		h.(*Host).close()
	}
	d.keys.close()
}

const maxJumps = 8

// connect logs in to t through via or, if via is nil, through t's own jump hosts. It takes over via.
func (d *Dialer) connect(ctx context.Context, t Target, via *link, depth int) (l *link, err error) {
	defer func() {
		if via == nil {
			return
		}
		if err != nil {
			via.close()
			return
		}
		context.AfterFunc(l.alive, via.close)
	}()
	if depth > maxJumps {
		return nil, &Error{Unreachable, t.Host, errors.New("its jump hosts lead in a circle"), "Check ProxyJump in ~/.ssh/config."}
	}
	c, err := resolve(ctx, t, d.dir)
	if err != nil {
		return nil, err
	}
	if via == nil {
		if c.proxyCommand != "" {
			return nil, &Error{Unreachable, c.name, fmt.Errorf("it is reached by ProxyCommand %q, which is not supported", c.proxyCommand),
				"Name a jump host instead."}
		}
		jumps, err := parseJumps(c.jump)
		if err != nil {
			return nil, &Error{Unreachable, c.name, err, "Write each jump host as [user@]host[:port]."}
		}
		for _, jump := range jumps {
			if via, err = d.connect(ctx, jump, via, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return d.login(ctx, c, via)
}
