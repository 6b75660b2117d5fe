package tui

import "strings"

// longTable is the number of rows beyond which a table goes under what is said about it,
// so as not to push that out of sight.
const longTable = 5

// column describes one column of a table.
type column struct {
	title string
	right bool
	// drop orders the columns that give way when the table is too wide: the highest goes first,
	// and zero never.
	drop int
	// least is the width that the column may be shortened to; zero means that it may not.
	least int
}

// table returns a header and one line a row, each behind a marker's two columns. If they are too
// wide, it drops columns until shortening the others is enough.
func table(columns []column, rows [][]string, selected, width int) []string {
	widths := make([]int, len(columns))
	header := make([]string, len(columns))
	for i, c := range columns {
		header[i], widths[i] = faint(c.title), max(widthOf(c.title), columnWidth(rows, i))
	}
	gap := strings.Repeat(" ", fitColumns(columns, widths, width-2))

	var lines []string
	for r, row := range append([][]string{header}, rows...) {
		var cells []string
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			cell = elide(cell, widths[i])
			if columns[i].right {
				cell = strings.Repeat(" ", max(0, widths[i]-widthOf(cell))) + cell
			}
			cells = append(cells, pad(cell, widths[i]))
		}
		lines = append(lines, marker(r > 0 && r-1 == selected)+strings.Join(cells, gap))
	}
	return lines
}

// columnWidth is that of the column's widest cell.
func columnWidth(rows [][]string, column int) (width int) {
	for _, row := range rows {
		width = max(width, widthOf(row[column]))
	}
	return width
}

// fitColumns narrows widths to the room, to zero for a dropped column, and returns the gap.
func fitColumns(columns []column, widths []int, room int) int {
	total := func(gap int, shortened bool) int {
		sum := -gap
		for i, w := range widths {
			if shortened && columns[i].least > 0 {
				w = min(w, columns[i].least)
			}
			if w > 0 {
				sum += w + gap
			}
		}
		return sum
	}
	// highest returns the column that scores most, or -1 if none scores.
	highest := func(score func(i int) int) int {
		best, top := -1, 0
		for i := range columns {
			if widths[i] > 0 && score(i) > top {
				best, top = i, score(i)
			}
		}
		return best
	}
	if total(3, false) <= room {
		return 3
	}
	for total(2, true) > room {
		i := highest(func(i int) int { return columns[i].drop })
		if i < 0 {
			break
		}
		widths[i] = 0
	}
	for total(2, false) > room {
		i := highest(func(i int) int { return min(columns[i].least, 1) * (widths[i] - columns[i].least) })
		if i < 0 {
			break
		}
		widths[i]--
	}
	return 2
}
