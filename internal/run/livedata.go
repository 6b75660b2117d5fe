package run

import (
	"context"
	"fmt"
	"io"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/snapshot"
)

// snapshotSource is the leader, or another member if only that one lets this login in.
func (t task) snapshotSource(ctx context.Context) (servingMember, error) {
	v := t.view(ctx)
	source, err := v.leader()
	allowed, found := v.findServing(func(s servingMember) bool { return !s.Denied })
	if source.Denied && found {
		source = allowed
	}
	return source, err
}

// saveSnapshot saves the cluster's data in the state folder, and returns the file. reason ends the file's name.
func (t task) saveSnapshot(ctx context.Context, reason string, recipients []string) (string, error) {
	source, err := t.snapshotSource(ctx)
	if err != nil {
		return "", err
	}
	file, err := t.Folder.NewSnapshot(reason, len(recipients) > 0)
	if err != nil {
		return "", err
	}
	_, err = snapshot.Destination{Place: file, Recipients: recipients}.Save(ctx, func(w io.Writer) error { return t.client(source.Seat).Snapshot(ctx, w, t.progress) })
	return file, err
}

func (t task) saveLiveData(ctx context.Context, a plan.SaveLiveData) error {
	file, err := t.saveSnapshot(ctx, "before-restore", a.Recipients)
	if err == nil {
		if len(a.Recipients) == 0 {
			t.plainLiveData = file
		}
		t.note("The data from before the restore is saved as %s.", file)
		return nil
	}
	const outcome = "The live data is then only set aside on the hosts."
	return facts.Refusal(checkname.Backup, "", facts.Printable(fmt.Sprintf("The live data was not saved, so it was not replaced: %v", err)),
		facts.Say("Mend that and try again, or add --skip-backup. "+outcome).
			OnScreens(`Mend that and try again, or restore with "do not save it". `+outcome).
			RunningJob(a.Without))
}
