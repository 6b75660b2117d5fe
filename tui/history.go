package tui

import (
	"context"
	"slices"
)

// showHistory lists the changes, newest first.
func showHistory(d *dashboard, _ string) {
	c := d.cluster
	d.report("History", false, func(ctx context.Context) (func(int) []string, error) {
		changes, unreached, err := d.app.engine.History(ctx, c)
		var rows [][]string
		for _, change := range slices.Backward(changes) {
			rows = append(rows, change.Columns())
		}
		return func(width int) []string {
			lines := hang("  ", "The hosts know of no change yet.", width)
			if rows != nil {
				lines = table([]column{{title: "WHEN"}, {title: "WHO", least: 10}, {title: "JOB", least: 14}, {title: "OUTCOME"}, {title: "COMMIT", drop: 1}}, rows, -1, width)
			}
			return sections(indented(findingLines(unreached, width-2)), lines)
		}, err
	})
}
