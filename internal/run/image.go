package run

import (
	"context"
	_ "embed"
	"strings"

	"etcdwiz/internal/settings"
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
	etcdutl := render.Program(m, "etcdutl")
	out, err := t.changeAndRead(ctx, installFunctions()+install+shell.Format("[ -e %s ] || echo %[1]s", etcdutl))
	if strings.Contains(out, etcdutl) && render.Version(m).Has(settings.EtcdutlAlone) {
		t.note("The image %s has no etcdutl, which a restore needs. Put the one from etcd %s at %s.", render.Image(m), m.Version, etcdutl)
	}
	return err
}
