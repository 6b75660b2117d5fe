package run

import (
	"context"
	_ "embed"
	"path"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
)

//go:embed scripts/data_functions.sh
var dataFunctions shell.File

func setAside(ctx context.Context, sh hostShell, a plan.SetAside) error {
	call := shell.Format("set_aside %s %s", asideName(), dataFolders(sh.seat, a.Dirs))
	if a.Purge {
		call = shell.Format("purge %s", dataFolders(sh.seat, a.Dirs))
	}
	return changeAndNoteAside(ctx, sh, dataFunctions.Functions()+call)
}

// retireLoneEtcd is one script, because the keys of a stopped etcd cannot be counted: a run that
// ended between the two parts could not be resumed.
func (m member) retireLoneEtcd(ctx context.Context, a plan.RetireLoneEtcd) error {
	stop := m.forBothRuntimes(service.Runtime.Disable) + m.forBothRuntimes(service.Runtime.Stop)
	call := shell.Format("set_aside %s %s", asideName(), dataFolders(m.seat, a.Dirs))
	out, err := m.changeAndRead(ctx, dataFunctions.Functions()+stop+call)
	for _, dir := range observe.Lines(out) {
		m.note("The data of the etcd that ran on %s is kept there in %s.", m.seat.Address, dir)
	}
	return err
}

// asideName is the name of a new folder for data that is set aside.
func asideName() string { return "set-aside-" + time.Now().UTC().Format("20060102-150405.000") }

// dataFolders lists a parent and a name for each folder that holds the data of these data folders.
// That includes a log that is kept elsewhere.
func dataFolders(seat facts.Seat, dataDirs []string) []string {
	var pairs []string
	for _, dir := range dataDirs {
		if wal := seat.Host.Stores[dir].WALDir; wal != "" && wal != dir+"/member/wal" {
			pairs = append(pairs, path.Dir(wal), path.Base(wal))
		}
		if nested := seat.NestedDataDir(); nested != "" && dir == path.Join(seat.DataDir, nested) {
			// It goes as a whole, since the member's data folder may hold nothing else.
			pairs = append(pairs, seat.DataDir, nested)
		} else {
			pairs = append(pairs, dir, "member")
		}
	}
	return pairs
}

// changeAndNoteAside runs code that calls set_aside, and tells the operator where the data is, even if the code fails.
func changeAndNoteAside(ctx context.Context, sh hostShell, code shell.Code) error {
	out, err := sh.changeAndRead(ctx, code)
	for _, dir := range observe.Lines(out) {
		sh.note("The data of %s is kept in %s on %s.", sh.seat.Name, dir, sh.seat.Address)
	}
	return err
}
