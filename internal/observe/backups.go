package observe

import (
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

func (r *reader) takeSchedule(s section) {
	schedule := &r.host.Schedule
	switch s.argument {
	case "timer":
		schedule.Timer = parseService(render.BackupTimer, s.body)
	case "service":
		schedule.Service = parseService(render.BackupService, s.body)
	case "log":
		schedule.Log = Lines(facts.Printable(s.body))
	case "backups":
		for _, line := range Lines(facts.Printable(s.body)) {
			if f := strings.SplitN(line, " ", 3); len(f) == 3 {
				size, _ := strconv.ParseInt(f[0], 10, 64)
				schedule.Backups = append(schedule.Backups, facts.Backup{Node: r.member.Name, Path: f[2], Size: size, At: unixTime(f[1])})
			}
		}
	}
}

// finishSchedule adds what the backup script has noted, once the host's clock is known.
func (r *reader) finishSchedule() {
	h, paths := r.host, render.Paths(r.member)
	h.Schedule.AfterFailure = Lines(facts.Printable(r.texts[paths.AfterFailure]))
	h.Schedule.IsCrowded = h.Files[paths.BackupsCrowded].Exists
	spared := Lines(r.texts[paths.BackupsSpared])
	for i, b := range h.Schedule.Backups {
		h.Schedule.Backups[i].IsSpared = slices.Contains(spared, b.Path)
	}
	h.Schedule.Backups = h.ArrangeBackups(h.Schedule.Backups, Lines(r.texts[paths.BackupOrder]))
}
