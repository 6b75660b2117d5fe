package cli

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
)

func TestEventsAreLinesOfJSON(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	stop := event.Step{Node: "etcd1", Summary: "Stop etcd", Action: "stop", Pauses: true}
	s := newSession(t)
	s.change(t, scripted{step: func(_ context.Context, r engine.Request) error {
		s.out.Reset()
		r.Events(event.Event{Kind: event.Planned, At: at, Steps: []event.Step{{Action: "begin"}, stop}})
		r.Events(event.Event{Kind: event.Progress, At: at, Index: 1, Step: stop, Sent: 1, Total: 2})
		r.Events(event.Event{Kind: event.Note, At: at, Step: event.Step{Node: "etcd1"}, Text: "Set aside."})
		r.Events(event.Event{Kind: event.Done, At: at, Index: 1, Step: stop})
		return nil
	}}, "--yes --events --json")

	const step = `{"index":1,"node":"etcd1","action":"stop","summary":"Stop etcd","pauses":true}`
	const want = `{"event":"planned","at":"2030-01-02T03:04:05Z","steps":[{"index":0,"node":"","action":"begin","summary":"","pauses":false},` + step + `]}
{"event":"note","at":"2030-01-02T03:04:05Z","node":"etcd1","text":"Set aside."}
{"event":"done","at":"2030-01-02T03:04:05Z","step":` + step + "}\n"
	last, found := strings.CutPrefix(s.out.String(), want)
	if !found || !strings.HasPrefix(last, `{"changed":true,`) || strings.Count(last, "\n") != 1 {
		t.Errorf("printed:\n%s", &s.out)
	}
}

func TestEventsEndWithTheReportAlsoOnFailure(t *testing.T) {
	inFolderWith(t, nil)
	status, stdout, _ := execute(t, "apply --events")
	var got changeReport
	err := json.Unmarshal([]byte(stdout), &got)
	if status != exitUsage || err != nil || got.Error == "" || strings.Count(stdout, "\n") != 1 {
		t.Errorf("status %d, %v in:\n%s", status, err, stdout)
	}
}
