package tui

import (
	"context"
	"fmt"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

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
		{label: "To", value: bind(&place), keys: []string{"place"}, placeholder: "the state folder", complete: pathsFrom(d.cluster), help: "A new file, or s3://BUCKET/KEY. S3 goes by the usual AWS variables and files."},
		{label: "Encrypt to", value: bind(&recipient), placeholder: "nobody; it stays plain", complete: pathsFrom(d.cluster), help: "An age or SSH public key, or a file of them."},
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

// download brings a snapshot to this machine, under a progress bar. Leaving calls it off.
func (d *dashboard) download(name string, get func(context.Context, engine.Transfer) (engine.Saved, error)) *resultScreen[engine.Saved] {
	r := showResult(d, name, savedLines, get)
	r.succeeded = func(engine.Saved) {
		r.writes = true
		d.backups.listSaved()
	}
	return r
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
