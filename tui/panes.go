package tui

import "strings"

// paneMargins are the columns that a pane's borders and padding take.
const paneMargins = 4

// pane draws a border around lines, in exactly that size. What does not fit is cut.
func pane(title string, lines []string, width, height int) []string {
	inner := width - paneMargins
	title = cut(title, inner-1)
	drawn := []string{faint("╭ ") + title + faint(" "+strings.Repeat("─", max(0, inner-widthOf(title)))+"╮")}
	side := faint("│")
	for row := range height - 2 {
		line := ""
		if row < len(lines) {
			line = lines[row]
		}
		drawn = append(drawn, side+" "+fit(line, inner)+" "+side)
	}
	return append(drawn, faint("╰"+strings.Repeat("─", width-2)+"╯"))
}

// beside puts blocks of the same height next to each other.
func beside(blocks ...[]string) []string {
	lines := make([]string, len(blocks[0]))
	for _, block := range blocks {
		for row, line := range block {
			lines[row] += line
		}
	}
	return lines
}
