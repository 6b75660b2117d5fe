package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// mend runs one fix, and waits for the member. If that served before and does not now, it gets its old files back.
func (m member) mend(ctx context.Context, a plan.Mend) error {
	kept := path.Join(render.Paths(m.seat.Member).Mended, time.Now().UTC().Format("20060102-150405.000"))
	scripts := scriptsOf(a, kept)
	// Undoing deletes a file that has no copy, so the copies must be whole before anything else is done.
	if err := m.change(ctx, scripts.keep.Code()); err != nil {
		return err
	}
	err := m.change(ctx, scripts.change.Code())
	if !a.Restarts() {
		return err
	}
	if err == nil {
		err = m.checkStartIsSafe(ctx)
	}
	if err != nil {
		return errors.Join(err, m.change(ctx, scripts.undo.Code()))
	}
	err = m.restartBy(ctx, scripts.restart.Code())
	if err == nil || !m.seat.Host.Etcd.Serving || ctx.Err() != nil {
		return err
	}
	outcome := "It has its old files back, and serves again."
	if m.restartBy(ctx, scripts.undo.Code()+scripts.restart.Code()) != nil {
		outcome = "It does not serve with its old files either."
	}
	return facts.Refusal(checkname.Start, m.seat.Address, err.Error()+" "+outcome, lookAgain)
}

var lookAgain = facts.Say("Run etcdwiz doctor to see how things stand.")

// mendScripts are the parts of a fix.
type mendScripts struct {
	// keep saves the old files and modes, and undo puts the files back.
	keep, undo shell.Script
	// change is all commands but those of restart.
	change, restart shell.Script
}

func scriptsOf(a plan.Mend, kept string) mendScripts {
	var s mendScripts
	for _, c := range a.Fix.Commands() {
		s.keep.Append(keepBefore(kept, *c.Undo))
		if file := c.Undo.Edits; file != "" {
			s.undo.Add("if [ -e %s ]; then cp -p %[1]s %s; else rm -f %[2]s; fi", kept+file, file)
		}
		part := &s.change
		if c.Undo.Restarts {
			part = &s.restart
		}
		// Each command is run as if it were pasted, where only its last part decides.
		part.Add("sh -c %s 9>&-", string(c.Script))
	}
	return s
}

// checkStartIsSafe reads the host again, because an edit can give the member another data folder.
func (m member) checkStartIsSafe(ctx context.Context) error {
	h := observe.Host(ctx, m.fleet, m.seat.Member)
	if h.Failure != nil {
		return facts.Findings{*h.Failure}
	}
	if risk := m.world.StartRisk(h); risk != facts.NoStartRisk {
		return facts.Refusal(checkname.Start, m.seat.Address, "The fix is taken back. "+risk.Sentence(h), lookAgain)
	}
	return nil
}

func (m member) restartBy(ctx context.Context, code shell.Code) error {
	if err := m.change(ctx, code); err != nil {
		return err
	}
	return m.awaitNewProcess(ctx)
}

// keepBefore is code that copies a file under its whole path, and lists owners and modes.
func keepBefore(kept string, undo facts.Undo) shell.Code {
	var s shell.Script
	if undo.Edits != "" || len(undo.Modes)+len(undo.Trees) > 0 {
		s.Add("mkdir -p %s; chmod 700 %[1]s", kept)
	}
	if undo.Edits != "" {
		s.Add("[ ! -e %s ] || { mkdir -p %s; cp -pL %[1]s %[2]s; }", undo.Edits, kept+path.Dir(undo.Edits))
	}
	const listing = `-printf '%%m %%u:%%g %%p\n' >>%s/modes 2>/dev/null || :`
	if len(undo.Modes) > 0 {
		s.Add("find -H %s -maxdepth 0 "+listing, undo.Modes, kept)
	}
	if len(undo.Trees) > 0 {
		s.Add("find -H %s "+listing, undo.Trees, kept)
	}
	return s.Code()
}

// awaitNewProcess waits until a new process serves. If the others have no quorum, it is enough that it runs.
func (m member) awaitNewProcess(ctx context.Context) error {
	limit := serveDeadline + timeToRead(m.seat.Host.Store().DBSize)
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if err := sleep(ctx, exitCheckInterval); err != nil {
			return err
		}
		h := observe.Host(ctx, m.fleet, m.seat.Member)
		isNew := h.Process != nil && (m.seat.Host.Process == nil || h.Process.PID != m.seat.Host.Process.PID)
		switch {
		case h.Service.State == "failed" || h.Service.Detail == "auto-restart":
			return facts.Refusal(checkname.Start, m.seat.Address, "etcd exits on "+m.seat.Address+" after the fix.", fixAndRerun)
		case !isNew:
			continue
		case len(m.world.Hosts.Serving()) == 0:
			return nil
		}
		look, cancel := context.WithTimeout(ctx, lookDeadline+4*h.ClockDoubt)
		answer, _ := m.fleet.Client(m.seat.SSH, h.Settings().LocalURL()).Look(look)
		cancel()
		if answer.Serving {
			return nil
		}
	}
	return facts.Refusal(checkname.Start, m.seat.Address, fmt.Sprintf("etcd on %s does not serve %s after the fix.", m.seat.Address, limit), fixAndRerun)
}
