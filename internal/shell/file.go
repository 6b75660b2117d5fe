package shell

import (
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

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
