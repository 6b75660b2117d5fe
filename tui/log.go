package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

const (
	logBacklog = 200
	logKept    = 2000
	// longestLine bounds what a log without line ends can take.
	longestLine = 16 << 10
)

// logScreen follows a member's log.
type logScreen struct {
	task
	app     *app
	cluster *spec.Cluster
	member  string
	lines   []string
	partial string
	raw     bool
	ended   bool
	err     error
	scroll  scroller
	// drawn holds each of the first lines laid out for drawnWidth, so that a new line costs only itself.
	drawn      [][]string
	drawnWidth int
}

func (d *dashboard) openLog(member string) {
	l := &logScreen{app: d.app, cluster: d.cluster, member: member}
	l.follow()
	d.app.push(l)
}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func (l *logScreen) follow() {
	l.lines, l.drawn, l.partial, l.ended, l.err = nil, nil, "", false, nil
	l.scroll = scroller{follow: true}
	l.spawn(l.app, func(ctx context.Context, post func(func())) {
		err := l.app.engine.Logs(ctx, l.cluster, l.member, logBacklog, true, writerFunc(func(text string) { post(func() { l.add(text) }) }))
		post(func() {
			l.ended, l.err = true, err
			if l.partial != "" {
				l.add("\n")
			}
		})
	})
}

func (l *logScreen) add(text string) {
	lines := strings.Split(l.partial+text, "\n")
	for i, line := range lines {
		lines[i] = line[:min(len(line), longestLine)]
	}
	l.lines, l.partial = append(l.lines, lines[:len(lines)-1]...), lines[len(lines)-1]
	if over := len(l.lines) - logKept; over > 0 {
		gone := min(over, len(l.drawn))
		// What the operator is reading stays where it is.
		l.scroll.offset = max(0, l.scroll.offset-len(slices.Concat(l.drawn[:gone]...)))
		l.lines, l.drawn = l.lines[over:], l.drawn[gone:]
	}
}

func (l *logScreen) keys() []binding {
	var table []binding
	if l.ended {
		table = []binding{{keys: "r", label: "reconnect", help: "Follow the log again", run: l.follow}}
	}
	form := binding{keys: "v", label: "raw lines", help: "Switch between short lines and lines as etcd wrote them", run: func() { l.raw, l.drawn = !l.raw, nil }}
	if l.raw {
		form.label = "short lines"
	}
	return append(table, form, l.app.backKey())
}

func (l *logScreen) view(width, _ int) frame {
	if width != l.drawnWidth {
		l.drawn, l.drawnWidth = nil, width
	}
	for _, line := range l.lines[len(l.drawn):] {
		if short, ok := shortLine(line); ok && !l.raw {
			l.drawn = append(l.drawn, []string{cut(short, width)})
		} else {
			l.drawn = append(l.drawn, fold(clean(line), width))
		}
	}
	f := frame{title: heading(elide(clean(l.member), width/2), bold("Log")), corner: faint("following"), body: slices.Concat(l.drawn...), scroll: &l.scroll}
	switch {
	case l.err != nil:
		f.corner, f.pinned = "", findingLines(facts.Explain(l.err), width)
	case l.ended:
		f.corner, f.pinned = "", []string{warnMark + " The log has ended."}
	case l.scroll.away:
		f.corner = faint("end follows again")
	case f.body == nil:
		f.body = []string{faint("Waiting for the first line.")}
	}
	return f
}

// shortLine puts the time, the level and the message of one of etcd's JSON lines first.
func shortLine(line string) (string, bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &fields) != nil || fields["msg"] == nil {
		return "", false
	}
	take := func(key string) string {
		text := string(fields[key])
		_ = json.Unmarshal(fields[key], &text) // what is not a string stays as it was written
		delete(fields, key)
		return clean(text)
	}
	when, level, message := take("ts"), take("level"), take("msg")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, when); err == nil {
			when = t.Local().Format(time.TimeOnly)
		}
	}
	paint := red
	switch level {
	case "info", "debug":
		paint = faint
	case "warn":
		paint = yellow
	}
	if fields["error"] != nil {
		message += ": " + take("error")
	}
	delete(fields, "caller")
	var rest strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		fmt.Fprintf(&rest, " %s=%s", clean(key), take(key))
	}
	return faint(when) + " " + paint(pad(level, 5)) + " " + message + faint(rest.String()), true
}
