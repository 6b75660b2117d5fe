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
	if folders := amended.Contents.Patroni; len(folders) > 0 {
		t.note("%s", facts.Printable("Patroni's keys under "+facts.Join(folders)+" are left out."))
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
		if a.Accounts, err = t.liveAccounts(ctx, planned); err != nil {
			return facts.Snapshot{}, err
		}
	}
	if a.Accounts == nil && planned.Known != nil {
		a.Accounts = t.accountsOnDisks(ctx, planned.Disks)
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
		facts.Say("No data was replaced. Run the restore again.").RunningJob(a.Again))
}
