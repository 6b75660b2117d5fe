package cli

import (
	"encoding/json"
	"io"
	"time"

	"etcdwiz/internal/event"
)

// eventJSON is one line of --events.
type eventJSON struct {
	Event event.Kind `json:"event"`
	At    time.Time  `json:"at"`
	// Steps is for a plan, Step for one of its steps, and Node and Text for a note.
	Steps []eventStepJSON `json:"steps,omitempty"`
	Step  *eventStepJSON  `json:"step,omitempty"`
	Node  string          `json:"node,omitempty"`
	Text  string          `json:"text,omitempty"`
}

type eventStepJSON struct {
	Index int `json:"index"`
	event.Step
}

// printEventJSON leaves out the events that only count bytes.
func printEventJSON(w io.Writer, e event.Event) {
	line := eventJSON{Event: e.Kind, At: e.At.UTC()}
	switch e.Kind {
	case event.Planned:
		for i, s := range e.Steps {
			line.Steps = append(line.Steps, eventStepJSON{Index: i, Step: s})
		}
	case event.Started, event.Done, event.Failed:
		line.Step = &eventStepJSON{Index: e.Index, Step: e.Step}
	case event.Note:
		line.Node, line.Text = e.Node, e.Text
	default:
		return
	}
	// Standard output remembers a write that fails, and the run goes on.
	_ = json.NewEncoder(w).Encode(line)
}
