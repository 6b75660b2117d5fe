package run

import (
	"context"
	_ "embed"
	"path"
	"time"

	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
)

//go:embed scripts/data_functions.sh
var dataFunctions shell.File

func (t task) setAside(ctx context.Context, a plan.SetAside) error {
	call := shell.Format("set_aside %s %s", asideName(), t.dataFolders(a.Dirs))
	if a.Purge {
		call = shell.Format("purge %s", t.dataFolders(a.Dirs))
	}
	out, err := t.changeAndRead(ctx, dataFunctions.Functions()+call)
	t.noteAside(out)
	return err
}

// asideName is the name of a new folder for data that is set aside.
func asideName() string { return "set-aside-" + time.Now().UTC().Format("20060102-150405.000") }

// dataFolders lists a parent and a name for each folder that holds the data of these data folders.
// That includes a log that is kept elsewhere.
func (t task) dataFolders(dataDirs []string) []string {
	var pairs []string
	for _, dir := range dataDirs {
		if wal := t.seat.Host.Stores[dir].WALDir; wal != "" && wal != dir+"/member/wal" {
			pairs = append(pairs, path.Dir(wal), path.Base(wal))
		}
		pairs = append(pairs, dir, "member")
	}
	return pairs
}

// noteAside tells the operator where the data is, from what set_aside has printed.
func (t task) noteAside(out string) {
	for _, dir := range lines(out) {
		t.note("The data of %s is kept in %s on %s.", t.seat.Name, dir, t.seat.Address)
	}
}
