package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

func (f *fake) Backup(ctx context.Context, _ *spec.Cluster, out snapshot.Destination, progress engine.Transfer) (engine.Saved, error) {
	f.savedTo = out
	progress("etcd2", 25e6, 100e6)
	return engine.Saved{Node: "etcd2", Snapshot: facts.Snapshot{Path: "snapshots/a.db", Revision: 17, Size: 100e6}}, f.download(ctx)
}

func (f *fake) Backups(context.Context, *spec.Cluster) (report.Backups, error) {
	return report.NewBackups([]facts.Backup{{Path: "/b/etcd1-old.db"}, {Path: "/b/etcd2-new.db"}}, facts.Findings{{Severity: facts.Error, Summary: "etcd3 does not answer."}}), nil
}

func (f *fake) Fetch(_ context.Context, _ *spec.Cluster, name string, _ snapshot.Destination, _ engine.Transfer) (engine.Saved, error) {
	return engine.Saved{Snapshot: facts.Snapshot{Path: "fetched" + name}}, nil
}

func TestABackupShowsItsProgressAndCanBeCalledOff(t *testing.T) {
	story(t, func(o *operator) {
		release, ended := make(chan struct{}), error(nil)
		o.engine.download = func(ctx context.Context) error {
			ended = wait(ctx, release)
			return ended
		}
		o.watchFile(commented)
		o.sees("no backup")
		o.press("b")
		o.sees("etcd2 ▓▓▓▓▓░", "25 MB of 100 MB")
		o.press("esc")
		o.expect("the download's end", fmt.Sprint(ended), context.Canceled.Error())
		o.press("b")
		close(release)
		o.idle()
		o.sees("SHA-256 is verified", "snapshots/a.db", "Revision 17")
		o.press("enter")
		s := healthy(o.engine.saved)
		s.LastBackup = s.At.Add(-3 * time.Hour)
		o.report(s)
		o.sees("backup 3 h ago")

		o.engine.download = func(context.Context) error { return fmt.Errorf("the disk is full") }
		o.press("b")
		o.sees("disk is full")
		o.seesNo("verified")
	})
}

func TestAFetchedBackupIsOfferedForARestore(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Fetch a backup")
		o.sees("▸ etcd2-new.db", "etcd3 does not answer")
		o.press("down enter")
		o.sees("fetched/b/etcd1-old.db")
		o.press("enter")
		o.choose("Restore")
		o.press("tab right enter")
		job := o.engine.jobs[0].(*jobs.Restore)
		o.expect("job", fmt.Sprint(jobs.KindOf(job), " ", filepath.Base(job.File), " ", job.Copied), "restore etcd1-old.db true")
	})
}

func TestSchedulingBackupsEditsTheFile(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Schedule backups")
		o.press("6 enter")
		o.sees("is not an interval")
		o.press("H tab 0 enter")
		o.sees("1 or more")
		o.press("backspace 7 enter")
		o.sees("a backup every 6h")
		o.fileIs(commented)
		time.Sleep(repeatGap)
		o.press("enter")
		o.fileIs(commented + "backup:\n  every: 6h\n  keep: 7\n")
		o.press("enter")
		o.choose("Schedule backups")
		o.press("backspace backspace enter")
		o.fileIs(commented)
	})
}

func TestRecoveryIsOfferedWithoutAQuorumAndWantsEachNameTyped(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.amend = func(_ context.Context, p *engine.Preview) {
			p.Plan.Confirmations = []plan.Confirmation{{Word: "prod"}, {Word: "etcd2"}, {Word: "etcd3"}}
		}
		o.watchFile(commented)
		o.seesNo("recover")
		s := healthy(o.engine.saved)
		s.Healthy, s.Quorum, s.Verdict = false, false, "unreachable"
		for i := range s.Members {
			s.Members[i].State = report.Unreachable
		}
		o.report(s)
		o.seesNo("recover")
		s.Members[0].State = report.NoQuorum
		o.report(s)
		o.sees("v recovers", "v recover ")
		o.press("v etcd9 enter")
		o.sees("no node etcd9")
		o.press("backspace 2 enter")
		time.Sleep(repeatGap)
		o.press("enter prod enter etcd2 enter etcd2 enter")
		o.sees("That is not etcd3")
		o.expect("steps done", fmt.Sprint(o.engine.done), "[]")
		o.press("backspace 3 enter")
		o.sees("The cluster is healthy")
		o.expect("job", o.engine.commands(), "etcdwiz recover --lost etcd2")
	})
}

func TestARestoreCanGoWithoutSavingTheLiveData(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Restore")
		o.press("tab tab right")
		o.sees("only set aside on the hosts")
		o.press("enter")
		o.expect("job", o.engine.commands(), "etcdwiz restore --skip-backup")
	})
}

func TestAnUnfinishedRestoreIsResumedWithItsFile(t *testing.T) {
	story(t, func(o *operator) {
		o.engine.saved, o.engine.localState = cluster(3), engine.Unfinished
		o.engine.pending = &jobs.Restore{File: "/safe/prod.db"}
		o.open(Options{})
		o.sees("The last run, restore /safe/prod.db, did not finish")
		o.expect("file", o.engine.jobs[0].(*jobs.Restore).File, "/safe/prod.db")
	})
}
