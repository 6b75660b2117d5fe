// Package hostlist reads hosts as people have them: typed one after another, as ranges, or pasted from
// /etc/hosts, an Ansible inventory, an initial-cluster setting or an ssh command. It does no I/O.
package hostlist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// Host is one that the text names.
type Host struct {
	spec.SSH
	// Name is what the text calls it, if that would do for a member.
	Name string
}

// Unread is a piece of the text that names no host.
type Unread struct {
	Text   string
	Reason error
}

// List is what a text comes to.
type List struct {
	Hosts  []Host
	Unread []Unread
}

// LineEnd stands for the end of a line, in a field that has only one.
const LineEnd = "↵"

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", LineEnd, "\n")
	// A backslash at the end of a line continues a shell's command.
	continuedLine = regexp.MustCompile(`\\[ \t]*\n`)
	comment       = regexp.MustCompile(`(?m)(^|[ \t])#.*$`)
	// secret is an inventory's variable, such as ansible_password=x or "vault_token: x".
	secret = regexp.MustCompile(`(?i)\b\w*(pass|password|passphrase|secret|token)(_\w+)?([ \t]*=[ \t]*|:[ \t]+)("[^"\n↵]*"|'[^'\n↵]*'|[^\s↵}]*)`)
)

// OnOneLine readies a paste for a field.
func OnOneLine(pasted string) string {
	return strings.ReplaceAll(WithoutSecrets(lineEnds.Replace(pasted)), "\n", LineEnd)
}

// WithoutSecrets drops passwords and tokens, which must not reach the screen or the draft.
func WithoutSecrets(text string) string {
	return loginPassword.ReplaceAllString(secret.ReplaceAllString(text, ""), ":…@")
}

// Read takes the text in whichever form it has.
func Read(text string) List {
	text = strings.Map(withoutInvisible, lineEnds.Replace(text))
	text = comment.ReplaceAllString(continuedLine.ReplaceAllString(text, " "), "")
	var l List
	switch {
	case isYAMLInventory(text):
		l.takeInventory(readYAMLInventory(text))
	case isINIInventory(text):
		l.takeInventory(readINIInventory(text), nil)
	default:
		hasLineEnds := strings.Contains(text, "\n")
		for line := range strings.Lines(text) {
			l.takeLine(line, hasLineEnds)
		}
	}
	return l
}

// withoutInvisible drops a byte order mark and its kin, and makes a plain space of any other that is no line end.
func withoutInvisible(r rune) rune {
	switch {
	case unicode.Is(unicode.Cf, r):
		return -1
	case unicode.IsSpace(r) && r != '\n':
		return ' '
	}
	return r
}

// Parse is Read for a text that must be understood in full, and name a host.
func Parse(text string) ([]spec.SSH, error) {
	l := Read(text)
	if err := l.Err(); err != nil {
		return nil, err
	}
	return l.Targets(), nil
}

// Err is the reason of the first piece that was not understood, or says that there is no host.
func (l List) Err() error {
	switch {
	case len(l.Unread) > 0:
		return l.Unread[0].Reason
	case len(l.Hosts) == 0:
		return errors.New("name at least one host, as [user@]host[:port]")
	}
	return nil
}

// Targets are the hosts without their names.
func (l List) Targets() []spec.SSH {
	return lists.Map(l.Hosts, func(h Host) spec.SSH { return h.SSH })
}

// add lists a host, or says why text cannot stand for it.
func (l *List) add(text string, h Host, err error) {
	if spec.CheckName(h.Name) != nil {
		h.Name = ""
	}
	switch {
	case err != nil:
		l.refuse(text, err)
	case len(l.Hosts) == spec.MaxNodes:
		l.refuse(text, spec.ErrTooManyHosts)
	case slices.ContainsFunc(l.Targets(), h.IsSameHost):
		l.refuse(text, fmt.Errorf("%s is listed twice", h.SSH))
	default:
		l.Hosts = append(l.Hosts, h)
	}
}

// mostUnread keeps a paste of the wrong text from filling the screen.
const mostUnread = 8

// loginPassword is the password in user:password@host.
var loginPassword = regexp.MustCompile(`:[^:/@\s,;↵]+@`)

func (l *List) refuse(text string, reason error) {
	if len(l.Unread) < mostUnread {
		l.Unread = append(l.Unread, Unread{Text: WithoutSecrets(strings.TrimSpace(text)), Reason: reason})
	}
}
