package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/snapshot"
)

// liveAccounts reads the old cluster's users from a snapshot, because etcd's API does not give out their passwords.
// It returns nil if that fails and the operator has asked to do without the live data.
func (t task) liveAccounts(ctx context.Context, planned plan.Amendment) (*snapshot.Accounts, error) {
	live := planned.Live
	if !live.Denied && live.Auth.IsEmpty() {
		return &snapshot.Accounts{}, nil
	}
	accounts, err := t.readLiveAccounts(ctx, live.Denied)
	switch {
	case err == nil || ctx.Err() != nil:
		return &accounts, err
	case planned.MayDoWithoutLive:
		t.note("%s", facts.Printable(fmt.Sprintf("The live users could not be read: %v. The journal and the file decide or, if etcdwiz does not keep the users, the snapshot.", err)))
		return nil, nil
	}
	fix := fixAndRerun
	if live.Denied {
		fix = facts.ActAsRoot
	}
	return nil, facts.Refusal(checkname.Auth, "", facts.Printable(fmt.Sprintf("The live users could not be read, so nothing was replaced: %v", err)),
		fix.Then(facts.Say("If they cannot be had, --skip-backup goes on without them.")))
}

func (t task) readLiveAccounts(ctx context.Context, isDenied bool) (snapshot.Accounts, error) {
	if t.plainLiveData != "" {
		return snapshot.ReadAccounts(t.plainLiveData)
	}
	source, err := t.snapshotSource(ctx)
	if err != nil {
		return snapshot.Accounts{}, err
	}
	if isDenied {
		return t.readAccountsOnDisk(ctx, source.Seat)
	}
	return t.readAccounts(func(w io.Writer) error { return t.client(source.Seat).Snapshot(ctx, w, t.progress) })
}

// accountsOnDisks reads those of the first node whose database is whole. It returns nil if none is.
func (t task) accountsOnDisks(ctx context.Context, nodes []string) *snapshot.Accounts {
	seats := t.AllSeats()
	for _, node := range nodes {
		at := slices.IndexFunc(seats, func(s facts.Seat) bool { return s.Name == node })
		accounts, err := t.readAccountsOnDisk(ctx, seats[at])
		if err == nil {
			return &accounts
		}
	}
	if len(nodes) > 0 && ctx.Err() == nil {
		t.note("The old data cannot be read, so root's password and any users that etcdwiz has not made are the snapshot's. etcdwiz users lists them.")
	}
	return nil
}

// readAccountsOnDisk copies a member's database. That works only if the file does not change meanwhile, so it is tried several times.
func (t task) readAccountsOnDisk(ctx context.Context, s facts.Seat) (accounts snapshot.Accounts, err error) {
	database := cmp.Or(s.Host.Settings().Get("data-dir"), s.DataDir) + "/member/snap/db"
	tries := 1
	if s.Host.Process != nil {
		tries = 5
	}
	for range tries {
		accounts, err = t.readAccounts(func(w io.Writer) error { return t.on(s).download(ctx, snapshot.PrintWithHash(database), w) })
		if err == nil {
			break
		}
	}
	return accounts, err
}

// readAccounts reads them from the snapshot that fetch writes.
func (t task) readAccounts(fetch func(io.Writer) error) (snapshot.Accounts, error) {
	path, err := t.scratchFile("live.db")
	if err != nil {
		return snapshot.Accounts{}, err
	}
	defer os.Remove(path)
	if _, err := snapshot.Save(path, fetch); err != nil {
		return snapshot.Accounts{}, err
	}
	return snapshot.ReadAccounts(path)
}
