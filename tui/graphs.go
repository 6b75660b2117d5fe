package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

// series is what a graph draws, oldest first. A value below zero stands for a failure.
type series struct {
	name, now string
	values    []float64
	// floor is the least that the top of the scale stands for, so that a quiet cluster looks quiet.
	floor float64
	// words gives a value with its unit.
	words func(float64) string
}

// loadSeries are the writes, the reads and the database's size. There are none before the first sample.
func loadSeries(history []report.Load) []series {
	if len(history) == 0 {
		return nil
	}
	now := history[len(history)-1]
	perSecond := func(value float64) string { return fmt.Sprintf("%.0f/s", value) }
	size := func(value float64) string { return facts.Size(int64(value)) }
	growth := "steady"
	if perMinute := 60 * now.Growth; perMinute >= 1 {
		growth = "+" + size(perMinute) + "/min"
	}
	return []series{
		{"writes", perSecond(now.Writes), lists.Map(history, func(l report.Load) float64 { return l.Writes }), 10, perSecond},
		{"reads", perSecond(now.Reads), lists.Map(history, func(l report.Load) float64 { return l.Reads }), 10, perSecond},
		{"size", growth, lists.Map(history, func(l report.Load) float64 { return float64(l.DBSize) }), 10e6, size},
	}
}

func timeSeries(name, now string, values []float64) series {
	return series{name, now, values, float64(20 * time.Millisecond), func(value float64) string { return facts.Millis(time.Duration(value)) }}
}

// latencySeries is for the times of a member's reads.
func latencySeries(m report.Member) series {
	now := noValue
	if n := len(m.Latencies); n > 0 && m.Latencies[n-1] == 0 {
		now = "failed"
	} else if n > 0 {
		now = facts.Millis(m.Latencies[n-1])
	}
	return timeSeries("read latency", now, lists.Map(m.Latencies, func(latency time.Duration) float64 { return float64(cmp.Or(latency, -1)) }))
}

func fsyncSeries(m report.Member, now string) series {
	return timeSeries("fsync p99", now, lists.Map(m.Fsyncs, func(p99 time.Duration) float64 { return float64(p99) }))
}

// top is what the full height stands for.
func (s series) top(width int) float64 {
	return slices.Max(append([]float64{s.floor}, lists.Last(s.values, width)...))
}

// graph draws the latest values as columns, with × for a failure.
func (s series) graph(width, height int) []string {
	eighths := []rune(" ▁▂▃▄▅▆▇█")
	values, top := lists.Last(s.values, width), s.top(width)
	lines := make([]string, height)
	for row := range lines {
		below := 8 * (height - 1 - row)
		cells := []rune(strings.Repeat(" ", width-len(values)))
		for _, value := range values {
			// The top eighth stays free, so that the graphs of a table's rows do not run together.
			filled := max(1, int(value/top*float64(8*height-1)))
			if value < 0 && below == 0 {
				cells = append(cells, '×')
			} else {
				cells = append(cells, eighths[min(max(filled-below, 0), 8)])
			}
		}
		lines[row] = accent(string(cells))
	}
	return lines
}

func (s series) sparkline(width int) string { return s.graph(width, 1)[0] }

// caption has the present value, and the scale of a graph of that width.
func (s series) caption(width int) string {
	present, scale := bold(s.name)+" "+s.now, faint("  top "+s.words(s.top(width)))
	// A pane's title is one column narrower than its graph.
	if widthOf(present+scale) >= width {
		return present
	}
	return present + scale
}

// loadPanes draws what clients do, as graphs side by side.
func loadPanes(history []report.Load, width, height int) []string {
	all := loadSeries(history)
	if all == nil {
		return pane(bold("load"), []string{faint("No figures yet.")}, width, height)
	}
	var panes [][]string
	for i, s := range all {
		own := (width + i) / len(all)
		panes = append(panes, pane(s.caption(own-paneMargins), s.graph(own-paneMargins, height-2), own, height))
	}
	return beside(panes...)
}

// loadLines is loadPanes in a line or two.
func loadLines(history []report.Load, width int) []string {
	length := min(max((width-62)/3, 4), 40)
	items := lists.Map(loadSeries(history), func(s series) string { return faint(s.name+" ") + s.sparkline(length) + " " + s.now })
	if len(items) > 0 {
		items = append(items, watchers(history))
	}
	return flow(items, width)
}

func watchers(history []report.Load) string {
	if len(history) == 0 {
		return ""
	}
	return faint("watchers ") + fmt.Sprint(history[len(history)-1].Watchers)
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
