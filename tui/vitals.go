package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

// vitals are a member's figures, ready to draw.
type vitals struct{ fsync, commit, roundTrip, cpu, memory, diskFree string }

// vitalsOf marks the figures that are over their limits.
func vitalsOf(s report.Status, m report.Member) vitals {
	shown := vitals{noValue, noValue, noValue, noValue, noValue, noValue}
	hasSlowLink := slices.ContainsFunc(s.Risks, func(r facts.Risk) bool { return r.Check == checkname.SlowLink && r.Node == m.Name })
	shown.roundTrip = timeFigure(m.RoundTrip, hasSlowLink)
	v := m.Vitals
	if v == nil {
		return shown
	}
	shown.fsync = timeFigure(v.Fsync.P99(), v.Fsync.Exceeds(facts.SlowFsync))
	shown.commit = timeFigure(v.Commit.P99(), v.Commit.Exceeds(facts.SlowCommit))
	shown.memory = facts.Size(v.Latest.Memory)
	if v.Window > 0 {
		shown.cpu = fmt.Sprintf("%.0f%%", 100*v.CPU)
	}
	if v.Latest.DiskFree >= 0 {
		shown.diskFree = facts.Size(v.Latest.DiskFree)
	}
	return shown
}

func timeFigure(d time.Duration, isOverLimit bool) string {
	switch {
	case d == 0:
		return noValue
	case isOverLimit:
		return riskMark + " " + bold(facts.Millis(d))
	}
	return facts.Millis(d)
}

// loadLines shows what clients do, on as many lines as that takes.
func loadLines(history []report.Load, width int) []string {
	if len(history) == 0 {
		return nil
	}
	now, length := history[len(history)-1], min(max((width-62)/3, 4), 40)
	// The graphs' scales have a floor, so that a quiet cluster looks quiet.
	graph := func(floor float64, value func(report.Load) float64) string {
		return accent(graphOf(lists.Map(history, value), floor, length))
	}
	growth := "steady"
	if perMinute := int64(60 * now.Growth); perMinute > 0 {
		growth = "+" + facts.Size(perMinute) + "/min"
	}
	return flow([]string{
		faint("writes ") + graph(10, func(l report.Load) float64 { return l.Writes }) + fmt.Sprintf(" %.0f/s", now.Writes),
		faint("reads ") + graph(10, func(l report.Load) float64 { return l.Reads }) + fmt.Sprintf(" %.0f/s", now.Reads),
		faint("size ") + graph(10<<20, func(l report.Load) float64 { return float64(l.DBSize) }) + " " + growth,
		faint("watchers ") + fmt.Sprint(now.Watchers),
	}, width)
}

// flow puts items side by side, and begins a new line where the next would not fit.
func flow(items []string, width int) []string {
	const gap = "   "
	var lines []string
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+gap+item) <= width {
			lines[last] += gap + item
		} else {
			lines = append(lines, "  "+item)
		}
	}
	return lines
}

// graphOf draws the latest values, up to the largest of them or to floor. A value below zero is drawn as a failure.
func graphOf(values []float64, floor float64, width int) string {
	glyphs := []rune("▁▂▃▄▅▆▇")
	values = lists.Last(values, width)
	top := slices.Max(append([]float64{floor}, values...))
	var line strings.Builder
	for _, value := range values {
		if value < 0 {
			line.WriteRune('×')
		} else {
			line.WriteRune(glyphs[int(value/top*float64(len(glyphs)-1))])
		}
	}
	return strings.Repeat(" ", width-len(values)) + line.String()
}

// briefLines has a line or two for each text.
func briefLines(mark string, texts []string, width int) []string {
	return lists.FlatMap(texts, func(text string) []string { return firstLines(hang("  "+mark+" ", text, width), 2, width) })
}
