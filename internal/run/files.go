package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"time"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// put is code that lands files whole or not at all. The temporary names begin with a dot, which
// systemd and kubelet pass over.
func put(files ...render.File) shell.Code {
	if len(files) == 0 {
		return ""
	}
	var fill, move shell.Script
	var dirs, temps, paths []string
	sums := ""
	for _, f := range files {
		temp := path.Join(path.Dir(f.Path), "."+path.Base(f.Path)+".etcdwiz")
		fill.Add("printf %%s %s >%s", string(f.Content), temp)
		if account := cmp.Or(f.Owner, f.Group); account != "" {
			fill.Add(`chown %s:"$(id -g %s 2>/dev/null || echo %[2]s)" %s`, cmp.Or(f.Owner, "0"), account, temp)
		}
		if f.Mode != 0o600 {
			fill.Add("chmod %s %s", fmt.Sprintf("%o", f.Mode), temp)
		}
		move.Add("mv -fT %s %s", temp, f.Path)
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(f.Content), temp)
		temps, paths = append(temps, temp), append(paths, f.Path)
		if !slices.Contains(dirs, path.Dir(f.Path)) {
			dirs = append(dirs, path.Dir(f.Path))
		}
	}
	return shell.Format("mkdir -p %s; rm -f %s; umask 077\n%sumask 022; printf %%s %s | sha256sum -c --quiet >&2; sync %[2]s\n%[5]s%ssync %[1]s\n",
		dirs, temps, fill.Code(), sums, move.Code(), relabel(slices.Concat(dirs, paths)))
}

// relabel gives paths the SELinux labels that their places call for, on a host that has SELinux.
func relabel(paths []string) shell.Code {
	return shell.Format("! command -v restorecon >/dev/null || restorecon %s\n", paths)
}

func (t task) prepare(ctx context.Context) error {
	m := t.seat.Member
	var s shell.Script
	if _, known := m.UID(); !known {
		s.Add(`getent passwd %s >/dev/null || {
  group=-U; ! getent group %[1]s >/dev/null || group="-g "%[1]s
  useradd -r -M $group -d %s -s /sbin/nologin %[1]s
  sync /etc/passwd /etc/group /etc
}`, m.User, m.DataDir)
	}
	// A member that has data may be running as another user, and gets the folders at its restart.
	if t.seat.Store().HasData() && t.seat.Host.Process != nil && t.seat.Store().ClusterID == t.journal.ClusterID {
		return t.change(ctx, s.Code())
	}
	for _, dir := range []string{m.DataDir, m.WALDir} {
		if dir != "" {
			s.Add(`mkdir -p %s; chown %s %[1]s; chmod 700 %[1]s; %[3]s`, dir, owner(m.User), relabel([]string{dir}))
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
		s.Add("%s", keepOriginals(paths, append(originals, t.seat.Host.Pod.File)))
	}
	s.Add("%s%s", keepPrevious(paths, replaced, w.Trial), put(files...))
	if len(w.Remove) > 0 {
		s.Add("rm -f %s", w.Remove)
	}
	// A folder that was there before may be closed to etcd's user.
	s.Add(`for p in %s; do [ ! -d "$p" ] || chmod go+x "$p"; done`, []string{path.Dir(paths.Env), path.Dir(paths.CA)})
	if len(w.Files) > 0 && !m.Source.IsOnHost() {
		s.Add("%s", link(m))
	}
	if len(w.Files) > 0 {
		if found := t.foundRuntime(); found != service.For(m) {
			s.Add("%s", found.Disable())
		}
		t.setWritten(true)
	}
	if len(w.Files) > 0 || len(w.Leaves) == 0 {
		s.Add("%s", service.For(m).Reload())
	}
	return t.change(ctx, s.Code())
}

func (t task) setAside(ctx context.Context, a plan.SetAside) error {
	return t.noteAside(t.changeAndRead(ctx, t.asideCode(a)))
}

// asideCode moves the data into a dated folder inside its own, which is always on the same file
// system and works for a mount point too.
func (t task) asideCode(a plan.SetAside) shell.Code {
	aside := "set-aside-" + time.Now().UTC().Format("20060102-150405.000")
	var s shell.Script
	s.Add(`aside() { [ -e "$1/$2" ] || return 0; mkdir -p -m 700 "$1/"%s; mv -T "$1/$2" "$1/"%[1]s"/$2"; sync "$1"; echo "$1/"%[1]s; }`, aside)
	if a.Purge {
		s.Add(`aside() { rm -rf "$1/$2" "$1"/set-aside-*; rmdir "$1" 2>/dev/null || :; }`)
	}
	for _, dir := range a.Dirs {
		if wal := t.seat.Host.Stores[dir].WALDir; wal != "" && wal != dir+"/member/wal" {
			s.Add("aside %s %s", path.Dir(wal), path.Base(wal))
		}
		s.Add("aside %s member", dir)
	}
	return s.Code()
}

func (t task) noteAside(out string, err error) error {
	for _, dir := range lines(out) {
		t.note("The data of %s is kept in %s on %s.", t.seat.Name, dir, t.seat.Address)
	}
	return err
}

// uninstall removes the record last: until then, a second try knows the host for one of ours.
func (t task) uninstall(ctx context.Context) error {
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	var s shell.Script
	s.Add("%s%s", unschedule(paths), removeStaging(m))
	s.Add("rm -f %s", []string{paths.Unit, paths.Env, paths.YAML, paths.CA, paths.Server.Cert, paths.Server.Key, paths.Peer.Cert, paths.Peer.Key,
		paths.DiscoveryCA, paths.Discovery.Cert, paths.Discovery.Key})
	s.Add("rmdir %s 2>/dev/null || :", []string{path.Dir(paths.CA), path.Dir(paths.Env)})
	s.Add("%s", service.For(m).Forget())
	s.Add(`for p in %s/etcd*; do case $(readlink "$p") in %s/*) rm "$p" ;; esac; done`, paths.Links, paths.Releases)
	s.Add("rm -rf %s %s", paths.Releases, paths.Home)
	return t.change(ctx, s.Code())
}
