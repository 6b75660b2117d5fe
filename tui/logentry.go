package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// level says how grave a line of a log is.
type level int

const (
	infoLevel level = iota
	warningLevel
	errorLevel
)

// logEntry is one line of a member's log.
type logEntry struct {
	member string
	// at is that of the line before, if the line has no time of its own.
	at    time.Time
	level level
	// raw is as it was written, and short has the time, the level and the message first.
	raw, short string
	// lower is raw in lower case, for the search.
	lower string
}

// longestLine bounds what a log without line ends can take.
const longestLine = 16 << 10

// logReader turns what a member's log sends into entries.
type logReader struct {
	member  string
	take    func([]*logEntry)
	partial string
	latest  time.Time
}

func (r *logReader) Write(sent []byte) (int, error) {
	lines := strings.Split(r.partial+string(sent), "\n")
	var entries []*logEntry
	for i, line := range lines {
		r.partial = line[:min(len(line), longestLine)]
		if i == len(lines)-1 {
			break
		}
		entry := parseLogLine(r.partial)
		if !entry.at.IsZero() {
			r.latest = entry.at
		}
		entry.member, entry.at = r.member, r.latest
		entries = append(entries, entry)
	}
	r.take(entries)
	return len(sent), nil
}

var (
	// textLine is how etcd logs before 3.5, by default. Its time has no zone.
	textLine = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+) ([CEWNIDT]) \| (.*)`)
	// failureLine is how systemd and Go's runtime tell of an exit.
	failureLine = regexp.MustCompile(`^(panic|fatal error): |Failed (with result|to start)|Main process exited`)
)

func parseLogLine(line string) *logEntry {
	e := &logEntry{raw: clean(line)}
	e.short, e.lower = e.raw, strings.ToLower(e.raw)
	var fields map[string]json.RawMessage
	match := textLine.FindStringSubmatch(e.raw)
	switch {
	case json.Unmarshal([]byte(line), &fields) == nil && fields["msg"] != nil:
		e.takeFields(fields)
	case match != nil:
		e.at, _ = time.Parse(time.DateTime, match[1])
		name := cmp.Or(map[string]string{"C": "fatal", "E": "error", "W": "warn"}[match[2]], "info")
		e.summarize(e.at.Format(time.TimeOnly), name, match[3])
	case failureLine.MatchString(e.raw):
		e.level = errorLevel
	}
	return e
}

// takeFields reads one of etcd's JSON lines.
func (e *logEntry) takeFields(fields map[string]json.RawMessage) {
	take := func(key string) string {
		text := string(fields[key])
		_ = json.Unmarshal(fields[key], &text) // what is not a string stays as it was written
		delete(fields, key)
		return clean(text)
	}
	when, level, message := take("ts"), take("level"), take("msg")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, when); err == nil {
			e.at, when = at, at.Local().Format(time.TimeOnly)
		}
	}
	if fields["error"] != nil {
		message += ": " + take("error")
	}
	delete(fields, "caller")
	var rest strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		fmt.Fprintf(&rest, " %s=%s", clean(key), take(key))
	}
	e.summarize(when, level, message+faint(rest.String()))
}

func (e *logEntry) summarize(when, levelName, message string) {
	paint := red
	e.level = errorLevel
	switch levelName {
	case "info", "debug":
		e.level, paint = infoLevel, faint
	case "warn":
		e.level, paint = warningLevel, yellow
	}
	e.short = faint(when) + " " + paint(pad(levelName, 5)) + " " + message
}
