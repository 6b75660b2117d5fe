package run

import (
	"context"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// schedule makes one backup at once, so that a fault shows today.
func (t task) schedule(ctx context.Context, a plan.Schedule) error {
	if a.Files == nil {
		return t.change(ctx, unschedule(render.Paths(t.seat.Member))+"systemctl daemon-reload")
	}
	out, err := t.changeAndRead(ctx, put(a.Files...)+shell.Format(`systemctl -q --no-reload enable %s; systemctl daemon-reload; systemctl restart %[1]s
systemctl start %s 2>/dev/null || echo failed`, render.BackupTimer, render.BackupService))
	if out != "" {
		t.note("The first scheduled backup on %s has failed. Run etcdwiz doctor to see why.", t.seat.Address)
	}
	return err
}

func unschedule(paths render.Layout) shell.Code {
	return shell.Format("[ ! -f %s ] || { systemctl -q --no-reload disable %s; systemctl stop %[2]s; systemctl reset-failed %s 2>/dev/null || :; }; rm -f %s %[1]s\n",
		paths.BackupTimer, render.BackupTimer, render.BackupService, []string{paths.BackupScript, paths.BackupService})
}
