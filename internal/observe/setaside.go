package observe

import (
	"context"
	_ "embed"
	"maps"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

//go:embed scripts/find_set_aside.sh
var findSetAsideScript shell.File

// SetAside reads the data that earlier jobs have set aside on these hosts.
func SetAside(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	ctx, cancel := context.WithTimeout(ctx, positionDeadline)
	defer cancel()
	lists.AtOnce(seats, func(_ int, s facts.Seat) {
		find := findSetAsideScript.Call(shell.Vars{"data_dir": s.DataDir, "wal_dir": render.WALDir(s.Member)})
		// A host that cannot be read has nothing to offer.
		out, _ := f.Run(ctx, s.SSH, functions+find)
		stores := map[string]facts.Store{}
		for _, part := range sections(out) {
			stores[part.argument] = withSection(stores[part.argument], part)
		}
		for _, dir := range slices.Sorted(maps.Keys(stores)) {
			found := facts.Copy{Dir: dir, Store: stores[dir], Position: readPosition(ctx, f, s, stores[dir].WALDir)}
			s.Host.SetAside = append(s.Host.SetAside, found)
		}
	})
}
