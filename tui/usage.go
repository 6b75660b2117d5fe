package tui

import (
	"context"
	"fmt"
	"strconv"

	"etcdwiz/internal/facts"
)

// prefixesShown is how many rows the table has at most.
const prefixesShown = 100

// showUsage reads a snapshot under a progress bar, and then says what fills it.
func showUsage(d *dashboard, _ string) {
	r, c := &report{dashboard: d, name: "Usage", background: background{running: true}}, d.cluster
	r.cancel = d.app.spawn(func(ctx context.Context, post func(func())) {
		usage, _, err := d.app.engine.Usage(ctx, c, r.showTransfer(post))
		post(func() {
			r.running, r.err = false, err
			r.lines = func(width int) []string { return usageLines(usage, width) }
		})
	})
	d.app.push(r)
}

func usageLines(u facts.Usage, width int) []string {
	var prefixes, busiest [][]string
	for _, p := range u.Prefixes[:min(len(u.Prefixes), prefixesShown)] {
		prefixes = append(prefixes, []string{p.Shown(), bar(p.Whole(), u.Total.Whole(), 10), strconv.FormatInt(p.Keys, 10), facts.Size(p.Bytes), facts.Size(p.History)})
	}
	for _, busy := range u.Busiest {
		busiest = append(busiest, []string{facts.ShownKey(busy.Key), strconv.FormatInt(busy.Revisions, 10)})
	}
	lines := sections(painted(bold, hang("  ", u.Summary(), width)), indented(noteLines(accent("→"), u.Advice(), width-2)))
	if prefixes != nil {
		lines = sections(lines, table([]column{
			{title: "PREFIX", least: 16}, {title: "SHARE", drop: 1}, {title: "KEYS", right: true}, {title: "LIVE", right: true}, {title: "HISTORY", right: true},
		}, prefixes, -1, width))
	}
	if more := len(u.Prefixes) - prefixesShown; more > 0 {
		lines = append(lines, faint(fmt.Sprintf("  etcdwiz usage --json has %d more.", more)))
	}
	if busiest != nil {
		lines = sections(lines, table([]column{{title: "MOST REWRITTEN KEY", least: 20}, {title: "REVISIONS", right: true}}, busiest, -1, width))
	}
	return lines
}
