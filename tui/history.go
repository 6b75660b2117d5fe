package tui

import (
	"slices"

	"etcdwiz/internal/report"
)

func showHistory(d *dashboard, _ string) {
	showReport(d, "History", historyLines, d.app.engine.History)
}

// historyLines lists the changes, newest first.
func historyLines(history report.History, width int) []string {
	rows := history.Rows.Cells(report.Change.Cells)
	slices.Reverse(rows)
	lines := hang("  ", report.NoChanges, width)
	if rows != nil {
		lines = table([]column{{title: "WHEN"}, {title: "WHO", least: 10}, {title: "JOB", least: 14}, {title: "OUTCOME"}, {title: "COMMIT", drop: 1}}, rows, -1, width)
	}
	return sections(indented(findingLines(history.Unreached, width-2)), lines)
}
