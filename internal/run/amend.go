package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/snapshot"
)

// scratchFile names a file in a private folder that lasts as long as the run.
func (r *Runner) scratchFile(name string) (path string, err error) {
	if r.scratch == nil {
		if r.scratch, err = snapshot.NewScratch(r.ScratchParent); err != nil {
			return "", err
		}
	}
	return filepath.Join(r.scratch.Dir, name), nil
}

func (r *Runner) removeScratch() {
	if r.scratch != nil {
		r.scratch.Remove()
	}
}

// amendSnapshot makes the copy that the later steps send to the hosts.
func (t task) amendSnapshot(ctx context.Context, a plan.AmendSnapshot) error {
	original, err := os.Open(t.Snapshot.Path)
	if err != nil {
		return err
	}
	defer original.Close()
	amended, err := t.amend(ctx, a.Amendment, func(to io.Writer) error {
		_, err := io.Copy(to, original)
		return err
	})
	t.Snapshot = &amended
	return err
}

// amendSalvaged brings a salvaged database to the laptop and amends it there, since the host has no program for that.
func (t task) amendSalvaged(ctx context.Context, database string, a plan.Amendment) (facts.Snapshot, error) {
	amended, err := t.amend(ctx, a, func(to io.Writer) error { return t.download(ctx, snapshot.PrintWithHash(database), to) })
	if err != nil {
		return amended, err
	}
	return amended, t.change(ctx, shell.Format("rm %s", database))
}

// download has the task's host print a snapshot, and fails unless all of it has arrived.
func (t task) download(ctx context.Context, print shell.Code, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, scriptDeadline(plan.MakeNewData{}))
	defer cancel()
	host, err := t.Fleet.Host(ctx, t.seat.SSH)
	if err != nil {
		return err
	}
	return snapshot.Verified(to, func(w io.Writer) error { return host.Stream(ctx, string(print), nil, w, io.Discard) })
}

// amend makes an amended database from what fill writes.
func (t task) amend(ctx context.Context, planned plan.Amendment, fill func(io.Writer) error) (facts.Snapshot, error) {
	a := snapshot.Amendment{EndsLogins: planned.EndsLogins, Bump: planned.Bump}
	var err error
	if planned.Live != nil {
		a.Patroni = planned.Live.Patroni
		if a.Live, err = t.liveAccounts(ctx, *planned.Live); err != nil {
			return facts.Snapshot{}, err
		}
	}
	if a.Live == nil && planned.Known != nil {
		// If no password was ever replaced, the database cannot have an old one.
		a.KeepPasswords = len(t.journal.EndedPasswords) == 0
		if a.Known, err = t.completeKnownAuth(*planned.Known); err != nil {
			return facts.Snapshot{}, err
		}
	}
	path, err := t.scratchFile("amended.db")
	if err != nil {
		return facts.Snapshot{}, err
	}
	return snapshot.Amend(ctx, path, fill, a)
}

// liveAccounts reads the old cluster's users from a snapshot, because etcd's API does not give out their passwords.
// It returns nil if that fails and the operator has asked to do without the live data.
func (t task) liveAccounts(ctx context.Context, live facts.Present) (*snapshot.Accounts, error) {
	if !live.Denied && live.Auth.IsEmpty() {
		return &snapshot.Accounts{}, nil
	}
	accounts, err := t.readLiveAccounts(ctx, live.Denied)
	switch {
	case err == nil || ctx.Err() != nil:
		return &accounts, err
	case t.Job.SkipBackup:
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
	fetch := func(w io.Writer) error { return t.client(source.Seat).Snapshot(ctx, w, t.progress) }
	tries := 1
	if isDenied {
		// The member's file is copied instead. That works only if it does not change meanwhile.
		database := source.Host.Settings().Get("data-dir") + "/member/snap/db"
		fetch = func(w io.Writer) error { return t.on(source.Seat).download(ctx, snapshot.PrintWithHash(database), w) }
		tries = 5
	}
	path, err := t.scratchFile("live.db")
	if err != nil {
		return snapshot.Accounts{}, err
	}
	defer os.Remove(path)
	for range tries {
		if _, err = snapshot.Save(path, fetch); err == nil {
			return snapshot.ReadAccounts(path)
		}
	}
	return snapshot.Accounts{}, err
}

// completeKnownAuth adds the hashes of the passwords that are here or have yet to be made, and puts the result in the journal.
func (t task) completeKnownAuth(known facts.AppliedAuth) (*facts.AppliedAuth, error) {
	var unhashed []string
	for _, user := range known.Users {
		if user.Password && user.Hash == "" && t.PasswordOf(user.Name) != facts.Elsewhere {
			unhashed = append(unhashed, user.Name)
		}
	}
	passwords, err := t.passwordsFor(unhashed)
	if err != nil {
		return nil, err
	}
	t.addPasswordsToJournal(passwords)
	t.journal.Auth, err = withHashes(known, passwords)
	return t.journal.Auth, err
}

// checkPresent is the last look at the old cluster before it stops.
func (t task) checkPresent(ctx context.Context, a plan.CheckPresent) error {
	present, err := observe.Present(ctx, t.Fleet, t.World)
	// Without Patroni, a cluster that has failed meanwhile has nothing newer to tell.
	if err != nil && !a.CarriesPatroni || err == nil && present.Digest() == a.Carried {
		return ctx.Err()
	}
	if err == nil {
		err = errors.New("they have changed since the new data was made")
	}
	return facts.Refusal(checkname.Snapshot, "", facts.Printable(fmt.Sprintf("The live users and Patroni's keys cannot be carried over: %v.", err)),
		facts.Say("No data was replaced. Run the restore again.").Running(t.Job.Args()...))
}
