package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
)

// Sentence turns an error's text into one that can stand alone. It gives a capital only to
// a plain word, never to a name, an address or "etcd".
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	word, _, _ := strings.Cut(text, " ")
	word = strings.TrimRight(word, ":,")
	if word != "" && !strings.HasPrefix(word, "etcd") && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) }) {
		first, size := utf8.DecodeRuneInString(text)
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if strings.TrimRight(text, ".?:") == text {
		text += "."
	}
	return text
}

// Message words an error that has no finding of its own. One that begins with a capital is worded
// already, and may end in flags to paste. The lines after the first may be a program's output.
func Message(text string) string {
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsUpper(first) {
		return text
	}
	head, _, _ := strings.Cut(text, "\n")
	return Sentence(head) + strings.TrimRight(text[len(head):], "\n")
}

// Summary is a finding's summary, as a sentence even if it was made from a bare error.
func Summary(f facts.Finding) string {
	if f.Check == checkname.Failure {
		return Message(f.Summary)
	}
	return f.Summary
}
