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
func (d *newData) scratchFile(name string) (path string, err error) {
	if d.scratch == nil {
		d.scratch, err = snapshot.NewScratch(d.scratchParent)
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(d.scratch.Dir, name), nil
}

func (d *newData) removeScratch() {
	if d.scratch != nil {
		d.scratch.Remove()
	}
}

// amendSnapshot makes the copy that the later steps send to the hosts.
func (d *newData) amendSnapshot(ctx context.Context, sh hostShell, a plan.AmendSnapshot) error {
	original, err := os.Open(d.world.Snapshot.Path)
	if err != nil {
		return err
	}
	defer original.Close()
	amended, err := d.amend(ctx, sh, a.Amendment, func(to io.Writer) error {
		_, err := io.Copy(to, original)
		return err
	})
	d.world.Snapshot = &amended
	return err
}

// amendSalvaged brings a salvaged database to the laptop and amends it there, since the host has no program for that.
func (d *newData) amendSalvaged(ctx context.Context, sh hostShell, database string, a plan.Amendment) (facts.Snapshot, error) {
	amended, err := d.amend(ctx, sh, a, func(to io.Writer) error { return sh.download(ctx, snapshot.PrintWithHash(database), to) })
	if err != nil {
		return amended, err
	}
	if folders := amended.Contents.Patroni; len(folders) > 0 {
		sh.note("%s", facts.Printable("Patroni's keys under "+facts.Join(folders)+" are left out."))
	}
	return amended, sh.change(ctx, shell.Format("rm %s", database))
}

// amend makes an amended database from what fill writes.
func (d *newData) amend(ctx context.Context, sh hostShell, planned plan.Amendment, fill func(io.Writer) error) (facts.Snapshot, error) {
	a := snapshot.Amendment{EndsLogins: planned.EndsLogins, Bump: planned.Bump}
	var err error
	if planned.Live != nil {
		a.Patroni = planned.Live.Patroni
		a.Accounts, err = d.liveAccounts(ctx, sh, planned)
		if err != nil {
			return facts.Snapshot{}, err
		}
	}
	if a.Accounts == nil && planned.Known != nil {
		a.Accounts = d.accountsOnDisks(ctx, sh, planned.Disks)
		// If no password was ever replaced, the database cannot have an old one.
		a.KeepPasswords = len(d.journal.EndedPasswords) == 0
		a.Known, err = d.users.completeKnownAuth(*planned.Known)
		if err != nil {
			return facts.Snapshot{}, err
		}
	}
	path, err := d.scratchFile("amended.db")
	if err != nil {
		return facts.Snapshot{}, err
	}
	return snapshot.Amend(ctx, path, fill, a)
}

// checkPresent is the last look at the old cluster before it stops.
func checkPresent(ctx context.Context, sh hostShell, world *facts.World, a plan.CheckPresent) error {
	present, err := observe.Present(ctx, sh.fleet, *world)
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
