package check

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// These make the commands that change a setting in the file where it is written.

// edit is a change to a setting. Without a command, the operator must follow the words by hand.
func edit(words string, command facts.Fix) facts.Fix {
	if command == nil {
		return facts.ByHand("%s", words)
	}
	return facts.Say(words).Then(command)
}

// set gives a setting a value.
func (m member) set(name, value string) facts.Fix {
	s := m.setting(name)
	return edit(fmt.Sprintf("Set %s to %s.", name, value), m.replaceCommand(s, s.Value, value))
}

// cautionOfMove comes before an edit of the named setting. It is nil unless that edit would leave the member's data behind.
func (m member) cautionOfMove(name string) facts.Fix {
	namesFolder := name == "data-dir" || name == "wal-dir"
	if !namesFolder || m.Store().WALDir == "" {
		return nil
	}
	return facts.ByHand("etcd has its data in %q and its log in %q. Stop it and move them to fit the corrected %s, or it starts with no data.", m.dataDir(), m.Store().WALDir, name)
}

// sourceLine is the line of a file on which a setting is written. The text is empty if it is not known.
type sourceLine struct {
	file   string
	number int
	text   string
}

// sourceLine follows a setting's origin, which has the form FILE:NUMBER.
func (m member) sourceLine(s settings.Setting) sourceLine {
	colon := strings.LastIndexByte(s.Origin, ':')
	if colon < 0 {
		return sourceLine{}
	}
	file := s.Origin[:colon]
	number, _ := strconv.Atoi(s.Origin[colon+1:])
	lines := strings.Split(m.Files[file].Text, "\n")
	if number < 1 || number > len(lines) {
		return sourceLine{}
	}
	return sourceLine{file, number, lines[number-1]}
}

// These match the characters that need a backslash in sed's s|PATTERN|REPLACEMENT|.
var (
	specialInPattern     = regexp.MustCompile(`[\\|.*\[\]^$]`)
	specialInReplacement = regexp.MustCompile(`[\\|&]`)
)

// replaceCommand changes a part of a setting's line. It is nil unless that part is there exactly once.
func (m member) replaceCommand(s settings.Setting, from, to string) facts.Fix {
	line := m.sourceLine(s)
	if from == "" || strings.Count(line.text, from) != 1 {
		return nil
	}
	pattern := specialInPattern.ReplaceAllString(from, `\$0`)
	replacement := specialInReplacement.ReplaceAllString(to, `\$0`)
	return onHost(m.Host, "sed -i %s %s", fmt.Sprintf("%ds|%s|%s|", line.number, pattern, replacement), line.file).Undoable(facts.Undo{Edits: line.file})
}

// removeCommand deletes a setting's line. It is nil unless the setting has a line to itself.
func (m member) removeCommand(s settings.Setting) facts.Fix {
	line := m.sourceLine(s)
	if !holdsOnly(strings.TrimSpace(line.text), s.Name) {
		return nil
	}
	return onHost(m.Host, "sed -i %s %s", fmt.Sprintf("%dd", line.number), line.file).Undoable(facts.Undo{Edits: line.file})
}

// holdsOnly reports whether deleting a line would remove the named setting and break nothing else.
func holdsOnly(line, name string) bool {
	isVariable := strings.HasPrefix(line, settings.EnvName(name)+"=")
	isYAMLKey := strings.HasPrefix(line, name+":")
	isPodArgument := strings.HasPrefix(line, "- --"+name)
	isSingleFlag := strings.HasPrefix(line, "--"+name) && !strings.Contains(line, " -")
	// Deleting a command's last line would leave a backslash at the end of the line before.
	isContinued := strings.HasSuffix(line, `\`)
	return isVariable || isYAMLKey || isPodArgument || (isSingleFlag && isContinued)
}
