package tui

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/snapshot"
)

// backupsView lists every snapshot, on this machine and on the hosts, newest first.
type backupsView struct {
	awaitedTask
	dashboard     *dashboard
	saved, onHost []backup
	problems      facts.Findings
	unreached     facts.Findings
	// selected is the path of the row that the operator has moved to. Until then, the newest is selected.
	selected string
	scroll   scroller
}

// backup is one row.
type backup struct {
	path string
	// host is the node that has it, or empty for this machine.
	host string
	// kind says how it came about.
	kind string
	// at is zero if that is not known.
	at          time.Time
	size        int64
	isEncrypted bool
}

func (*backupsView) title() string { return "Backups" }

func (v *backupsView) open() {
	a, c := v.dashboard.app, v.dashboard.cluster
	v.selected, v.unreached = "", nil
	v.listSaved()
	v.spawn(a, func(ctx context.Context, post func(func())) {
		found, err := a.engine.Backups(ctx, c)
		post(func() {
			v.running, v.onHost = false, lists.Map(found.Rows, scheduledBackup)
			v.problems, v.unreached = append(v.problems, facts.Explain(err)...), found.Unreached
		})
	})
}

func (v *backupsView) listSaved() {
	saved, err := v.dashboard.app.engine.SavedSnapshots(v.dashboard.cluster)
	v.saved, v.problems = lists.Map(saved, savedBackup), facts.Explain(err)
}

func scheduledBackup(b facts.Backup) backup {
	kind := "scheduled"
	if b.IsSpared {
		kind = "of an earlier cluster"
	}
	return backup{path: b.Path, host: b.Node, kind: kind, at: b.At, size: b.Size}
}

func savedBackup(s facts.SavedSnapshot) backup {
	kind := "from " + s.Reason
	if job, isBeforeJob := strings.CutPrefix(s.Reason, "before-"); isBeforeJob {
		kind = "before " + job
	} else if s.Reason == "" {
		kind = "put here"
	}
	if s.IsEncrypted {
		kind += ", encrypted"
	}
	return backup{path: s.Path, kind: clean(kind), at: s.At, size: s.Size, isEncrypted: s.IsEncrypted}
}

// rows has a fetched backup before the one that it is a copy of.
func (v *backupsView) rows() (rows []backup, at int) {
	rows = slices.Concat(v.onHost, v.saved)
	slices.Reverse(rows)
	slices.SortStableFunc(rows, func(a, b backup) int { return b.at.Compare(a.at) })
	return rows, max(0, slices.IndexFunc(rows, func(b backup) bool { return b.path == v.selected }))
}

// onThisMachine fetches a backup that is on a host, and then goes on with the file.
func (v *backupsView) onThisMachine(b backup, next func(file string)) {
	if b.host == "" {
		next(b.path)
		return
	}
	v.fetch(b).succeeded = func(saved engine.Saved) {
		v.dashboard.app.pop()
		v.listSaved()
		v.selected = saved.Path
		next(saved.Path)
	}
}

func (v *backupsView) fetch(b backup) *resultScreen[engine.Saved] {
	d, c := v.dashboard, v.dashboard.cluster
	return d.download("Fetch", func(ctx context.Context, progress engine.Transfer) (engine.Saved, error) {
		return d.app.engine.Fetch(ctx, c, b.path, snapshot.Destination{}, progress)
	})
}

func (v *backupsView) keys() []binding {
	d := v.dashboard
	rows, at := v.rows()
	others := []binding{d.itemKey(keyBackUp, "back up"), {keys: keyAgain, help: "Ask the hosts again", run: v.open}}
	if len(rows) == 0 {
		others[0].minor = false
		return others
	}
	b := rows[at]
	restore := func(file string) { d.askToRestore(file, b.at) }
	verify := func(file string) {
		if b.isEncrypted {
			d.askToVerify(file)
		} else {
			d.verify(snapshot.Source{Place: file})
		}
	}
	return append([]binding{
		{keys: keyGoOn, label: "restore", help: "Plan a restore from the selected backup", run: d.onFreshFile(func() { v.onThisMachine(b, restore) })},
		{keys: keyVerify, label: "verify", help: "Prove on this machine that it restores", run: func() { v.onThisMachine(b, verify) }},
		{keys: keyFetch, label: "fetch", help: "Copy it to this machine", blocked: because(b.host == "", "It is on this machine already."), run: func() { v.fetch(b) }},
		{keys: "down j", help: "Select the next backup", run: func() { v.selected = rows[(at+1)%len(rows)].path }},
		{keys: "up k", help: "Select the backup before", run: func() { v.selected = rows[(at+len(rows)-1)%len(rows)].path }},
		d.app.copyKey("the backup's path", func() string { return b.path }).asMinor(),
	}, others...)
}

func (b backup) cells() []string {
	made, ago, place := "an unknown time", noValue, "this machine"
	if !b.at.IsZero() {
		made, ago = facts.When(b.at), age(time.Since(b.at))
	}
	if b.host != "" {
		place = clean(b.host)
	}
	return []string{made, ago, place, b.kind, facts.Size(b.size), clean(filepath.Base(b.path))}
}

func (v *backupsView) draw(width, _ int) frame {
	a := v.dashboard.app
	rows, at := v.rows()
	f := frame{scroll: &v.scroll, pinned: indented(a.passedOver(v.unreached, width-2))}
	switch {
	case len(rows) > 0:
		columns := []column{
			{title: "MADE"}, {title: "AGE", right: true, drop: 1}, {title: "WHERE", least: 12}, {title: "KIND", least: 26}, {title: "SIZE", right: true}, {title: "FILE", drop: 2, least: 30},
		}
		f.body, f.focus = table(columns, lists.Map(rows, backup.cells), at, width), rowFocus(0, at)
	case !v.running:
		f.body = hang("  ", "There is no backup yet. "+bold(keyBackUp)+" makes one now, and "+bold(":schedule")+" has the hosts make them.", width)
	}
	if v.running {
		f.pinned = a.waitLine("Asking the hosts for theirs.")
	}
	f.body = sections(f.body, indented(a.findingLines(v.problems, width-2)))
	return f
}
