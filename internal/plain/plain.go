// Package plain words findings and results as text for a terminal's own screen, a pipe or a log.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// Line is one line of a fix: a sentence, or a command to paste as it stands.
type Line struct {
	Text    string
	Command bool
}

// Fix gives each command for a host a line to itself, under one that says where to run it.
// Commands in a row for one host share that line.
func Fix(fix facts.Fix) []Line {
	var lines []Line
	host := ""
	for _, line := range fix {
		for text := range strings.Lines(line.Words) {
			lines = append(lines, Line{Text: strings.TrimSuffix(text, "\n")})
			host = ""
		}
		if line.Command.Script == "" {
			continue
		}
		if line.Command.Address != host {
			lines = append(lines, Line{Text: line.Command.Where()})
			host = line.Command.Address
		}
		lines = append(lines, Line{Text: string(line.Command.Script), Command: true})
	}
	return lines
}

// Findings words findings with a blank line between them. Nothing is wrapped.
func Findings(findings facts.Findings) string {
	return facts.Printable(strings.Join(lists.Map(findings, finding), "\n"))
}

func finding(f facts.Finding) string {
	var out strings.Builder
	out.WriteString(string(f.Severity))
	switch {
	case f.Waived:
		fmt.Fprintf(&out, " [%s, waived]", f.Check)
	case f.Check != "" && f.Check != checkname.Failure:
		fmt.Fprintf(&out, " [%s]", f.Check)
	}
	if !strings.Contains(f.Summary, f.Address) {
		fmt.Fprintf(&out, " %s", f.Address)
	}
	fmt.Fprintf(&out, ": %s\n", Summary(f))
	for _, evidence := range f.Evidence {
		for line := range strings.SplitSeq(strings.TrimRight(evidence, "\n"), "\n") {
			fmt.Fprintf(&out, "  | %s\n", line)
		}
	}
	label := "Fix:"
	for _, line := range Fix(f.Fix) {
		if line.Command {
			line.Text = "  " + line.Text
		}
		fmt.Fprintf(&out, "  %-4s %s\n", label, line.Text)
		label = ""
	}
	return out.String()
}

// Adopted says that a cluster has been written to its file.
func Adopted(file string, c *spec.Cluster) string {
	return fmt.Sprintf("%s now describes the cluster %s: %s. Nothing was changed on the hosts.", file, c.Name, facts.Join(c.NodeNames()))
}

// Verified says that a snapshot was restored on trial.
func Verified(tally facts.Tally) string {
	return fmt.Sprintf("The snapshot restores: revision %d, %s.", tally.Revision, facts.Count(int(tally.Keys), "key"))
}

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
