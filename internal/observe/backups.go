package observe

import (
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
		schedule.Log = lines(facts.Printable(s.body))
	case "backups":
		for _, line := range lines(facts.Printable(s.body)) {
			if f := strings.SplitN(line, " ", 3); len(f) == 3 {
				size, _ := strconv.ParseInt(f[0], 10, 64)
				schedule.Backups = append(schedule.Backups, facts.Backup{Node: r.member.Name, Path: f[2], Size: size, At: unixTime(f[1])})
			}
		}
	}
}
