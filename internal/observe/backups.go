package observe

import (
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// scheduleScript starts no program on a host that has no scheduled backups.
func scheduleScript(m spec.Member) shell.Code {
	paths := render.Paths(m)
	return shell.Format(`if [ -f %s ]; then
  found="$found "%s
  section schedule timer; systemctl show -p ActiveState,UnitFileState %s
  section schedule service; shown=$(systemctl show -p ActiveState,Result %s); echo "$shown"
  case $shown in *=failed*) section schedule log; journalctl -u %[4]s -n 12 -o cat --no-pager -q ;; esac
fi
set -- %s; [ ! -f "$1" ] || { section schedule backups; stat -c '%%s %%Y %%n' "$@"; }`,
		paths.BackupTimer, strings.Join([]string{paths.BackupTimer, paths.BackupService, paths.BackupScript}, " "),
		render.BackupTimer, render.BackupService, render.BackupPattern(m))
}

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
