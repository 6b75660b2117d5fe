package tui

import (
	"context"
	"slices"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
)

func showHistory(d *dashboard, _ string) {
	c := d.cluster
	showResult(d, "History", historyLines, func(ctx context.Context, _ engine.Transfer) (report.History, error) {
		return d.app.engine.History(ctx, c)
	})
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
