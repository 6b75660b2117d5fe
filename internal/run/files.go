package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"slices"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

//go:embed scripts/put_files.sh
var putFilesScript shell.File

// put is code that writes files whole or not at all.
func put(files ...render.File) shell.Code {
	if len(files) == 0 {
		return ""
	}
	var args, folders, temps, paths []string
	checksums := ""
	for _, f := range files {
		// systemd and kubelet ignore a name that begins with a dot.
		temp := path.Join(path.Dir(f.Path), "."+path.Base(f.Path)+".etcdwiz")
		args = append(args, f.Path, temp, cmp.Or(f.Owner, "0"), cmp.Or(f.Owner, f.Group), fmt.Sprintf("%o", f.Mode), string(f.Content))
		checksums += fmt.Sprintf("%x  %s\n", sha256.Sum256(f.Content), temp)
		temps = append(temps, temp)
		paths = append(paths, f.Path)
		if !slices.Contains(folders, path.Dir(f.Path)) {
			folders = append(folders, path.Dir(f.Path))
		}
	}
	return putFilesScript.Call(shell.Vars{
		"folders": shell.Words(folders), "temps": shell.Words(temps), "paths": shell.Words(paths), "checksums": checksums,
	}, args...)
}

//go:embed scripts/create_account.sh
var createAccountScript shell.File

func (t task) prepare(ctx context.Context) error {
	m := t.seat.Member
	var s shell.Script
	if _, known := m.UID(); !known {
		s.Append(createAccountScript.Call(shell.Vars{"user": m.User, "home": m.DataDir}))
	}
	// A member that has data may be running as another user, and gets the folders at its restart.
	if t.seat.Store().HasData() && t.seat.Host.Process != nil && t.seat.Store().ClusterID == t.journal.ClusterID {
		return t.change(ctx, s.Code())
	}
	// Docker gives a volume's folder to root as it creates the volume, so that comes first.
	if m.Runtime == spec.Docker {
		for _, volume := range render.DockerVolumes(m, nil) {
			s.Add("docker volume create %s >/dev/null", volume)
		}
	}
	for _, dir := range []string{m.DataDir, m.WALDir} {
		if dir != "" {
			s.Add(`mkdir -p %s; chown "$(owner_of %s)" %[1]s; chmod 700 %[1]s; relabel %[1]s`, dir, m.User)
		}
	}
	return t.change(ctx, s.Code())
}

func (t task) write(ctx context.Context, w plan.Write) error {
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	files, err := t.certificateFiles(w)
	if err != nil {
		return err
	}
	secrets, err := t.authFiles(ctx, w)
	if err != nil {
		return err
	}
	files = append(files, secrets...)
	replaced := slices.Clone(w.Remove)
	for _, f := range w.Files {
		replaced = append(replaced, f.Path)
	}
	originals := slices.Clone(replaced)
	if w.Trust != nil {
		replaced = append(replaced, paths.CA)
	}
	for _, leaf := range w.Leaves {
		if w.Trial {
			replaced = append(replaced, leaf.Key, leaf.Cert)
		}
	}
	if w.Admin && w.Trial {
		replaced = append(replaced, paths.Admin.Key, paths.Admin.Cert)
	}
	// The unit comes after all that it names, and the marker last, so that a reboot half-way
	// starts nothing that is incomplete.
	for _, f := range w.Files {
		if f.Path == paths.Manifest {
			f.Path = paths.NextManifest
		}
		files = append(files, f)
	}
	if w.FirstStart {
		files = append(files, render.File{Path: paths.FirstStart, Mode: 0o600})
	}
	var s shell.Script
	if m.Adopted && len(originals) > 0 {
		s.Append(keepOriginals(paths, append(originals, t.seat.Host.Pod.File)))
	}
	s.Append(keepPrevious(paths, replaced, w.Trial), put(files...))
	if len(w.Remove) > 0 {
		s.Add("rm -f %s", w.Remove)
	}
	// A folder that was there before may be closed to etcd's user.
	s.Add(`for p in %s; do [ ! -d "$p" ] || chmod go+x "$p"; done`, []string{path.Dir(paths.Env), path.Dir(paths.CA)})
	if len(w.Files) > 0 && !m.Source.IsOnHost() {
		s.Append(linkPrograms(m))
	}
	if len(w.Files) > 0 {
		if found := t.foundRuntime(); found != service.For(m) {
			s.Append(found.Disable())
		}
		t.setWritten(true)
	}
	if len(w.Files) > 0 && t.hasNewUnit() {
		s.Append(service.EnableNewUnit(paths.Unit))
	} else if len(w.Files) > 0 || len(w.Leaves) == 0 {
		s.Append(service.For(m).Reload())
	}
	return t.change(ctx, s.Code())
}

//go:embed scripts/remove_programs.sh
var removeProgramsScript shell.File

// uninstall removes the record last, because a second try knows by it that the host is this cluster's.
func (t task) uninstall(ctx context.Context) error {
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	var s shell.Script
	s.Append(removeSchedule(paths), removeStaging(m))
	s.Add("rm -f %s", []string{paths.Unit, paths.Env, paths.YAML, paths.CA, paths.Server.Cert, paths.Server.Key, paths.Peer.Cert, paths.Peer.Key,
		paths.DiscoveryCA, paths.Discovery.Cert, paths.Discovery.Key})
	s.Add("rm -f %s", paths.AuthFiles())
	s.Add("rmdir %s 2>/dev/null || :", []string{path.Dir(paths.CA), path.Dir(paths.Env)})
	s.Append(service.For(m).Forget())
	s.Append(removeProgramsScript.Call(shell.Vars{"links": paths.Links, "releases": paths.Releases}))
	s.Add("rm -rf %s", paths.Home)
	return t.change(ctx, s.Code())
}
