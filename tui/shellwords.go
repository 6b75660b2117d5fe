package tui

import "strings"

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

// splitWords gives the words of a typed command, each without the quotes around it.
func splitWords(typed string) (words []string) {
	for _, word := range shellWords(typed) {
		isQuoted := len(word) > 1 && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1]
		if isQuoted {
			words = append(words, word[1:len(word)-1])
		} else if word != "" {
			words = append(words, word)
		}
	}
	return words
}
