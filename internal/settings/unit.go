package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Source is the text of a file, and where it lies.
type Source struct{ Path, Text string }

// Unit is a systemd unit with its drop-ins.
type Unit struct{ directives []directive }

type directive struct{ section, key, value, origin string }

// ParseUnit reads a unit file and then its drop-ins, as systemd does.
func ParseUnit(sources ...Source) Unit {
	var u Unit
	for _, source := range sources {
		section, pending, first := "", "", 0
		for i, line := range strings.Split(strings.TrimPrefix(source.Text, "\ufeff")+"\n", "\n") {
			line = strings.TrimSuffix(line, "\r")
			if t := strings.TrimSpace(line); strings.HasPrefix(t, "#") || strings.HasPrefix(t, ";") {
				continue
			}
			if pending == "" {
				first = i + 1
			}
			if (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
				// The line end stays, so that each word can be traced to its own line.
				pending += line[:len(line)-1] + "\n"
				continue
			}
			line, pending = strings.TrimSpace(pending+line), ""
			if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
				section = line[1 : len(line)-1]
			} else if key, value, ok := strings.Cut(line, "="); ok {
				u.directives = append(u.directives, directive{section, strings.TrimSpace(key), strings.Trim(value, " \t"), at(source.Path, first)})
			}
		}
	}
	return u
}

func at(path string, line int) string { return fmt.Sprintf("%s:%d", path, line) }

// inForce returns the assignments of a key since the last empty one, which resets it.
func (u Unit) inForce(section, key string) []directive {
	var found []directive
	for _, d := range u.directives {
		switch {
		case d.section != section || d.key != key:
		case d.value == "":
			found = nil
		default:
			found = append(found, d)
		}
	}
	return found
}

// All returns every value in force of a key that may repeat.
func (u Unit) All(section, key string) []string {
	var values []string
	for _, d := range u.inForce(section, key) {
		values = append(values, expandSpecifiers(strings.ReplaceAll(d.value, "\n", " "), ""))
	}
	return values
}

// Get returns the last value of a key, or "".
func (u Unit) Get(section, key string) string {
	if values := u.All(section, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Launch works out the command and environment that systemd would start. read returns a
// file's text; it is asked for the environment files and, to expand %H, for HostnameFile.
func (u Unit) Launch(read func(path string) (string, bool)) Launch {
	var l Launch
	hostname, _ := read(HostnameFile)
	expand := func(text string) string { return expandSpecifiers(text, strings.TrimSpace(hostname)) }
	for _, d := range u.inForce("Service", "Environment") {
		for _, w := range splitWords(expand(d.value), d.origin) {
			if name, value, ok := strings.Cut(w.text, "="); ok {
				l.Env.Put(Setting{name, value, w.origin})
			}
		}
	}
	for _, d := range u.inForce("Service", "EnvironmentFile") {
		path, optional := strings.CutPrefix(expand(d.value), "-")
		text, ok := read(path)
		if ok {
			l.Files = append(l.Files, path)
		} else if !optional {
			l.Missing = append(l.Missing, Setting{"EnvironmentFile", path, d.origin})
		}
		for _, variable := range ParseEnvFile(Source{path, text}) {
			l.Env.Put(variable)
		}
	}
	for _, d := range u.inForce("Service", "ExecStart") {
		l.Args, l.Origins = nil, nil
		for _, w := range splitWords(expand(strings.TrimLeft(d.value, "-+!@:")), d.origin) {
			for _, arg := range substitute(w.text, l.Env) {
				l.Args, l.Origins = append(l.Args, arg), append(l.Origins, w.origin)
			}
		}
	}
	return l
}

// HostnameFile holds the name that %H stands for in a unit.
const HostnameFile = "/proc/sys/kernel/hostname"

func expandSpecifiers(text, hostname string) string {
	short, _, _ := strings.Cut(hostname, ".")
	return strings.NewReplacer("%%", "%", "%H", hostname, "%l", short, "%n", "etcd.service", "%N", "etcd", "%p", "etcd", "%S", "/var/lib").Replace(text)
}

var (
	wholeVariable = regexp.MustCompile(`^\$(\w+)$`)
	innerVariable = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

// substitute expands one word of a command: $A alone becomes A's words, ${A} its exact value.
func substitute(text string, env List) []string {
	if m := wholeVariable.FindStringSubmatch(text); m != nil {
		var args []string
		for _, w := range splitWords(env.Get(m[1]), "") {
			args = append(args, w.text)
		}
		return args
	}
	return []string{innerVariable.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		return env.Get(match[2 : len(match)-1])
	})}
}

type word struct{ text, origin string }

// splitWords applies systemd's quoting rules. origin is the place of the text's first line.
func splitWords(text, origin string) []word {
	path, line := origin, 0
	if i := strings.LastIndexByte(origin, ':'); i >= 0 {
		path = origin[:i]
		line, _ = strconv.Atoi(origin[i+1:])
	}
	var words []word
	var current []byte
	var quote byte
	started := false
	end := func() {
		if started {
			words = append(words, word{string(current), at(path, line)})
		}
		current, started = nil, false
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			started = true
			if r, _, tail, err := strconv.UnquoteChar(text[i:], text[i+1]); err == nil && r < 0x80 {
				current, i = append(current, byte(r)), len(text)-len(tail)-1
			} else {
				current = append(current, c)
			}
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote == 0 && slices.Contains([]byte(" \t\r\n"), c):
			end()
			if c == '\n' {
				line++
			}
		case c == '\n':
			current, line = append(current, ' '), line+1
		default:
			current, started = append(current, c), true
		}
	}
	end()
	return words
}
