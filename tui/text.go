package tui

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

func widthOf(text string) int { return ansi.StringWidth(text) }

// clean makes text from a host or a file safe to draw on one line.
func clean(text string) string { return facts.OneLine(text) }

func cut(text string, width int) string { return ansi.Truncate(text, width, "…") }

// cutAtWord shortens plain text by whole words.
func cutAtWord(text string, width int) string {
	if widthOf(text) <= width {
		return text
	}
	return strings.TrimRight(wrap(text, max(width-1, 1))[0], ",:;.") + "…"
}

// elide shortens text in the middle, since names and addresses tend to differ at their ends.
func elide(text string, width int) string {
	over := widthOf(text) - width
	if over <= 0 {
		return text
	}
	head := (width - 1) / 2
	return ansi.Truncate(text, head, "") + "…" + ansi.TruncateLeft(text, head+over+1, "")
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-widthOf(text)))
}

// fit pads or cuts text to exactly that width.
func fit(text string, width int) string {
	if spare := width - widthOf(text); spare >= 0 {
		return text + strings.Repeat(" ", spare)
	}
	return pad(cut(text, width), width)
}

// spread puts left and right at the two ends of a line; right gives way if both do not fit.
func spread(left, right string, width int) string {
	if right == "" || widthOf(left)+2+widthOf(right) > width {
		return left
	}
	return pad(left, width-widthOf(right)) + right
}

// wrap breaks text at spaces, and inside a word only if it is longer than a line. Unlike
// ansi.Wrap it leaves hyphens alone, which keeps flags and host names whole.
func wrap(text string, width int) []string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line, used := "", -1
		for word := range strings.SplitSeq(paragraph, " ") {
			switch w := widthOf(word); {
			case used >= 0 && used+1+w <= width:
				line, used = line+" "+word, used+1+w
			case used < 0 || word != "":
				if used > 0 {
					lines = append(lines, line)
				}
				pieces := hardWrap(word, width)
				lines = append(lines, pieces[:len(pieces)-1]...)
				line = pieces[len(pieces)-1]
				used = widthOf(line)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// hardWrap breaks text at the edge, even inside a word.
func hardWrap(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, width, true), "\n")
}

// hang wraps text behind a prefix, and indents the further lines to match.
func hang(prefix, text string, width int) []string {
	indent := widthOf(prefix)
	lines := wrap(text, width-indent)
	for i := range lines {
		lines[i] = prefix + lines[i]
		prefix = strings.Repeat(" ", indent)
	}
	return lines
}

func painted(paint func(string) string, lines []string) []string {
	for i := range lines {
		lines[i] = paint(lines[i])
	}
	return lines
}

func indented(lines []string) []string {
	return painted(func(line string) string { return "  " + line }, lines)
}

func firstLines(lines []string, n, width int) []string {
	if len(lines) > n {
		last := lines[n-1]
		if widthOf(last) >= width && strings.Contains(strings.TrimSpace(last), " ") {
			last = last[:strings.LastIndex(last, " ")]
		}
		lines[n-1] = cut(last+"…", width)
		return lines[:n]
	}
	return lines
}

// sections joins blocks of lines with one blank line between those that are not empty.
func sections(blocks ...[]string) []string {
	var lines []string
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

// pairs lays out rows of a term and its text.
func pairs(rows [][]string, width int, paint func(string) string) []string {
	terms := min(columnWidth(rows, 0), width/3)
	return lists.FlatMap(rows, func(row []string) []string {
		return hang("  "+pad(paint(elide(row[0], terms)), terms+2), row[1], width)
	})
}

func lowerFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return strings.ToLower(string(first)) + text[size:]
}
