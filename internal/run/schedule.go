package run

import (
	"context"
	_ "embed"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// schedule makes one backup at once, so that a fault shows today.
func (t task) schedule(ctx context.Context, a plan.Schedule) error {
	if a.Files == nil {
		return t.change(ctx, removeSchedule(render.Paths(t.seat.Member))+"systemctl daemon-reload")
	}
	out, err := t.changeAndRead(ctx, put(a.Files...)+shell.Format(`systemctl -q --no-reload enable %s; systemctl daemon-reload; systemctl restart %[1]s
systemctl start %s 2>/dev/null || echo failed`, render.BackupTimer, render.BackupService))
	if out != "" {
		t.note("The first scheduled backup on %s has failed. Run etcdwiz doctor to see why.", t.seat.Address)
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
