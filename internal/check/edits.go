package check

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// These make the commands that change a setting in the file where it is written. A command finds its place
// by the text there, so it does the same after any other command, and nothing if it is run again.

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
	if !namesDataFolder(name) || m.Store().WALDir == "" {
		return nil
	}
	return facts.ByHand("etcd has its data in %q and its log in %q. Stop it and move them to fit the corrected %s, or it starts with no data.", m.dataDir(), m.Store().WALDir, name)
}

func namesDataFolder(name string) bool { return name == "data-dir" || name == "wal-dir" }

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

// textEdit replaces text in a file. A newline at either end of old stands for that end of a line.
type textEdit struct{ file, old, new string }

// applyTo makes the edit. It fails unless old is there exactly once, and is gone afterwards.
func (e textEdit) applyTo(text string) (edited string, ok bool) {
	framed := "\n" + text + "\n"
	first := strings.Index(framed, e.old)
	if first < 0 || first != strings.LastIndex(framed, e.old) {
		return "", false
	}
	framed = strings.Replace(framed, e.old, e.new, 1)
	return strings.TrimSuffix(framed[1:], "\n"), !strings.Contains(framed, e.old)
}

// These match the characters that need a backslash in sed's s|PATTERN|REPLACEMENT|.
var (
	specialInPattern     = regexp.MustCompile(`[\\.*\[\]^$]`)
	specialInReplacement = regexp.MustCompile(`[\\|&]`)
	blankEscaper         = strings.NewReplacer("\t", `\t`, "\r", `\r`)
)

// sedScript is the same edit for sed.
func (e textEdit) sedScript() string {
	pattern := specialInPattern.ReplaceAllString(e.old, `\$0`)
	pattern = strings.ReplaceAll(pattern, "|", `\x7c`)
	if rest, beginsLine := strings.CutPrefix(pattern, "\n"); beginsLine {
		pattern = "^" + rest
	}
	if rest, endsLine := strings.CutSuffix(pattern, "\n"); endsLine {
		pattern = rest + "$"
	}
	if e.new == "\n" {
		return blankEscaper.Replace(`\|` + pattern + "|d")
	}
	replacement := specialInReplacement.ReplaceAllString(strings.Trim(e.new, "\n"), `\$0`)
	return blankEscaper.Replace("s|" + pattern + "|" + replacement + "|")
}

// editCommand is nil unless the edit does to the member's settings what is meant, and no more.
func (m member) editCommand(e textEdit, meant intent) facts.Fix {
	edited, ok := e.applyTo(m.Files[e.file].Text)
	script := e.sedScript()
	_, _, isShared := m.OtherEtcdUsing(e.file)
	if !ok || isShared || facts.Printable(script) != script || !m.changesOnly(meant, e.file, edited) {
		return nil
	}
	return onHost(m.Host, "sed -i --follow-symlinks %s %s", script, e.file).Undoable(facts.Undo{Edits: e.file})
}

// nameBefore matches the end of what precedes a value on its line: the setting's name, and the blank before that.
var nameBefore = regexp.MustCompile(`\s\S*=\S*$|\s(\S+\s+)?\S*$`)

// replacement changes a part of a line. It takes in the name before that part, and one character after it.
func (l sourceLine) replacement(from, to string) (textEdit, bool) {
	if from == "" || strings.Count(l.text, from) != 1 {
		return textEdit{}, false
	}
	before, after, _ := strings.Cut("\n"+l.text+"\n", from)
	before = nameBefore.FindString(before)
	next := string([]rune(after)[0])
	return textEdit{l.file, before + from + next, before + to + next}, true
}

// replaceCommand changes a part of a setting's value. Like the others here, it is nil if no command is safe.
func (m member) replaceCommand(s settings.Setting, from, to string) facts.Fix {
	e, ok := m.sourceLine(s).replacement(from, to)
	if !ok {
		return nil
	}
	return m.editCommand(e, intent{setting: s.Name, value: strings.Replace(s.Value, from, to, 1)})
}

// renameCommand corrects a name that etcd does not know, so that it sets a flag.
func (m member) renameCommand(s settings.Setting, from, to, flag string) facts.Fix {
	e, ok := m.sourceLine(s).replacement(from, to)
	if !ok {
		return nil
	}
	return m.editCommand(e, intent{setting: flag, takesAnyValue: true, variable: from})
}

// removeCommand deletes a setting's line, if it has one to itself.
func (m member) removeCommand(s settings.Setting) facts.Fix {
	return m.deleteLine(s, intent{setting: s.Name})
}

// removeShadowedCommand deletes a variable that a flag outranks. The setting keeps its value.
func (m member) removeShadowedCommand(variable, flag settings.Setting) facts.Fix {
	if m.expands(settings.EnvName(variable.Name)) {
		return nil
	}
	return m.deleteLine(variable, intent{setting: flag.Name, value: flag.Value})
}

func (m member) deleteLine(s settings.Setting, meant intent) facts.Fix {
	line := m.sourceLine(s)
	if !holdsOnly(strings.TrimSpace(line.text), s.Name) {
		return nil
	}
	return m.editCommand(textEdit{line.file, "\n" + line.text + "\n", "\n"}, meant)
}

// holdsOnly reports whether a line begins with the named setting, and can go without breaking the lines around it.
func holdsOnly(line, name string) bool {
	isVariable := strings.HasPrefix(line, settings.EnvName(name)+"=")
	isYAMLKey := strings.HasPrefix(line, name+":")
	isPodArgument := strings.HasPrefix(line, "- --"+name)
	isSingleFlag := strings.HasPrefix(line, "--"+name) && !strings.Contains(line, " -")
	// Deleting a command's last line would leave a backslash at the end of the line before.
	isContinued := strings.HasSuffix(line, `\`)
	return (isVariable || isYAMLKey || isPodArgument) && !isContinued || isSingleFlag && isContinued
}
