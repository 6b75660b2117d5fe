package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/report"
	"etcdwiz/internal/sealing"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// backupAge is the header's word on the last backup.
func backupAge(s report.Status) string {
	if s.LastBackup.IsZero() {
		return "no backup"
	}
	return faint("backup " + age(s.At.Sub(s.LastBackup)) + " ago")
}

func backUp(d *dashboard, _ string) { d.backUpTo(snapshot.Destination{}) }

func (d *dashboard) backUpTo(out snapshot.Destination) {
	c := d.cluster
	d.download("Backup", func(ctx context.Context, progress engine.Transfer) (engine.Saved, error) {
		return d.app.engine.Backup(ctx, c, out, progress)
	})
}

func backUpElsewhere(d *dashboard, _ string) {
	var place, recipient string
	d.ask(page{name: "Backup", intro: "Where should the snapshot go, and who may read it?", fields: fixedFields([]field{
		{label: "To", value: bind(&place), keys: []string{"place"}, placeholder: "the state folder", help: "A new file, or s3://BUCKET/KEY. S3 goes by the usual AWS variables and files."},
		{label: "Encrypt to", value: bind(&recipient), placeholder: "nobody; it stays plain", help: "An age or SSH public key, or a file of them."},
	})}, func() error { return checkPlace(place) }, func() {
		out := snapshot.Destination{Place: d.place(place)}
		recipient = strings.TrimSpace(recipient)
		if strings.HasPrefix(recipient, "age1") || strings.HasPrefix(recipient, "ssh-") {
			out.Recipients = []string{recipient}
		} else {
			out.Recipients = d.keyFiles(recipient)
		}
		d.backUpTo(out)
	})
}

func verifyBackup(d *dashboard, _ string) {
	place, identity := d.snapshot, ""
	d.ask(page{name: "Verify", intro: "Which snapshot should be restored on trial, on this machine?", fields: func() []field {
		return []field{snapshotField(&place, "such as prod.db"), identityField(&identity)}
	}}, func() error {
		return cmp.Or(required(place, "place", "Name a snapshot."), checkPlace(place))
	}, func() {
		from := snapshot.Source{Place: d.place(place), Keys: sealing.Keys{Identities: d.keyFiles(identity)}}
		draw := func(tally facts.Tally, width int) []string {
			return hang("  "+goodMark+" ", plain.Verified(tally), width)
		}
		showResult(d, "Verify", draw, func(ctx context.Context, _ engine.Transfer) (facts.Tally, error) {
			return d.app.engine.Verify(ctx, from)
		})
	})
}

func snapshotField(place *string, placeholder string) field {
	return field{
		label: "File", value: bind(place), keys: []string{"place"}, placeholder: placeholder,
		help: "On this machine, or s3://BUCKET/KEY. A relative path starts at the cluster file's folder.",
	}
}

func identityField(file *string) field {
	return field{label: "Decrypt with", value: bind(file), placeholder: "nothing; it is plain", help: "The file of an age or SSH private key that has no passphrase."}
}

func checkPlace(typed string) error {
	if strings.TrimSpace(typed) == snapshot.Stream {
		return fieldProblem("place", "Standard input and output are for the command line.")
	}
	return nil
}

// place reads where a snapshot is, as it was typed.
func (d *dashboard) place(typed string) string {
	typed = strings.TrimSpace(typed)
	if !snapshot.IsFile(typed) {
		return typed
	}
	return d.cluster.LocalPath(typed)
}

// keyFiles is the one file that was typed, or none.
func (d *dashboard) keyFiles(typed string) []string {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return nil
	}
	return []string{d.cluster.LocalPath(typed)}
}

// download brings a snapshot to the state folder, under a progress bar. Leaving calls it off.
func (d *dashboard) download(name string, get func(context.Context, engine.Transfer) (engine.Saved, error)) {
	r := showResult(d, name, savedLines, get)
	r.succeeded = func(saved engine.Saved) { r.writes, d.snapshot = true, saved.Path }
}

func savedLines(saved engine.Saved, width int) []string {
	return sections(
		hang("  "+goodMark+" ", "The snapshot from "+clean(saved.Node)+" is saved, and its SHA-256 is verified.", width),
		pairs([][]string{{"File", clean(saved.Path)}, {"Revision", fmt.Sprint(saved.Revision)}, {"Size", facts.Size(saved.Size)}}, width, faint),
		indented(noteLines(bulletMark, saved.Notes, width-2)))
}

func scheduleBackups(d *dashboard, _ string) {
	schedule := answers.ScheduleOf(d.cluster)
	set := func(c *spec.Cluster) error { return schedule.Set(c) }
	d.ask(page{name: "Schedule", intro: "How often should each host save a snapshot?", fields: fixedFields([]field{
		{label: "Every", value: bind(&schedule.Every), keys: []string{"backup.every"}, placeholder: "never", help: "Such as 30m, 6h or 1d. Empty turns scheduled backups off; those that were made stay."},
		{label: "Keep", value: bind(&schedule.Keep), keys: []string{"backup.keep"}, placeholder: fmt.Sprint(spec.DefaultBackupKeep), help: "How many each host keeps. It deletes the older ones."},
		{label: "Folder", value: bind(&schedule.Dir), keys: []string{"backup.dir"}, placeholder: spec.DefaultBackupDir, help: "On each host, and best on another disk than the data."},
		{label: "Then run", value: bind(&schedule.After), keys: []string{"backup.after"}, placeholder: "nothing", help: `A command for root on the host, such as: rclone copy "$1" offsite:etcd`},
	})}, func() error { return d.trial(set) }, func() {
		what := "schedules no backups"
		if every := schedule.Interval(); every != "" {
			what = "asks for a backup every " + string(every)
		}
		d.change("Schedule", what, set)
	})
}

// backupList shows the scheduled backups on the hosts, newest first.
type backupList struct {
	awaitedTask
	dashboard *dashboard
	backups   report.List[facts.Backup]
	problems  facts.Findings
	at        int
	scroll    scroller
}

func listBackups(d *dashboard, _ string) {
	l, c := &backupList{dashboard: d}, d.cluster
	l.spawn(d.app, func(ctx context.Context, post func(func())) {
		found, err := d.app.engine.Backups(ctx, c)
		slices.Reverse(found.Rows)
		post(func() {
			l.running, l.backups, l.problems = false, found.Rows, append(facts.Explain(err), found.Unreached...)
		})
	})
	d.app.push(l)
}

func (l *backupList) fetch() {
	d, c, chosen := l.dashboard, l.dashboard.cluster, l.backups[l.at]
	d.download("Fetch", func(ctx context.Context, progress engine.Transfer) (engine.Saved, error) {
		return d.app.engine.Fetch(ctx, c, chosen.Path, snapshot.Destination{}, progress)
	})
}

func (l *backupList) keys() []binding {
	back, n := l.dashboard.app.backKey(), len(l.backups)
	if n == 0 {
		return []binding{back}
	}
	fetch := binding{keys: "enter", label: "fetch", help: "Copy the selected backup to this machine", run: l.fetch}
	return slices.Concat([]binding{fetch}, selectKeys(&l.at, n, "backup"), []binding{back})
}

func (l *backupList) view(width, _ int) frame {
	f := frame{title: clusterHeading(l.dashboard.cluster.Name, "Scheduled backups"), scroll: &l.scroll}
	rows := l.backups.Cells(func(b facts.Backup) []string { return []string{b.Name(), b.When(), facts.Size(b.Size)} })
	switch {
	case l.running:
		f.body = l.dashboard.app.waitLine("Asking the hosts.")
	case rows == nil:
		f.body = hang("  ", `No host that answers has a scheduled backup. "Schedule backups" in the menu turns them on.`, width)
	default:
		f.body, f.focus = table([]column{{title: "NAME", least: 24}, {title: "MADE"}, {title: "SIZE", right: true}}, rows, l.at, width), rowFocus(0, l.at)
	}
	f.body = sections(f.body, indented(findingLines(l.problems, width-2)))
	return f
}
