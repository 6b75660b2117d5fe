package plan

import (
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// schedule brings the backup timers of members that serve to the file.
func (b *builder) schedule(seats []facts.Seat) {
	b.then()
	for _, s := range seats {
		files, diff := render.BackupFiles(s.Member, Settings(b.World, s)), ""
		for _, f := range files {
			diff += udiff.Unified(f.Path, f.Path, s.Host.Files[f.Path].Text, string(f.Content))
		}
		switch timer, there := s.Host.Schedule.Timer, s.Host.Files[render.Paths(s.Member).BackupTimer].Exists; {
		case files == nil && there:
			b.step(s.Name, "backups", "Stop the scheduled backups; those that were made stay", Schedule{})
		case files != nil && (diff != "" || !timer.Enabled || timer.State != "active"):
			if n := len(s.Host.Schedule.Backups); n > 0 && !b.journal.Formed() {
				b.note("%s holds %s of an earlier cluster, which the new ones will push out. To keep one, first run etcdwiz backup fetch.", s.Name, facts.Count(n, "backup"))
			} else if n > s.Backup.Keep {
				b.note("%s holds %s, and all but the last %d are deleted.", s.Name, facts.Count(n, "backup"), s.Backup.Keep)
			}
			summary := fmt.Sprintf("Save a snapshot in %s every %s, and keep the last %d", s.Backup.Dir, s.Backup.Every, s.Backup.Keep)
			if step := b.step(s.Name, "backups", summary, Schedule{Files: files}); there {
				step.Diff = facts.Printable(diff)
			}
		}
	}
	b.then()
}
