// Package shell builds the scripts that run on hosts, so that text stays text in them.
// A command or two is made by Format. Anything longer is an embedded File, which shellcheck can read.
package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Code is script text that Format inserts as it is.
type Code string

// Format is fmt.Sprintf for scripts: each argument is a %s, and is quoted unless it is Code.
// A []string becomes one word an item.
func Format(format string, args ...any) Code {
	words := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Code:
			words[i] = arg
		case []string:
			words[i] = shellescape.QuoteCommand(arg)
		default:
			words[i] = shellescape.Quote(fmt.Sprint(arg))
		}
	}
	return Code(fmt.Sprintf(format, words...))
}

// Script gathers lines of code.
type Script struct{ text strings.Builder }

// Add appends a line made by Format.
func (s *Script) Add(format string, args ...any) {
	s.text.WriteString(string(Format(format, args...)) + "\n")
}

// Append adds code that is made already, each piece on lines of its own.
func (s *Script) Append(pieces ...Code) {
	for _, code := range pieces {
		s.Add("%s", code)
	}
}

// Code returns the script so far.
func (s *Script) Code() Code { return Code(s.text.String()) }

// File is an embedded .sh file. Its text is never altered to carry a value.
//
// Lines that begin with # are not sent, so no here-document or quoted text may have such a line.
type File string

// Vars are a script's variables, by name. The script lists those that it needs in lines of the form
//
//	: "${name?}" "${other?}"
//
// These stop the script if one is missing, and tell shellcheck that they are set.
type Vars map[string]string

// Call is code that runs the file with these variables, and with args as "$@". It runs in a subshell,
// so the file's cd, umask, exit and variables do not reach the code that follows. It inherits set -e,
// and the functions that earlier code has defined.
func (f File) Call(vars Vars, args ...string) Code {
	var s Script
	s.Add("(")
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		s.Add("%s=%s", name, vars[name])
	}
	s.Add("set -- %s", args)
	s.Add("%s)", f.withoutComments())
	return s.Code()
}

// Functions is code that defines the file's functions for the code that follows. It is for a file
// that runs nothing by itself.
func (f File) Functions() Code { return f.withoutComments() }

func (f File) withoutComments() Code {
	var code strings.Builder
	for line := range strings.SplitSeq(string(f), "\n") {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			code.WriteString(line + "\n")
		}
	}
	return Code(code.String())
}

// Words packs a list into one variable, for a script that needs more lists than "$@". Each item is
// quoted, so the script unpacks it with eval, as in: eval "set -- $list".
func Words(items []string) string { return shellescape.QuoteCommand(items) }
