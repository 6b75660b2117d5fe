// Package shell builds the scripts that run on hosts, so that text stays text in them.
// A command or two is made by Format. Anything longer is an embedded File, which shellcheck can read.
package shell

import (
	"fmt"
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
