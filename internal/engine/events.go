package engine

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/event"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/state"
)

// recorder puts a run's events in order, writes them to its log, and passes them on.
type recorder struct {
	mu    sync.Mutex
	file  *os.File
	sink  event.Sink
	notes []string
	// failure is that of the last step that failed, whether or not the run went on.
	failure error
}

func newRecorder(folder *state.Folder, r Request) (*recorder, error) {
	file, err := folder.NewLog(string(jobs.KindOf(r.Job)))
	return &recorder{file: file, sink: r.Events}, err
}

// emit is pass, and keeps notes for the result.
func (r *recorder) emit(e event.Event) {
	r.pass(e)
	if e.Kind == event.Note {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, e.Text)
	}
}

func (r *recorder) pass(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = time.Now()
	if e.Kind == event.Failed {
		r.failure = e.Findings
	}
	if e.Kind != event.Progress && e.Kind != event.Planned {
		text := fmt.Sprintf("%s %s %s %s%s\n", e.At.UTC().Format("2006-01-02T15:04:05.000Z"), cmp.Or(e.Node, "cluster"), e.Kind, e.Summary, e.Text)
		for _, f := range e.Findings {
			text += "  " + strings.Join(append([]string{f.Summary}, f.Evidence...), "\n    ") + "\n"
		}
		// A full disk on the laptop is no reason to stop half-way through a change.
		_, _ = r.file.WriteString(text)
	}
	if r.sink != nil {
		r.sink(e)
	}
}

func (r *recorder) close() { _ = r.file.Close() }
