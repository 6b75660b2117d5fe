package run

import (
	"context"
	"path"
	"slices"
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/release"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// stagingName is the folder, inside the data folder and the WAL folder, where new data is made.
// It is on their file systems, so that putting the data in place is a rename.
const stagingName = "restore-staging"

func staging(m spec.Member) (data, wal string) {
	if data = path.Join(m.DataDir, stagingName); m.WALDir != "" {
		wal = path.Join(m.WALDir, stagingName)
	}
	return data, wal
}

func removeStaging(m spec.Member) shell.Code {
	data, wal := staging(m)
	return shell.Format("rm -rf %s\n", slices.DeleteFunc([]string{data, wal}, func(p string) bool { return p == "" }))
}

func (t task) discardNewData(ctx context.Context) error {
	return t.change(ctx, shell.Format("rm -f %s\n", render.Paths(t.seat.Member).Restored)+removeStaging(t.seat.Member))
}

// makeNewData makes a founder's new data. It leaves nothing behind if it fails.
func (t task) makeNewData(ctx context.Context, a plan.MakeNewData) error {
	m := t.seat.Member
	dir, wal := staging(m)
	err := t.change(ctx, shell.Format(`[ -x %s ] || { echo %[1]s" is missing; put the one from etcd "%s" there" >&2; exit 1; }
rm -f %s
%smkdir -m 700 %s`, restorer(m), m.Version, render.Paths(m).Restored, removeStaging(m), dir))
	if err != nil {
		return err
	}
	var s shell.Script
	s.Add("cd %s; umask 077", dir)
	unchecked := a.Salvage
	if a.Salvage {
		s.Add("%s", t.salvage())
	} else {
		unchecked = t.Snapshot.Copied
		err = t.upload(ctx, whole(release.File{Path: t.Snapshot.Path, Size: t.Snapshot.Size}, dir+"/db"))
		s.Add("%s", verifyUpload([]string{"db"}, []string{t.Snapshot.SHA256}))
	}
	s.Add("%s >&2; rm db", restoreCommand(m, a.Restoration, unchecked))
	made := []string{"new/member"}
	if wal != "" {
		s.Add("mkdir %s; mv new/member/wal %[1]s", wal)
		made = append(made, wal+"/wal")
	}
	s.Add("chown -R %s %s; find %[2]s -exec sync {} +", owner(m.User), made)
	s.Add("%s", put(render.File{Path: render.Paths(m).Restored, Content: []byte(a.Marker(facts.Prepared)), Mode: 0o600}))
	if err == nil {
		err = t.change(ctx, s.Code())
	}
	if err != nil && ctx.Err() == nil {
		_ = t.discardNewData(ctx)
	}
	return err
}

// restorer is the program that makes a member's data from a snapshot.
func restorer(m spec.Member) string {
	if render.Version(m).Has(settings.EtcdutlAlone) {
		return render.Program(m, "etcdutl")
	}
	return render.Program(m, "etcdctl")
}

func restoreCommand(m spec.Member, r facts.Restoration, unchecked bool) []string {
	command := []string{"env", "ETCDCTL_API=3", restorer(m)}
	founders := settings.List{{Name: "initial-cluster", Value: r.Founders}}.InitialCluster()
	command = append(command, "snapshot", "restore", "db", "--data-dir", "new", "--name", m.Name, "--initial-cluster", r.Founders,
		"--initial-cluster-token", r.Token, "--initial-advertise-peer-urls", founders.Get(m.Name))
	if unchecked {
		command = append(command, "--skip-hash-check")
	}
	if r.Bump > 0 {
		command = append(command, "--bump-revision", strconv.FormatInt(r.Bump, 10), "--mark-compacted")
	}
	return command
}

// salvage is code that leaves a stopped member's database in ./db, with all of its log applied.
// For that, etcd runs once on a copy, alone and on sockets that only root can reach. Under
// another name it is not taken for the member.
func (t task) salvage() shell.Code {
	m := t.seat.Member
	flags := []string{
		"--force-new-cluster", "--name", m.Name, "--data-dir", "copy", "--quota-backend-bytes", strconv.FormatInt(t.seat.Host.Settings().Quota(), 10),
		"--listen-peer-urls", "unix://peer:1", "--listen-client-urls", "unix://client:1", "--advertise-client-urls", "unix://client:1",
	}
	return shell.Format(`mkdir -p copy/member; cp -a %s copy/member/snap; cp -aT %s copy/member/wal
ln -s %s salvage; : >log
timeout 240 ./salvage %s >log 2>&1 & pid=$!
until grep -q 'ready to serve client requests' log; do
  kill -0 $pid 2>/dev/null || { { grep -E -m 2 '^panic: |"level":"(fatal|panic)"| C [|] ' log || tail -n 4 log; } | sed 's/,"stacktrace":.*/}/' >&2; echo "etcd does not start on this member's data; add --lost "%s" to try another, or restore a backup" >&2; exit 1; }
  sleep 0.1
done
kill $pid; wait $pid || :
mv copy/member/snap/db db; rm -rf copy`, m.DataDir+"/member/snap", t.seat.Store().WALDir, render.Program(m, "etcd"), flags, m.Name)
}

// swapData sets the old data aside, and moves the new into its place. It skips what an earlier try has done.
func (t task) swapData(ctx context.Context, a plan.SwapData) error {
	m := t.seat.Member
	dir, wal := staging(m)
	var s shell.Script
	s.Add("if [ ! -e %s/cleared ]; then [ -d %[1]s/new/member ]\n%s: >%[1]s/cleared; sync %[1]s; fi", dir, t.asideCode(plan.SetAside{Dirs: a.Dirs}))
	move := func(from, to string) {
		s.Add("[ ! -d %s ] || mv -T %[1]s %s; sync %s\n%s", from, to, path.Dir(to), relabel([]string{"-R", to}))
	}
	if wal != "" {
		move(wal+"/wal", render.WALDir(m))
	} else if adopted := render.WALDir(m); adopted != m.DataDir+"/member/wal" {
		move(dir+"/new/member/wal", adopted)
	}
	move(dir+"/new/member", m.DataDir+"/member")
	s.Add("%s%s%s", put(render.File{Path: render.Paths(m).Restored, Content: []byte(a.Marker(facts.Placed)), Mode: 0o600}), removeStaging(m), t.runtime().Reload())
	return t.noteAside(t.changeAndRead(ctx, s.Code()))
}
