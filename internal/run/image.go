package run

import (
	"context"
	_ "embed"

	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

//go:embed scripts/install_image.sh
var installImageScript shell.File

// installImage pulls the image unless the host has it, and copies its programs out. That proves
// its version, and lets ctl, backups and restores work as on any other host.
func (t task) installImage(ctx context.Context) error {
	m := t.seat.Member
	tool := ""
	if m.Runtime == spec.Docker {
		tool = "docker"
	}
	install := installImageScript.Call(shell.Vars{"home": versionFolder(m), "version": m.Version, "image": render.Image(m), "tool": tool})
	return t.change(ctx, installFunctions()+install)
}
