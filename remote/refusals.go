package remote

import (
	"context"
	"sync"
	"time"
)

// How many failures in a row put a login on hold. pam_faillock usually locks an account at the
// third wrong password, and fail2ban bans an address at the fifth failure.
const (
	// refusedLimit is for a plain no, from the host or from the operator.
	refusedLimit = 1
	// secretLimit is for a login that broke off after a password or a code was sent, which may have been wrong.
	secretLimit = 2
	// keyLimit is for one that broke off after a key was offered, as on a host that is still booting.
	keyLimit = 3
)

// refusalPause is the least time from a refusal to the next try. It is the penalty that OpenSSH gives
// for a failed login, so however fast the operator asks, the penalties never add up to a ban.
const refusalPause = 5 * time.Second

// refusalKey names something that can refuse the operator: an account's login, or its sudo.
type refusalKey struct {
	address, jump, user, keyFile string
	sudo                         bool
}

func (c *config) loginRefusalKey() refusalKey {
	return refusalKey{address: c.address(), jump: c.jump + c.proxyCommand, user: c.user, keyFile: c.key}
}

func (c *config) sudoRefusalKey() refusalKey {
	key := c.loginRefusalKey()
	key.sudo = true
	return key
}

// refusals remembers the failures that a host may count against the operator.
type refusals struct {
	// isOn is Options.HoldRefused. Without it, nothing is remembered.
	isOn   bool
	mu     sync.Mutex
	latest map[refusalKey]refusal
}

type refusal struct {
	// inARow counts from the last success, or from when the operator last asked.
	inARow int
	// held is the answer to every try until the operator asks. It is nil while tries are allowed.
	held      *Error
	notBefore time.Time
	// turnedAway means that the server has hung up at once for longer than a busy one does.
	turnedAway bool
}

// admit returns nil once the login or the sudo may be tried.
func (r *refusals) admit(ctx context.Context, key refusalKey) error {
	r.mu.Lock()
	last := r.latest[key]
	r.mu.Unlock()
	if last.held != nil {
		return last.held
	}
	if time.Now().After(last.notBefore) {
		return nil
	}
	select {
	case <-time.After(time.Until(last.notBefore)):
		return r.admit(ctx, key)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// failed counts a failure, and returns the error to report for it.
func (r *refusals) failed(key refusalKey, err *Error, limit int) *Error {
	if !r.isOn {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.latest[key]
	last.inARow++
	if last.inARow >= limit {
		err = &Error{err.Kind, err.Hop, heldCause{err.Cause}, err.Fix}
		last.held, last.notBefore = err, time.Now().Add(refusalPause)
	}
	r.latest[key] = last
	return err
}

// patience is how long to go on trying a server that hangs up at once. One that has used that up gets
// single tries from then on, since it is more likely to be shutting this address out than to be busy.
func (r *refusals) patience(key refusalKey) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest[key].turnedAway {
		return 0
	}
	return busyPatience
}

func (r *refusals) losePatience(key refusalKey) {
	if !r.isOn {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.latest[key]
	last.turnedAway = true
	r.latest[key] = last
}

func (r *refusals) passed(key refusalKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.latest, key)
}

func (r *refusals) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, last := range r.latest {
		r.latest[key] = refusal{notBefore: last.notBefore}
	}
}

// heldCause reads as the cause itself, and also matches ErrHeld.
type heldCause struct{ error }

func (c heldCause) Unwrap() []error { return []error{c.error, ErrHeld} }
