package tui

import (
	"cmp"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
)

// findingLines shows each finding with its host, its evidence and its fix. Neighbours with the
// same fix share it.
func findingLines(findings facts.Findings, width int) []string {
	var lines []string
	sharesFix := func(i int) bool {
		return i > 0 && i < len(findings) && findings[i].Fix != nil && findings[i].Fix.String() == findings[i-1].Fix.String()
	}
	for i, f := range findings {
		if i > 0 && !sharesFix(i) {
			lines = append(lines, "")
		}
		mark, summary := badMark, facts.Printable(plain.Summary(f))
		if f.Severity != facts.Error {
			mark = warnMark
		}
		if !strings.Contains(f.Summary, f.Address) {
			summary = clean(f.Address) + ": " + summary
		}
		if f.Waived {
			summary += " (waived: " + clean(string(f.Check)) + ")"
		}
		lines = append(lines, hang(mark+" ", summary, width)...)
		for _, evidence := range f.Evidence {
			for _, line := range wrap(facts.Printable(evidence), width-4) {
				lines = append(lines, "  "+faint("│ ")+line)
			}
		}
		if !sharesFix(i + 1) {
			lines = append(lines, fixLines(f.Fix, width)...)
		}
	}
	return lines
}

// errorLines shows an error as findings, set in from the edge. It is empty for nil.
func errorLines(err error, width int) []string {
	return indented(findingLines(facts.Explain(err), width-2))
}

// forScreens has a line name a dialog's answers in place of the command's flags.
func forScreens(line facts.FixLine) facts.FixLine {
	line.Words = cmp.Or(line.ScreenWords, line.Words)
	return line
}

func fixLines(fix facts.Fix, width int) []string {
	const inset = "      "
	var lines []string
	prefix := "  " + accent("→") + " "
	for _, line := range plain.Fix(lists.Map(fix, forScreens)) {
		if !line.Command {
			lines = append(lines, hang(prefix, line.Text, width)...)
		} else if pieces, ok := continued(line.Text, width-len(inset)); ok {
			lines = append(lines, painted(func(piece string) string { return inset + accent(piece) }, pieces)...)
		} else {
			lines = append(lines, hang(inset, line.Text, width)...)
			lines = append(lines, painted(faint, hang(inset+"# ", "Widen the window to copy this command.", width))...)
		}
		prefix = "    "
	}
	return lines
}

// continued breaks a command into lines that a shell joins again. It fails if a word is too long for a line.
func continued(command string, width int) (lines []string, ok bool) {
	const more = ` \`
	if widthOf(command) <= width {
		return []string{command}, true
	}
	line := ""
	for _, word := range shellWords(command) {
		switch {
		case line == "":
			line = word
		case widthOf(line+" "+word+more) <= width:
			line += " " + word
		default:
			lines, line = append(lines, line+more), "  "+word
		}
		if widthOf(line+more) > width {
			return nil, false
		}
	}
	return append(lines, line), true
}

// shellWords splits a command at the spaces that are neither quoted nor escaped.
func shellWords(command string) []string {
	var words []string
	var quote byte
	start := 0
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == ' ':
			words, start = append(words, command[start:i]), i+1
		}
	}
	return append(words, command[start:])
}
