package run

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

//go:embed scripts/salvage.sh
var salvageScript shell.File

// salvage leaves the stopped member's own database in the staging folder, with every entry of its log applied.
func (t task) salvage(ctx context.Context, from facts.Copy) error {
	m := t.seat.Member
	dir, _ := staging(m)
	tail, err := observe.LogTail(ctx, t.Fleet, t.seat, from.WALDir)
	if err != nil {
		return fmt.Errorf("its log cannot be read (%w); add --lost %s to try another member, or restore a backup", err, m.Name)
	}
	host, err := t.Fleet.Host(ctx, m.SSH)
	if err != nil {
		return err
	}
	if err := host.Put(ctx, dir+"/records", bytes.NewReader(tail.CommitAll())); err != nil {
		return err
	}
	return t.change(ctx, salvageScript.Call(shell.Vars{
		"staging": dir, "etcd": render.Program(m, "etcd"), "name": m.Name, "data_dir": from.Dir, "wal_dir": from.WALDir,
		"quota": strconv.FormatInt(t.seat.Host.Settings().Quota(), 10), "log_size": strconv.FormatInt(tail.Size, 10),
	}))
}
