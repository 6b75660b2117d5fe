package cli

import (
	"fmt"
	"strings"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
)

// transfer shows a download as a bar or, without a terminal, as a line for each tenth. Call done at its end.
func (a *app) transfer() (progress engine.Transfer, done func()) {
	if a.terminal == nil {
		lines := printEvents(a.stderr)
		return func(node string, done, total int64) {
			lines(event.Event{Kind: event.Progress, Step: event.Step{Node: node}, Sent: done, Total: total})
		}, func() {}
	}
	const width, clearLine = 30, "\r\x1b[K"
	return func(node string, done, total int64) {
		full := int(width * done / total)
		fmt.Fprintf(a.stderr, "%s%s %s%s %s of %s", clearLine, node, strings.Repeat("▓", full), strings.Repeat("░", width-full), megabytes(done), megabytes(total))
	}, func() { fmt.Fprint(a.stderr, clearLine) }
}
