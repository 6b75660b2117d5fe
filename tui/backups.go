package tui

import (
	"context"
	"fmt"
	"path"
	"slices"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

// backupAge is the header's word on the last backup.
func backupAge(s facts.Status) string {
	if s.LastBackup.IsZero() {
		return "no backup"
	}
	return faint("backup " + age(max(0, s.At.Sub(s.LastBackup))) + " ago")
}

func backUp(d *dashboard, _ string) {
	c := d.cluster
	d.download("Backup", func(ctx context.Context, progress engine.Transfer) (engine.Saved, error) {
		return d.app.engine.Backup(ctx, c, "", progress)
	})
}

// download brings a snapshot to the state folder, under a progress bar. Leaving calls it off.
func (d *dashboard) download(name string, get func(context.Context, engine.Transfer) (engine.Saved, error)) {
	r := &report{dashboard: d, name: name, running: true}
	r.cancel = d.app.spawn(func(ctx context.Context, post func(func())) {
		saved, err := get(ctx, r.showTransfer(post))
		post(func() {
			r.running, r.writes, r.err = false, true, err
			r.lines = func(width int) []string { return savedLines(saved, width) }
			if err == nil {
				d.snapshot = saved.Path
			}
		})
	})
	d.app.push(r)
}

// showTransfer draws a download's progress on the report.
func (r *report) showTransfer(post func(func())) engine.Transfer {
	return func(node string, done, total int64) {
		post(func() {
			r.progress = fmt.Sprintf("%s %s %s of %s", elide(clean(node), 16), bar(done, total, 20), facts.Size(done), facts.Size(total))
		})
	}
}

func savedLines(saved engine.Saved, width int) []string {
	return sections(
		hang("  "+goodMark+" ", "The snapshot from "+clean(saved.Node)+" is saved, and its SHA-256 is verified.", width),
		pairs([][]string{{"File", clean(saved.Path)}, {"Revision", fmt.Sprint(saved.Revision)}, {"Size", facts.Size(saved.Size)}}, width, faint),
		indented(noteLines(accent("•"), saved.Notes, width-2)))
}

func scheduleBackups(d *dashboard, _ string) {
	schedule := answers.ScheduleOf(d.cluster)
	set := func(c *spec.Cluster) error { return schedule.Set(c) }
	d.ask(page{name: "Schedule", intro: "How often should each host save a snapshot?", fields: func() []field {
		return []field{
			{label: "Every", value: bind(&schedule.Every), keys: []string{"backup.every"}, placeholder: "never", help: "Such as 30m, 6h or 1d. Empty turns scheduled backups off; those that were made stay."},
			{label: "Keep", value: bind(&schedule.Keep), keys: []string{"backup.keep"}, placeholder: fmt.Sprint(spec.DefaultBackupKeep), help: "How many each host keeps. It deletes the older ones."},
			{label: "Folder", value: bind(&schedule.Dir), keys: []string{"backup.dir"}, placeholder: spec.DefaultBackupDir, help: "On each host, and best on another disk than the data."},
		}
	}}, func() error { return d.trial(set) }, func() {
		what := "schedules no backups"
		if every := schedule.Interval(); every != "" {
			what = "asks for a backup every " + string(every)
		}
		d.change("Schedule", what, set)
	})
}

// backupList shows the scheduled backups on the hosts, newest first.
type backupList struct {
	dashboard *dashboard
	asking    bool
	backups   []facts.Backup
	problems  facts.Findings
	at        int
	cancel    context.CancelFunc
	scroll    scroller
}

func listBackups(d *dashboard, _ string) {
	l, c := &backupList{dashboard: d, asking: true}, d.cluster
	l.cancel = d.app.spawn(func(ctx context.Context, post func(func())) {
		backups, unreached, err := d.app.engine.Backups(ctx, c)
		slices.Reverse(backups)
		post(func() { l.asking, l.backups, l.problems = false, backups, append(facts.Explain(err), unreached...) })
	})
	d.app.push(l)
}

func (l *backupList) busy() bool { return l.asking }

func (l *backupList) close() { l.cancel() }

func (l *backupList) fetch() {
	d, c, chosen := l.dashboard, l.dashboard.cluster, l.backups[l.at]
	d.download("Fetch", func(ctx context.Context, progress engine.Transfer) (engine.Saved, error) {
		return d.app.engine.Fetch(ctx, c, chosen.Path, "", progress)
	})
}

func (l *backupList) keys() []binding {
	back, n := l.dashboard.app.backKey(), len(l.backups)
	if n == 0 {
		return []binding{back}
	}
	return []binding{
		{keys: "enter", label: "fetch", help: "Copy the selected backup to this machine", run: l.fetch},
		{keys: "down j", shown: "↑↓", label: "select", help: "Select the next backup", run: func() { l.at = (l.at + 1) % n }},
		{keys: "up k", help: "Select the backup before", run: func() { l.at = (l.at + n - 1) % n }},
		back,
	}
}

func (l *backupList) view(width, _ int) frame {
	f := frame{title: heading(elide(clean(l.dashboard.cluster.Name), 24), bold("Scheduled backups")), scroll: &l.scroll}
	var rows [][]string
	for _, b := range l.backups {
		rows = append(rows, []string{clean(path.Base(b.Path)), facts.When(b.At), facts.Size(b.Size)})
	}
	switch {
	case l.asking:
		f.body = []string{"  " + l.dashboard.app.spinner() + " Asking the hosts."}
	case rows == nil:
		f.body = hang("  ", `No host that answers has a scheduled backup. "Schedule backups" in the menu turns them on.`, width)
	default:
		f.body, f.focus = table([]column{{title: "NAME", least: 24}, {title: "MADE"}, {title: "SIZE", right: true}}, rows, l.at, width), rowFocus(0, l.at)
	}
	f.body = sections(f.body, indented(findingLines(l.problems, width-2)))
	return f
}
