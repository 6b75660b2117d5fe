package run

import (
	"context"
	_ "embed"
	"strings"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// schedule makes one backup at once, so that a fault shows today.
func schedule(ctx context.Context, sh hostShell, a plan.Schedule) error {
	paths := render.Paths(sh.seat.Member)
	if a.Files == nil {
		return sh.change(ctx, removeSchedule(paths)+"systemctl daemon-reload")
	}
	// A backup that takes longer goes on by itself. timeout then exits with 124.
	out, err := sh.changeAndRead(ctx, put(a.Files...)+shell.Format(`systemctl -q --no-reload enable %s; systemctl daemon-reload; systemctl restart %[1]s
rm -f %[3]s
timeout 240 systemctl start %[2]s 2>/dev/null || [ $? = 124 ] || echo failed
[ ! -e %[3]s ] || echo after`, render.BackupTimer, render.BackupService, paths.AfterFailure))
	if strings.Contains(out, "after") {
		sh.note("The first scheduled backup on %s is made, but backup.after has failed. Run etcdwiz doctor to see why.", sh.seat.Address)
	} else if out != "" {
		sh.note("The first scheduled backup on %s was not made. Run etcdwiz doctor to see why.", sh.seat.Address)
	}
	return err
}

//go:embed scripts/remove_schedule.sh
var removeScheduleScript shell.File

func removeSchedule(paths render.Layout) shell.Code {
	return removeScheduleScript.Call(shell.Vars{
		"timer": render.BackupTimer, "service": render.BackupService, "timer_file": paths.BackupTimer,
	}, paths.BackupScript, paths.BackupService)
}
