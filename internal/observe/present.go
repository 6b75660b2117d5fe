package observe

import (
	"context"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

// presentDeadline is for each member that is asked.
const presentDeadline = 30 * time.Second

// Present asks the cluster for what a restore must carry over. It returns nil if no member serves.
func Present(ctx context.Context, f *fleet.Fleet, w facts.World) (present *facts.Present, err error) {
	var folders []string
	if w.Snapshot != nil {
		folders = w.Snapshot.Contents.Patroni
	}
	for _, s := range w.ServingSeats() {
		asking, cancel := context.WithTimeout(ctx, presentDeadline)
		present, err = f.Client(s.SSH, s.Host.Etcd.URL).Present(asking, folders)
		cancel()
		if err == nil {
			break
		}
	}
	return present, err
}

// PatroniTraces notes which members' data may hold Patroni's keys. It needs no member to answer.
func PatroniTraces(ctx context.Context, f *fleet.Fleet, seats []facts.Seat) {
	ctx, cancel := context.WithTimeout(ctx, positionDeadline)
	defer cancel()
	// The byte after a key's name begins the next field: one in the database, and another in the log.
	inDatabase, inLog := "/"+facts.PatroniInitialize+"\x10", "/"+facts.PatroniInitialize+"\x12"
	withLog := slices.DeleteFunc(slices.Clone(seats), func(s facts.Seat) bool { return !s.Store().HasLog() })
	lists.AtOnce(withLog, func(_ int, s facts.Seat) {
		const nothingFound = "1"
		search := shell.Format(`LC_ALL=C grep -qsF -e %s -e %s %s/member/snap/db %s/*.wal; printf $?`, inDatabase, inLog, s.DataDir, s.Store().WALDir)
		status, _ := f.Run(ctx, s.SSH, search)
		s.Host.MayHavePatroni = status != nothingFound
	})
}
