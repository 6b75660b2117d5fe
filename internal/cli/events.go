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
	Index   int    `json:"index"`
	Node    string `json:"node"`
	Action  string `json:"action"`
	Summary string `json:"summary"`
	Pauses  bool   `json:"pauses"`
}

func eventStepOf(index int, s event.Step) eventStepJSON {
	return eventStepJSON{Index: index, Node: s.Node, Action: s.Action, Summary: s.Summary, Pauses: s.Pauses}
}

// printEventJSON leaves out the events that only count bytes.
func printEventJSON(w io.Writer, e event.Event) {
	line := eventJSON{Event: e.Kind, At: e.At.UTC()}
	switch e.Kind {
	case event.Planned:
		for i, s := range e.Steps {
			line.Steps = append(line.Steps, eventStepOf(i, s))
		}
	case event.Started, event.Done, event.Failed:
		line.Step = new(eventStepOf(e.Index, e.Step))
	case event.Note:
		line.Node, line.Text = e.Node, e.Text
	default:
		return
	}
	// Standard output remembers a write that fails, and the run goes on.
	_ = json.NewEncoder(w).Encode(line)
}
