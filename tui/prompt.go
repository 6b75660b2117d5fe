package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"etcdwiz/internal/facts"
	"etcdwiz/remote"
)

var errDeclined = errors.New("the question was not answered")

// prompt is a question from a connection, shown over whatever screen is open.
type prompt struct {
	app      *app
	question remote.Question
	input    input
	problem  string
	reply    chan reply
	scroll   scroller
}

type reply struct {
	answer string
	err    error
}

// ask is the engine's remote.Asker.
func (a *app) ask(ctx context.Context, q remote.Question) (string, error) {
	p := &prompt{app: a, question: q, input: newInput(""), reply: make(chan reply, 1)}
	p.input.secret = q.Secret
	a.post(func() { a.prompts = append(a.prompts, p) })
	select {
	case r := <-p.reply:
		return r.answer, r.err
	case <-ctx.Done():
		a.post(p.dismiss)
		return "", ctx.Err()
	case <-a.ctx.Done():
		return "", a.ctx.Err()
	}
}

func (p *prompt) dismiss() {
	p.app.prompts = slices.DeleteFunc(p.app.prompts, func(other *prompt) bool { return other == p })
}

func (p *prompt) end(r reply) {
	p.reply <- r
	p.dismiss()
}

func (p *prompt) decline() { p.end(reply{err: errDeclined}) }

// putOffSecret lets the keys of hosts that are dialled now be asked about before a password that is waiting.
func (a *app) putOffSecret() {
	if len(a.prompts) > 0 && a.prompts[0].question.Kind != remote.HostKey {
		a.prompts[0].end(reply{err: remote.ErrAskLater})
	}
}

func (a *app) declinePrompts() {
	for len(a.prompts) > 0 {
		a.prompts[0].decline()
	}
}

// submit never takes an empty answer, so that an Enter meant for another screen cannot answer.
func (p *prompt) submit() {
	answer := p.input.value()
	if p.question.Kind == remote.HostKey {
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "yes", "y":
			answer = "yes"
		case "no", "n":
			answer = "no"
		default:
			p.input, p.problem = newInput(""), "Type yes to trust this key, or no to refuse it."
			return
		}
	}
	if answer == "" {
		p.problem = "Type the answer, or press esc to give none."
		return
	}
	p.end(reply{answer: answer})
}

func (p *prompt) typed(key tea.KeyMsg) bool {
	if !p.input.edit(p.app, withoutLineEnd(key)) {
		return false
	}
	p.problem = ""
	if p.question.Kind == remote.HostKey {
		// Any other text may be a password that was meant for another question.
		typed := strings.ToLower(strings.TrimSpace(p.input.value()))
		p.input.secret = !strings.HasPrefix("yes", typed) && !strings.HasPrefix("no", typed)
	}
	return true
}

func (p *prompt) isTyping() bool { return true }

func (p *prompt) keys() []binding {
	return []binding{
		{keys: keyGoOn + " ctrl+j", label: "answer", run: p.submit},
		{keys: keyBack, label: "refuse", run: p.decline},
	}
}

func (p *prompt) view(width, height int) frame {
	title, placeholder, note := "Question", "", "The answer stays in memory and is written nowhere."
	switch p.question.Kind {
	case remote.HostKey:
		title, placeholder, note = "Unknown host key", "yes or no", "Yes records the key in known_hosts, as ssh would."
	case remote.Passphrase:
		title = "Key passphrase"
	case remote.Password:
		title = "SSH password"
	case remote.SudoPassword:
		title = "Password for sudo"
	}
	inner := width - 4
	box := sections(
		append([]string{bold(title) + "  " + clean(p.question.Host)}, wrap(strings.TrimSpace(facts.Printable(p.question.Text)), inner)...),
		hang(focusMark+" ", strings.Join(p.input.view(placeholder, inner-2), "\n"), inner))
	if p.problem != "" {
		box = append(box, hang(badMark+" ", p.problem, inner)...)
	} else {
		box = append(box, painted(faint, hang("  ", note, inner))...)
	}
	box = painted(func(line string) string { return accent("┃") + " " + line }, box)

	// The screen beneath stays in sight as far as there is room.
	under := p.app.top().view(width, height)
	body := sections(under.body[:min(len(under.body), max(0, height-len(box)-1))], box)
	return frame{title: under.title, corner: under.corner, body: body, scroll: &p.scroll, focus: span{len(body) - 2, len(body)}}
}
