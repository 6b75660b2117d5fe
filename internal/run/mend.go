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
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// Mender runs the safe fixes of doctor's findings. It needs no cluster file.
type Mender struct {
	Lock *Lock
	// Member says how to reach Host.
	Member spec.Member
	Host   *facts.Host
	// World is all hosts, as they were before the fix.
	World facts.World
}

// mendDeadline is for the commands of one fix.
const mendDeadline = 3 * time.Minute

// Mend runs one fix, and waits for the member. If that served before and does not now, it gets its old files back.
func (m Mender) Mend(ctx context.Context, a plan.Mend) error {
	kept := path.Join(render.Paths(m.Member).Mended, time.Now().UTC().Format("20060102-150405.000"))
	scripts := scriptsOf(a, kept)
	// Undoing deletes a file that has no copy, so the copies must be whole before anything else is done.
	if err := m.run(ctx, scripts.keep.Code()); err != nil {
		return err
	}
	err := m.run(ctx, scripts.change.Code())
	if !a.Restarts() {
		return err
	}
	if err == nil {
		err = m.checkStart(ctx)
	}
	if err != nil {
		return errors.Join(err, m.run(ctx, scripts.undo.Code()))
	}
	err = m.restart(ctx, scripts.restart.Code())
	if err == nil || !m.Host.Etcd.Serving || ctx.Err() != nil {
		return err
	}
	outcome := "It has its old files back, and serves again."
	if m.restart(ctx, scripts.undo.Code()+scripts.restart.Code()) != nil {
		outcome = "It does not serve with its old files either."
	}
	return facts.Refusal(checkname.Start, m.Member.Address, err.Error()+" "+outcome, lookAgain)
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
	for _, c := range a.Finding.Fix.Commands() {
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

// checkStart reads the host again, because an edit can give the member another data folder.
func (m Mender) checkStart(ctx context.Context) error {
	h := observe.Host(ctx, m.Lock.Fleet, m.Member)
	if h.Failure != nil {
		return facts.Findings{*h.Failure}
	}
	if risk := m.World.StartRisk(h); risk != facts.NoStartRisk {
		return facts.Refusal(checkname.Start, m.Member.Address, "The fix is taken back. "+risk.Sentence(h), lookAgain)
	}
	return nil
}

func (m Mender) restart(ctx context.Context, code shell.Code) error {
	if err := m.run(ctx, code); err != nil {
		return err
	}
	return m.awaitOutcome(ctx)
}

func (m Mender) run(ctx context.Context, code shell.Code) error {
	ctx, cancel := context.WithTimeout(ctx, mendDeadline)
	defer cancel()
	_, err := m.Lock.Fleet.Run(ctx, m.Member.SSH, m.Lock.guard(m.Member)+code)
	if err != nil {
		return explain(m.Member.Address, "The fix", err)
	}
	return nil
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

// awaitOutcome waits until a new process serves. If the others have no quorum, it is enough that it runs.
func (m Mender) awaitOutcome(ctx context.Context) error {
	f := m.Lock.Fleet
	limit := serveDeadline + timeToRead(m.Host.Store().DBSize)
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if err := sleep(ctx, exitCheckInterval); err != nil {
			return err
		}
		h := observe.Host(ctx, f, m.Member)
		isNew := h.Process != nil && (m.Host.Process == nil || h.Process.PID != m.Host.Process.PID)
		switch {
		case h.Service.State == "failed" || h.Service.Detail == "auto-restart":
			return facts.Refusal(checkname.Start, m.Member.Address, "etcd exits on "+m.Member.Address+" after the fix.", fixAndRerun)
		case !isNew:
			continue
		case len(m.World.Hosts.Serving()) == 0:
			return nil
		}
		look, cancel := context.WithTimeout(ctx, lookDeadline+4*h.ClockDoubt)
		answer, _ := f.Client(m.Member.SSH, h.Settings().LocalURL()).Look(look)
		cancel()
		if answer.Serving {
			return nil
		}
	}
	return facts.Refusal(checkname.Start, m.Member.Address, fmt.Sprintf("etcd on %s does not serve %s after the fix.", m.Member.Address, limit), fixAndRerun)
}
