//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// backupTimer stands in for the two units of scheduled backups. Of them it heeds OnUnitActiveSec
// and ExecStart.
type backupTimer struct {
	host *Host

	// job lets one backup run at a time.
	job sync.Mutex
	mu  sync.Mutex
	// next is nil while the timer is stopped.
	next            *time.Timer
	enabled, failed bool
}

func (b *backupTimer) systemctl(verb, unit string) (string, error) {
	if verb == "start" && unit == render.BackupService {
		return "", b.backUp()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch verb {
	case "show":
		return b.show(unit), nil
	case "enable", "disable":
		b.enabled = verb == "enable"
	case "reset-failed":
		b.failed = false
	case "restart":
		b.stop()
		b.arm()
	case "stop":
		b.stop()
	default:
		return "", fmt.Errorf("the sandbox cannot %s %s", verb, unit)
	}
	return "", nil
}

func (b *backupTimer) show(unit string) string {
	now, outcome, boot := dead, "success", "disabled"
	if unit == render.BackupTimer && b.next != nil {
		now = running
	} else if unit == render.BackupService && b.failed {
		now, outcome = failed, "exit-code"
	}
	if b.enabled {
		boot = "enabled"
	}
	return fmt.Sprintf("ActiveState=%s\nResult=%s\nUnitFileState=%s\n", now.active, outcome, boot)
}

func (b *backupTimer) stop() {
	if b.next != nil {
		b.next.Stop()
		b.next = nil
	}
}

func (b *backupTimer) arm() {
	var next *time.Timer
	next = time.AfterFunc(duration(b.unit(render.BackupTimer).Get("Timer", "OnUnitActiveSec"), time.Hour), func() {
		_ = b.backUp() // show reports a failure.
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.next == next {
			b.arm()
		}
	})
	b.next = next
	b.host.sandbox.atClose(func() error { next.Stop(); return nil })
}

func (b *backupTimer) backUp() error {
	b.job.Lock()
	defer b.job.Unlock()
	err := b.run(b.unit(render.BackupService).Launch(readText).Args)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed = err != nil
	return err
}

func (b *backupTimer) run(args []string) error {
	if len(args) == 0 {
		return errors.New("the unit has no ExecStart")
	}
	journal, err := os.Create(b.host.Path(backupJournalFile))
	if err != nil {
		return err
	}
	defer journal.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.host.Root, b.host.environ(), journal, journal
	if err := b.host.sandbox.start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

func (b *backupTimer) unit(name string) settings.Unit {
	path := b.host.Path(unitDir + name)
	text, _ := readText(path)
	return settings.ParseUnit(settings.Source{Path: path, Text: text})
}
