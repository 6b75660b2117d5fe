package check

import (
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// overdue is how long after its time a backup may still be under way.
const overdue = 10 * time.Minute

func backups(w facts.World, r *report) {
	for _, s := range w.Seats() {
		h, every := s.Host, s.Backup.Every.Duration()
		if every == 0 || !w.Owns(h) || !w.Journal().Formed() {
			continue
		}
		timer, since := h.Files[render.Paths(s.Member).BackupTimer], h.Schedule.Latest()
		if since.IsZero() {
			since = timer.Modified
		}
		fault := func(grave bool, format string, args ...any) *draft {
			d := r.add(errorIf(grave), s.Address, format, args...)
			if latest := h.Schedule.Latest(); !latest.IsZero() {
				d.seen("its last backup is from %s", facts.When(latest))
			}
			return d
		}
		switch failed := h.Schedule.Service.State == "failed"; {
		case !timer.Exists:
			fault(true, "%s makes no scheduled backups: it has no timer.", s.Address).fix("Run etcdwiz apply.")
		case h.Schedule.Timer.State != "active" || !h.Schedule.Timer.Enabled:
			fault(true, "Scheduled backups have stopped on %s: %s is stopped or disabled.", s.Address, render.BackupTimer).fix("Run etcdwiz apply.")
		case failed && slices.ContainsFunc(h.Schedule.Log, func(line string) bool { return strings.Contains(line, "etcdserver: permission denied") }):
			fault(true, "Scheduled backups fail on %s: etcd's own authentication refuses the member's certificate.", s.Address).
				fix("Give its name the role root: etcdwiz ctl -- user add %s --no-password, then etcdwiz ctl -- user grant-role %[1]s root.", s.Name)
		case failed:
			fault(h.Etcd.Serving, "The last scheduled backup on %s failed.", s.Address).logged(s.Address, backupCause(h.Schedule.Log)).
				steps("Mend what the log names, and try again.", member{Host: h}.run("systemctl start %s", render.BackupService))
		case h.Now.Sub(since) > every+overdue:
			fault(true, "Scheduled backups have stopped on %s: one is due every %s.", s.Address, s.Backup.Every).
				steps("Start one, and read its log.", member{Host: h}.run("systemctl restart %s %s; journalctl -u %[2]s", render.BackupTimer, render.BackupService))
		}
	}
}

// backupCause prefers etcdctl's last word, since the warnings before it only follow from that.
func backupCause(log []string) []string {
	for _, line := range slices.Backward(log) {
		if strings.HasPrefix(line, "Starting ") {
			break
		} else if strings.HasPrefix(line, "Error: ") {
			return []string{line}
		}
	}
	return facts.Telling(log)
}

// returned names the members that were given up at a restore or a recovery, and are back.
func returned(w facts.World, r *report) {
	j := w.Journal()
	if j.Unfinished != "" {
		return
	}
	for _, h := range slices.Concat(w.AllHosts(), w.Fenced).Where(w.Owns) {
		if id := h.Store().ClusterID; h.Record == nil || id == 0 || id == j.ClusterID || id != h.Record.ClusterID || h.Record.Serial >= j.Serial {
			continue
		}
		d := r.add(errorIf(h.Process != nil || h.Service.Enabled), h.Address, "%s has come back with the cluster's old data, from before it was restored or recovered.", h.Address).so(kills).
			seen("it has data of the cluster ID %x, and the cluster is now %x", h.Store().ClusterID, j.ClusterID)
		if h.Etcd.Serving {
			d.hence("it serves as part of a second cluster, and what clients write there is lost to the real one")
		}
		if w.Hosts.Node(h.Node) == h {
			d.fix("Run etcdwiz apply, which stops it, sets its data aside and has it join.")
		} else {
			d.fix("Stop etcd on %s and keep it from starting. Or put its node back in the file, and apply.", h.Address)
		}
	}
}
