package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"etcdwiz/internal/lists"
)

// QuestionKind says what a Question is after.
type QuestionKind string

const (
	HostKey      QuestionKind = "host-key" // "yes" accepts and records the key
	Passphrase   QuestionKind = "passphrase"
	Password     QuestionKind = "password"
	SudoPassword QuestionKind = "sudo-password"
	Challenge    QuestionKind = "challenge" // the server's own prompt, such as for a one-time code
)

// Question is something that only the operator knows.
type Question struct {
	Kind       QuestionKind
	Host, Text string
	Secret     bool // the answer must not be shown
}

// Asker puts a question to the operator. It is called for one question at a time, and must return when ctx ends.
type Asker func(ctx context.Context, q Question) (string, error)

// ErrAskLater is an Asker's answer if more hosts are about to be dialled. The question comes again once their keys are settled.
var ErrAskLater = errors.New("the question is put off")

// errNoAnswer means that there is nobody to ask, or that enough answers were wrong.
var errNoAnswer = errors.New("no answer")

// prompter lines up the questions of all hosts. Those about host keys come before any secret,
// so that an operator does not type a password in answer to one, nor a yes as a password.
type prompter struct {
	turn  *semaphore.Weighted
	mu    sync.Mutex
	asker Asker
	// unsettled has a channel for each connection whose host key is yet to be judged. It is closed once that is.
	unsettled []chan struct{}
}

// gatherTime lets the connections that begin together make themselves known.
const gatherTime = 100 * time.Millisecond

// expectHostKey holds questions for secrets back until settle is called, which may be done more than once.
func (p *prompter) expectHostKey() (settle func()) {
	settled := make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unsettled = append(p.unsettled, settled)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unsettled = slices.DeleteFunc(p.unsettled, func(other chan struct{}) bool { return other == settled })
		close(settled)
	})
}

// awaitHostKeys does not wait for connections that begin later, so a host that is tried again and again holds nothing up for good.
func (p *prompter) awaitHostKeys(ctx context.Context) {
	select {
	case <-time.After(gatherTime):
	case <-ctx.Done():
	}
	p.mu.Lock()
	unsettled := slices.Clone(p.unsettled)
	p.mu.Unlock()
	for _, settled := range unsettled {
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
}

func (p *prompter) set(ask Asker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asker = ask
}

func (p *prompter) current() Asker {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asker
}

func (p *prompter) ask(ctx context.Context, q Question) (string, error) {
	for {
		if q.Kind != HostKey && p.current() != nil {
			p.awaitHostKeys(ctx)
		}
		answer, err := p.askInTurn(ctx, q)
		if !errors.Is(err, ErrAskLater) {
			return answer, err
		}
	}
}

func (p *prompter) askInTurn(ctx context.Context, q Question) (string, error) {
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer p.turn.Release(1)
	ask := p.current()
	if ask == nil {
		return "", errNoAnswer
	}
	return ask(ctx, q)
}

// vault holds the secrets of one kind. It shares an answer only once that has been accepted,
// so that a typing mistake does not count against the account on every host.
type vault struct {
	prompter *prompter
	kind     QuestionKind
	turn     *semaphore.Weighted // held from asking until the answer has been judged

	mu       sync.Mutex
	latest   string
	accepted map[string]string   // by the account or key file that took it
	refused  map[string][]string // by the one that did not
}

func newVault(p *prompter, kind QuestionKind, preset string) *vault {
	return &vault{prompter: p, kind: kind, turn: semaphore.NewWeighted(1), latest: preset, accepted: map[string]string{}, refused: map[string][]string{}}
}

const maxPrompts = 3

// guesser offers one account or key file one secret after another. It must be finished.
type guesser struct {
	vault      *vault
	owner      string
	host, text string
	tried      []string
	prompts    int
	hasTurn    bool
}

func (v *vault) guesser(owner, host, text string) *guesser {
	return &guesser{vault: v, owner: owner, host: host, text: text}
}

// next returns a secret to try. Calling it again means that the last one was wrong.
func (g *guesser) next(ctx context.Context) (string, error) {
	g.noteRefused()
	if secret, ok := g.remembered(); ok {
		return secret, nil
	}
	if !g.hasTurn {
		if err := g.vault.turn.Acquire(ctx, 1); err != nil {
			return "", err
		}
		// Another host may have got the answer while this one waited.
		if secret, ok := g.remembered(); ok {
			g.vault.turn.Release(1)
			return secret, nil
		}
		g.hasTurn = true
	}
	if g.prompts == maxPrompts {
		return "", errNoAnswer
	}
	text := g.text
	if g.prompts > 0 {
		text = "That was not accepted. " + text
	}
	g.prompts++
	secret, err := g.vault.prompter.ask(ctx, Question{Kind: g.vault.kind, Host: g.host, Text: text, Secret: true})
	if err == nil {
		g.tried = append(g.tried, secret)
	}
	return secret, err
}

func (g *guesser) noteRefused() {
	g.vault.mu.Lock()
	defer g.vault.mu.Unlock()
	g.vault.refused[g.owner] = lists.AppendNew(g.vault.refused[g.owner], lists.Last(g.tried, 1)...)
}

// remembered leaves out what the owner has refused before, if there is an operator to ask instead.
func (g *guesser) remembered() (string, bool) {
	canAsk := g.vault.prompter.current() != nil
	g.vault.mu.Lock()
	defer g.vault.mu.Unlock()
	for _, secret := range []string{g.vault.accepted[g.owner], g.vault.latest} {
		refused := canAsk && slices.Contains(g.vault.refused[g.owner], secret)
		if secret != "" && !refused && !slices.Contains(g.tried, secret) {
			g.tried = append(g.tried, secret)
			return secret, true
		}
	}
	return "", false
}

// finish says whether the last secret was right, and lets other hosts ask.
func (g *guesser) finish(accepted bool) {
	if accepted && len(g.tried) > 0 {
		g.vault.mu.Lock()
		g.vault.latest = g.tried[len(g.tried)-1]
		g.vault.accepted[g.owner] = g.vault.latest
		g.vault.refused[g.owner] = slices.DeleteFunc(g.vault.refused[g.owner], func(s string) bool { return s == g.vault.latest })
		g.vault.mu.Unlock()
	}
	if g.hasTurn {
		g.hasTurn = false
		g.vault.turn.Release(1)
	}
}
