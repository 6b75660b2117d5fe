package plan

import (
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/render"
)

// scheduleBackups brings the backup timers of members that serve to the file.
func scheduleBackups(w *forecast, d *draft, seats []facts.Seat) {
	d.nextStage()
	for _, s := range seats {
		scheduleBackup(w, d, s)
	}
	d.nextStage()
}

func scheduleBackup(w *forecast, d *draft, s facts.Seat) {
	files := render.BackupFiles(s.Member, Settings(w.World, s))
	hasTimer := s.Host.Files[render.Paths(s.Member).BackupTimer].Exists
	if files == nil {
		if hasTimer {
			d.step(s.Name, "backups", "Stop the scheduled backups; those that were made stay", Schedule{})
		}
		return
	}
	diff := ""
	for _, f := range files {
		diff += udiff.Unified(f.Path, f.Path, s.Host.Files[f.Path].Text, string(f.Content))
	}
	timer := s.Host.Schedule.Timer
	if diff == "" && timer.Enabled && timer.State == "active" {
		return
	}
	found, held := s.Host.Schedule.Backups, len(s.Host.Schedule.Own())
	if len(found) > 0 && !w.Journal.Formed() {
		paths := lists.Map(found, func(backup facts.Backup) string { return backup.Path })
		// It comes first, so that no script is ever there without it.
		files = slices.Insert(files, 0, render.SparedBackups(s.Member, paths))
		d.note("%s holds %s of an earlier cluster in %s, which will stay there.", s.Name, facts.Count(len(found), "backup"), s.Backup.Dir)
	} else if held > s.Backup.Keep {
		d.note("%s holds %s, and all but the last %d are deleted.", s.Name, facts.Count(held, "backup"), s.Backup.Keep)
	}
	summary := fmt.Sprintf("Save a snapshot in %s every %s, and keep the last %d", s.Backup.Dir, s.Backup.Every, s.Backup.Keep)
	step := d.step(s.Name, "backups", summary, Schedule{Files: files})
	if hasTimer {
		step.Diff = facts.Printable(diff)
	}
}
