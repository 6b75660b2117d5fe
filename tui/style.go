package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"etcdwiz/internal/facts"
)

// Only the default foreground and the terminal's own colours are used, and colour never carries
// a meaning alone: that suits light backgrounds and NO_COLOR without detecting either.
var (
	bold    = painter(lipgloss.NewStyle().Bold(true))
	faint   = painter(lipgloss.NewStyle().Faint(true))
	reverse = painter(lipgloss.NewStyle().Reverse(true))
	red     = colour("1")
	green   = colour("2")
	yellow  = colour("3")
	accent  = colour("6")

	goodMark    = green("✓")
	badMark     = red("✗")
	warnMark    = yellow("!")
	pendingMark = faint("○")
	focusMark   = accent("▸")
	noValue     = faint("–")
)

func painter(style lipgloss.Style) func(string) string {
	return func(text string) string { return style.Render(text) }
}

func colour(ansi string) func(string) string {
	return painter(lipgloss.NewStyle().Foreground(lipgloss.Color(ansi)))
}

func (a *app) spinner() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return accent(string(frames[a.beat%len(frames)]))
}

// marker is the two columns before a row that can be selected.
func marker(selected bool) string {
	if selected {
		return focusMark + " "
	}
	return "  "
}

// bar shows part of whole in width cells. Anything above nothing fills one.
func bar(part, whole int64, width int) string {
	filled := 0
	if part > 0 && whole > 0 {
		filled = min(max(int(float64(part)/float64(whole)*float64(width)), 1), width)
	}
	return accent(strings.Repeat("▓", filled)) + faint(strings.Repeat("░", width-filled))
}

// sparkline draws the latest latencies, with × for a read that failed. Its scale is never finer
// than a few milliseconds a level, so that a quiet cluster looks quiet.
func sparkline(latencies []time.Duration, width int) string {
	const levels, quiet = "▁▂▃▄▅▆▇", 20 * time.Millisecond
	latencies = latencies[max(0, len(latencies)-width):]
	top := slices.Max(append([]time.Duration{quiet}, latencies...))
	glyphs := []rune(levels)
	var line strings.Builder
	for _, latency := range latencies {
		if latency <= 0 {
			line.WriteRune('×')
		} else {
			line.WriteRune(glyphs[int64(latency)*int64(len(glyphs)-1)/int64(top)])
		}
	}
	return strings.Repeat(" ", width-len(latencies)) + line.String()
}

func millis(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 9.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func age(d time.Duration) string {
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%d s", max(0, int(d.Seconds())))
	case d < 100*time.Minute:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	}
	return fmt.Sprintf("%d h", int(d.Hours()))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// noteLines shows sentences as a list.
func noteLines(mark string, notes []string, width int) []string {
	var lines []string
	for _, note := range notes {
		lines = append(lines, hang(mark+" ", facts.Printable(note), width)...)
	}
	return lines
}
