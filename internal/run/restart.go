package run

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// restart stops and starts the member, and waits until it serves. If it does not, or if it has moved
// out of the others' reach, it gets its old files back.
func (t task) restart(ctx context.Context, a plan.Restart) error {
	moves := t.movesPeerPort(a)
	var before view
	if moves {
		before = t.view(ctx)
		if err := t.checkOthersReached(ctx, before); err != nil {
			return err
		}
	}
	entry, _ := t.seat.Entry(before.members)
	peerURLs := entry.PeerURLs
	// oldEntry is the member's entry in the member list, if the restart changes that.
	var oldEntry *facts.Member
	if a.PeerURL != "" {
		peerURLs = strings.Split(a.PeerURL, ",")
		oldEntry = &entry
		if err := t.updateMember(ctx, entry.ID, a.PeerURL); err != nil {
			return err
		}
	}
	oldURL := t.setURL(a.URL)
	err := t.change(ctx, t.forBothRuntimes(service.Runtime.Stop)+t.startCode())
	if err == nil {
		err = t.awaitServing(ctx)
	}
	if err == nil && moves {
		err = t.checkReached(ctx, before, t.seat, peerURLs)
	}
	if err == nil {
		return t.change(ctx, shell.Format("rm -f %s", trialMarker(render.Paths(t.seat.Member))))
	}
	findings, failed := errors.AsType[facts.Findings](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	// The checks come first, because the rollback takes the cause away.
	findings = t.Diagnose(ctx, findings)
	t.setURL(oldURL)
	if fix, rolledBack := t.rollBack(ctx, oldEntry); rolledBack {
		for i := range findings {
			findings[i].Fix = fix
		}
	}
	return findings
}

// rollBack starts the member from its old files, if it has new ones on trial. The fix says how that went.
func (t task) rollBack(ctx context.Context, oldEntry *facts.Member) (fix facts.Fix, rolledBack bool) {
	tried := t.runtime()
	t.setWritten(false)
	out, err := t.changeAndRead(ctx, t.rollBackCode(tried))
	if err != nil || out == "" {
		return fix, false
	}
	if oldEntry != nil {
		err = t.updateMember(ctx, oldEntry.ID, strings.Join(oldEntry.PeerURLs, ","))
	}
	if err == nil {
		err = t.awaitServing(ctx)
	}
	outcome := "and serves again"
	if err != nil {
		outcome = "but does not serve with them either"
	}
	return facts.Sayf("%s has its old files back, %s. The members after it were left alone. Correct the file, and apply again.", t.seat.Name, outcome), true
}

// rollBackCode starts the member from the files that it had before a trial, and prints "restored".
// If there was no trial, it does nothing.
func (t task) rollBackCode(tried service.Runtime) shell.Code {
	m, paths := t.seat.Member, render.Paths(t.seat.Member)
	before := t.foundRuntime()
	var s shell.Script
	s.Add("[ -e %s ] || exit 0", trialMarker(paths))
	s.Append(tried.Stop())
	if tried != before {
		s.Append(tried.Disable())
	}
	if p := t.seat.Host.Process; p != nil {
		s.Append(chownData(m, strconv.Itoa(p.UID)))
	}
	s.Append(restorePrevious(paths), before.Reload(), before.Start(), "echo restored")
	return s.Code()
}
