package tui

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// outcomes are what this run of the program has done, for the terminal's own screen on the way out.
type outcomes struct {
	finished []string
	// unfinished tells of the last job, if that was left half-way.
	unfinished string
}

func (o *outcomes) noteFinished(summary string) {
	o.finished, o.unfinished = append(o.finished, summary), ""
}

// unchanged says that no host was changed, and then more. It is empty if this run has changed one.
func (o *outcomes) unchanged(more string) string {
	if o.finished != nil || o.unfinished != "" {
		return ""
	}
	return strings.TrimSpace("No host was changed. " + more)
}

// exitReport is what to print and return if the program ends now.
func (a *app) exitReport() (text string, err error) {
	for _, s := range slices.Backward(a.stack) {
		if s, ok := s.(exitReporter); ok {
			text, err = s.exitReport()
			break
		}
	}
	all := append(slices.Clone(a.outcomes.finished), cmp.Or(text, a.outcomes.unfinished))
	return strings.TrimSpace(strings.Join(all, "\n")), err
}

// commandLine is an etcdwiz command for this cluster, to be typed in the same folder once the screens have closed.
func (a *app) commandLine(args string) string {
	line := "etcdwiz"
	file, _ := filepath.Abs(a.engine.File())
	if usual, _ := filepath.Abs("cluster.yaml"); file != usual {
		line += " -f " + shellescape.Quote(a.engine.File())
	}
	if args != "" {
		line += " " + args
	}
	return line
}
