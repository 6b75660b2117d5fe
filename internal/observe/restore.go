package observe

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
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
	withLog := lists.Where(seats, func(s facts.Seat) bool { return s.Store().HasLog() })
	lists.AtOnce(withLog, func(_ int, s facts.Seat) {
		const nothingFound = "1"
		search := shell.Format(`LC_ALL=C grep -qsF -e %s -e %s %s/member/snap/db %s/*.wal; printf $?`, inDatabase, inLog, s.DataDir, s.Store().WALDir)
		status, _ := f.Run(ctx, s.SSH, search)
		s.Host.MayHavePatroni = status != nothingFound
	})
}

// compareDeadline is for all that the hosts are asked, which may include reading whole databases.
const compareDeadline = time.Minute

// Compare sets the world's snapshot beside the cluster. It returns nil if that does not serve.
func Compare(ctx context.Context, f *fleet.Fleet, w facts.World) *facts.Comparison {
	serving := w.ServingSeats()
	if len(serving) == 0 {
		return nil
	}
	c := &facts.Comparison{}
	info, err := os.Stat(w.Snapshot.Path)
	if err == nil {
		c.Age = w.Now.Sub(info.ModTime())
	}
	contents := w.Snapshot.Contents

	ctx, cancel := context.WithTimeout(ctx, compareDeadline)
	defer cancel()
	client := f.Client(serving[0].SSH, serving[0].Host.Etcd.URL)
	tally, err := client.Tally(ctx)
	if err == nil {
		c.Live = &tally
	}
	if contents.SharesMember(w.Members()) {
		return c
	}
	// A restore onto other hosts leaves no trace but the keys. Without one, equal keys are only chance.
	wasRestored := w.Journal.Revision > 0
	c.Ancestor = wasRestored && hasAnyKey(ctx, client, contents.Newest) ||
		slices.ContainsFunc(serving, func(s facts.Seat) bool { return remembersAny(ctx, f, s, contents.Members) })
	return c
}

// hasAnyKey reports whether one of the keys exists, and was created at the same revision.
func hasAnyKey(ctx context.Context, client *etcd.Client, keys []facts.CreatedKey) bool {
	return slices.ContainsFunc(keys, func(key facts.CreatedKey) bool {
		created, err := client.CreatedAt(ctx, key.Name)
		return err == nil && created == key.Revision
	})
}

// remembersAny reports whether a host's database, or one that was set aside there, names one of the members.
// etcd keeps the ID of every member that it has removed, as text.
func remembersAny(ctx context.Context, f *fleet.Fleet, s facts.Seat, members []facts.Member) bool {
	patterns := lists.FlatMap(members, func(m facts.Member) []string { return []string{"-e", fmt.Sprintf("%x", m.ID)} })
	if len(patterns) == 0 {
		return false
	}
	_, err := f.Run(ctx, s.SSH, shell.Format("cd %s && LC_ALL=C grep -qsF %s member/snap/db set-aside-*/member/snap/db", s.DataDir, patterns))
	return err == nil
}

// formerPortWait is how long a former host's client port gets to answer.
const formerPortWait = 2 * time.Second

// FormerHosts reads the hosts that have held the cluster's members. If SSH fails on one, its client port is
// tried from the first of the new hosts.
func FormerHosts(ctx context.Context, f *fleet.Fleet, former []spec.Member, newSeats []facts.Seat) facts.Hosts {
	hosts := All(ctx, f, former)
	lists.AtOnce(hosts, func(i int, h *facts.Host) {
		if h.Failure != nil && len(newSeats) > 0 {
			h.PortAnswers = connectFrom(ctx, f, newSeats[0].SSH, former[i].ClientAddress(), formerPortWait) == facts.Open
		}
	})
	return hosts
}
