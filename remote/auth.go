package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"etcdwiz/internal/lists"
)

const maxChallenges = 3

// authenticator picks each next way to log in: keys one by one, then a password, then the server's own prompts.
type authenticator struct {
	ctx      context.Context
	dialer   *Dialer
	config   *config
	deadline *deadline
	wire     *wire
	sent     *sent

	keys       []identity // not offered yet
	password   *guesser
	challenges int
	allowed    []string // the methods that the server last named
	lastKey    string   // the key of the attempt in progress
	partial    int      // how many factors the server has accepted
	offered    []string
	notes      []string // why keys were left out
	aborted    error    // the operator dismissed a question, or left one unanswered
	notYet     string   // what a host that is booting or shutting down has said
}

// next is called before each attempt, so reaching it again means that the last attempt was not enough.
func (a *authenticator) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	a.allowed = state.AllowedMethods
	if a.aborted != nil {
		return nil, a.failure()
	}
	if a.notYet != "" && len(state.TriedMethods) > 1 {
		return nil, &Error{Unreachable, a.config.name, fmt.Errorf("it takes no logins just now: %s", a.notYet), "Try again once it is up."}
	}
	if a.wire.broken.Load() {
		return nil, io.EOF
	}
	if len(state.PartialSuccessMethods) > a.partial {
		a.partial = len(state.PartialSuccessMethods)
		a.finish(true)
		a.password.tried = nil
	}
	a.lastKey = ""
	for slices.Contains(a.allowed, "publickey") && len(a.keys) > 0 && a.aborted == nil {
		id := a.keys[0]
		a.keys = a.keys[1:]
		signer := a.signer(id)
		if id.cert != nil {
			signer, _ = ssh.NewCertSigner(id.cert, signer) // certify has matched the two
		}
		if signer != nil {
			a.lastKey = id.name
			a.sent.key.Store(true)
			a.offered = lists.AppendNew(a.offered, cmp.Or(id.certName, id.name))
			return ssh.PublicKeys(signer), nil
		}
	}
	if slices.Contains(a.allowed, "password") && a.aborted == nil {
		if password, err := a.nextPassword(); err == nil {
			return ssh.Password(password), nil
		}
	} else if slices.Contains(a.allowed, "keyboard-interactive") && a.aborted == nil && a.challenges < maxChallenges {
		a.challenges++
		return ssh.KeyboardInteractive(a.answer), nil
	}
	return nil, a.failure()
}

// betweenBoots is how systemd words its reasons for keeping all but root out.
var betweenBoots = regexp.MustCompile(`System is (booting up|going down)`)

// banner takes in what the server says during the login.
func (a *authenticator) banner(text string) error {
	a.notYet = cmp.Or(a.notYet, betweenBoots.FindString(text))
	return nil
}

// signer returns nil if the key is of no use.
func (a *authenticator) signer(id identity) ssh.Signer {
	switch {
	case id.inAgent:
		return lateSigner{id.public, func(sign signing) (*ssh.Signature, error) { return a.signInAgent(id, sign) }}
	case id.signer != nil:
		return id.signer
	case id.public != nil:
		return lateSigner{id.public, func(sign signing) (*ssh.Signature, error) {
			signer, err := a.unlock(id)
			if err != nil {
				return nil, err
			}
			return sign(signer)
		}}
	}
	signer, _ := a.unlock(id) // which has noted the reason
	return signer
}

func (a *authenticator) unlock(id identity) (ssh.Signer, error) {
	defer a.deadline.pause()()
	signer, err := a.dialer.keys.unlock(a.ctx, id, a.config.name)
	if err != nil {
		a.withdraw(id, err)
		if errors.Is(err, context.Canceled) {
			a.aborted = err
		}
	}
	return signer, err
}

// signInAgent stops the login's clock, since the agent may wait for a touch or a click.
func (a *authenticator) signInAgent(id identity, sign signing) (*ssh.Signature, error) {
	defer a.deadline.pause()()
	ctx, cancel := context.WithTimeout(a.ctx, approvalTimeout)
	defer cancel()
	signature, err := await(ctx, func() (*ssh.Signature, error) { return sign(id.signer) }, nil)
	switch {
	case err != nil && ctx.Err() != nil:
		a.aborted = fmt.Errorf("%s was not approved in the agent within %v", id.name, approvalTimeout)
	case err != nil:
		a.withdraw(id, errors.New("the agent did not sign with it"))
	}
	return signature, err
}

// withdraw notes that a key failed here, so that the host is not blamed.
func (a *authenticator) withdraw(id identity, why error) {
	a.offered = slices.DeleteFunc(a.offered, func(name string) bool { return name == cmp.Or(id.certName, id.name) })
	a.notes = append(a.notes, fmt.Sprintf("%s cannot be used (%v)", id.name, why))
}

func (a *authenticator) nextPassword() (string, error) {
	defer a.deadline.pause()()
	password, err := a.password.next(a.ctx)
	if err == nil {
		a.offered = lists.AppendNew(a.offered, "a password")
		a.sent.secret.Store(true)
	}
	return password, a.check(err)
}

// answer replies to keyboard-interactive prompts. Only passwords are remembered: other codes work once.
func (a *authenticator) answer(_, instruction string, prompts []string, echo []bool) ([]string, error) {
	answers := make([]string, len(prompts))
	for i, prompt := range prompts {
		var err error
		lower := strings.ToLower(strings.TrimSpace(prompt))
		if !echo[i] && (strings.HasPrefix(lower, "password") || strings.HasSuffix(lower, "'s password:")) {
			answers[i], err = a.nextPassword()
		} else {
			resume := a.deadline.pause()
			answers[i], err = a.dialer.prompter.ask(a.ctx, Question{Kind: Challenge, Host: a.config.name,
				Text: strings.TrimSpace(instruction + " " + prompt), Secret: !echo[i]})
			resume()
		}
		if a.check(err) != nil {
			a.challenges = maxChallenges
			return nil, err
		}
		a.sent.secret.Store(true)
	}
	return answers, nil
}

func (a *authenticator) check(err error) error {
	if err != nil && !errors.Is(err, errNoAnswer) {
		a.aborted = err
	}
	return err
}

// finish shares what worked with the other hosts.
func (a *authenticator) finish(accepted bool) {
	a.password.finish(accepted && a.lastKey == "")
	if accepted && a.lastKey != "" {
		a.dialer.keys.remember(a.lastKey)
	}
}

func (a *authenticator) failure() error {
	c := a.config
	if a.aborted != nil {
		return &Error{AuthFailed, c.name, fmt.Errorf("the login as %s was given up: %w", c.user, a.aborted), ""}
	}
	seen := "there was no key to offer"
	if len(a.offered) > 0 {
		seen = "it did not accept " + strings.Join(a.offered, ", ")
	}
	fix := "Check the user name, and name a key that the host accepts or add one to the agent."
	if slices.Contains(a.allowed, "password") || slices.Contains(a.allowed, "keyboard-interactive") {
		fix += " Without a terminal, a password comes from ETCDWIZ_SSH_PASSWORD."
	}
	return &Error{AuthFailed, c.name,
		fmt.Errorf("the login as %s failed: %s", c.user, strings.Join(append([]string{seen}, a.notes...), "; ")), fix}
}

// signing makes one signature with the signer that it is given.
type signing func(ssh.Signer) (*ssh.Signature, error)

// lateSigner is a key that may need the operator, who is not troubled until a server has said that it takes the key.
type lateSigner struct {
	public ssh.PublicKey
	use    func(signing) (*ssh.Signature, error)
}

func (s lateSigner) PublicKey() ssh.PublicKey { return s.public }

func (s lateSigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

// SignWithAlgorithm lets RSA keys sign with SHA-2, without which current servers refuse them.
func (s lateSigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	return s.use(func(signer ssh.Signer) (*ssh.Signature, error) {
		if signer, ok := signer.(ssh.AlgorithmSigner); ok {
			return signer.SignWithAlgorithm(rand, data, algorithm)
		}
		return signer.Sign(rand, data)
	})
}
