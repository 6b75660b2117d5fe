package run

import (
	"context"
	_ "embed"
	"fmt"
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
	data = path.Join(m.DataDir, stagingName)
	if m.WALDir != "" {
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
	dir, _ := staging(m)
	var s shell.Script
	s.Add("[ -x %s ] || fail %s", restorer(m), fmt.Sprintf("%s is missing; put the one from etcd %s there", restorer(m), m.Version))
	s.Add("rm -f %s", render.Paths(m).Restored)
	s.Append(removeStaging(m))
	s.Add("mkdir -m 700 %s", dir)
	if err := t.change(ctx, s.Code()); err != nil {
		return err
	}
	err := t.fillStaging(ctx, a)
	if err != nil && ctx.Err() == nil {
		_ = t.discardNewData(ctx)
	}
	return err
}

//go:embed scripts/make_data.sh
var makeDataScript shell.File

// fillStaging gets a database into the empty staging folder, and makes the member's data from it.
func (t task) fillStaging(ctx context.Context, a plan.MakeNewData) error {
	m := t.seat.Member
	dir, wal := staging(m)
	var s shell.Script
	source, err := t.bringDatabase(ctx, a, dir+"/db")
	if err != nil {
		return err
	}
	restore := restoreCommand(m, a.Restoration, source.Copied)
	s.Append(uploadFunctions.Functions())
	s.Append(makeDataScript.Call(shell.Vars{"staging": dir, "wal_staging": wal, "checksum": source.SHA256, "user": m.User}, restore...))
	s.Append(put(render.File{Path: render.Paths(m).Restored, Content: []byte(a.Marker(facts.Prepared)), Mode: 0o600}))
	return t.change(ctx, s.Code())
}

// bringDatabase puts the snapshot or the salvaged database at that path on the host. What it returns has no
// checksum if the database has never left the host.
func (t task) bringDatabase(ctx context.Context, a plan.MakeNewData, path string) (facts.Snapshot, error) {
	send := func(s facts.Snapshot) (facts.Snapshot, error) {
		return s, t.upload(ctx, whole(release.File{Path: s.Path, Size: s.Size}, path))
	}
	if a.Salvage.Dir == "" {
		return send(*t.Snapshot)
	}
	err := t.salvage(ctx, a.Salvage)
	if err != nil || a.Amendment == nil {
		return facts.Snapshot{Copied: true}, err
	}
	amended, err := t.amendSalvaged(ctx, path, *a.Amendment)
	if err != nil {
		return amended, err
	}
	return send(amended)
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
	if r.Bump > 0 && !r.BumpedByAmendment {
		command = append(command, "--bump-revision", strconv.FormatInt(r.Bump, 10), "--mark-compacted")
	}
	return command
}

//go:embed scripts/swap_data.sh
var swapDataScript shell.File

// swapData sets the old data aside, and moves the new into its place. The member stays disabled.
func (t task) swapData(ctx context.Context, a plan.SwapData) error {
	m := t.seat.Member
	dir, walStaging := staging(m)
	var newWAL, walDir string
	switch {
	case walStaging != "":
		newWAL, walDir = walStaging+"/wal", render.WALDir(m)
	case render.WALDir(m) != m.DataDir+"/member/wal":
		// An adopted member's options name a folder for its log.
		newWAL, walDir = dir+"/new/member/wal", render.WALDir(m)
	}
	oldData := append([]string{asideName()}, t.dataFolders(a.Dirs)...)
	var s shell.Script
	s.Append(dataFunctions.Functions())
	s.Append(swapDataScript.Call(shell.Vars{
		"staging": dir, "marker": render.Paths(m).Restored, "data_dir": m.DataDir, "new_wal": newWAL, "wal_dir": walDir,
	}, oldData...))
	s.Append(put(render.File{Path: render.Paths(m).Restored, Content: []byte(a.Marker(facts.Placed)), Mode: 0o600}))
	s.Append(removeStaging(m))
	out, err := t.changeAndRead(ctx, s.Code())
	t.noteAside(out)
	return err
}
