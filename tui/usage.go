package tui

import (
	"context"
	"fmt"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
)

// prefixesShown is how many rows the table has at most.
const prefixesShown = 100

// showUsage reads a snapshot under a progress bar, and then says what fills it.
func showUsage(d *dashboard, _ string) {
	c := d.cluster
	showResult(d, "Usage", usageLines, func(ctx context.Context, progress engine.Transfer) (report.Usage, error) {
		return d.app.engine.Usage(ctx, c, progress)
	})
}

func usageLines(u report.Usage, width int) []string {
	prefixes := u.Prefixes[:min(len(u.Prefixes), prefixesShown)].Cells(func(p facts.PrefixShare) []string {
		return []string{report.PrefixName(p), bar(p.Whole(), u.Total.Whole(), 10), fmt.Sprint(p.Keys), facts.Size(p.Bytes), facts.Size(p.History)}
	})
	busiest := u.Busiest.Cells(func(busy facts.BusyKey) []string { return []string{busy.Key, fmt.Sprint(busy.Revisions)} })
	lines := sections(painted(bold, hang("  ", u.Summary(), width)), indented(noteLines(accent("→"), u.Advice, width-2)))
	if prefixes != nil {
		lines = sections(lines, table([]column{
			{title: "PREFIX", least: 16}, {title: "SHARE", drop: 1}, {title: "KEYS", right: true}, {title: "LIVE", right: true}, {title: "HISTORY", right: true},
		}, prefixes, -1, width))
	}
	if more := len(u.Prefixes) - prefixesShown; more > 0 {
		lines = append(lines, faint(fmt.Sprintf("  %d smaller ones are left out.", more)))
	}
	if busiest != nil {
		lines = sections(lines, table([]column{{title: "MOST REWRITTEN KEY", least: 20}, {title: "REVISIONS", right: true}}, busiest, -1, width))
	}
	return lines
}
