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
	"etcdwiz/internal/shell"
)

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
	var patterns []string
	for _, m := range members {
		patterns = append(patterns, "-e", fmt.Sprintf("%x", m.ID))
	}
	if len(patterns) == 0 {
		return false
	}
	_, err := f.Run(ctx, s.SSH, shell.Format("cd %s && LC_ALL=C grep -qsF %s member/snap/db set-aside-*/member/snap/db", s.DataDir, patterns))
	return err == nil
}
