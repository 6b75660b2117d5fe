package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

func (m member) quota() int64 { return m.list.Quota() }

func (m member) fullness() float64 { return float64(m.Etcd.DBSize) / float64(m.quota()) }

func alarms(w facts.World, r *report) {
	all := members(w)
	var raised []facts.Alarm
	for _, m := range all {
		raised = append(raised, m.Etcd.Alarms...)
	}
	for _, alarm := range raised {
		m, ok := find(all, func(m member) bool { return m.Etcd.ID == alarm.Member })
		if fullest := slices.MaxFunc(all, func(a, b member) int { return cmp.Compare(a.fullness(), b.fullness()) }); !ok || alarm.Name == "NOSPACE" && m.quota() > fullest.quota() {
			m = fullest
		}
		if alarm.Name == "NOSPACE" {
			noSpace(r, m, all)
			continue
		}
		d := r.fail(m.Address, "The alarm %s is raised: the data of %s differs from the other members', and the cluster takes no writes.", alarm.Name, m.Address)
		m.rejoin(w, d)
		d.Fix = d.Fix.Then(facts.Say("Then clear the alarm: etcdctl alarm disarm."))
	}
	for _, m := range all {
		if len(raised) == 0 && m.fullness() > 0.8 {
			r.warn(m.Address, "The database on %s has reached %s of its quota of %s; at the quota, writes stop.", m.Address, facts.Size(m.Etcd.DBSize), facts.Size(m.quota())).
				seen("%s of it is in use", facts.Size(m.Etcd.DBInUse)).fix("Compact and defragment (etcdwiz defrag --compact), or raise quota-backend-bytes.")
		}
	}
}

func noSpace(r *report, m member, all []member) {
	d := r.fail(m.Address, "The database on %s has reached its quota of %s, so the alarm NOSPACE is raised and the cluster takes no writes.", m.Address, facts.Size(m.quota()))
	d.seen("it takes %s, of which %s is in use", facts.Size(m.Etcd.DBSize), facts.Size(m.Etcd.DBInUse)).seen("%s", m.quote("quota-backend-bytes"))
	if m.managed {
		d.fix("Run etcdwiz defrag. If the keys themselves fill the quota, raise quota-backend-bytes under etcd.options and apply first.")
		return
	}
	lines := []string{"Drop old revisions, reclaim the space and clear the alarm. If the keys themselves fill the quota, raise quota-backend-bytes first."}
	if other, ok := find(all, func(o member) bool { return o.quota() > m.quota() }); ok {
		lines[0] += fmt.Sprintf(" %s has a quota of %s.", other.Address, facts.Size(other.quota()))
	}
	lines = append(lines, m.run("%s compact --physical %s", m.etcdctl(), fmt.Sprint(m.Etcd.Revision)))
	for _, o := range all {
		lines = append(lines, o.run("%s defrag", o.etcdctl()))
	}
	d.steps(append(lines, m.run("%s alarm disarm", m.etcdctl()))...)
}

// memberUp is the last resort for a member that does not serve: its cause may be known already.
func memberUp(w facts.World, r *report) {
	for _, h := range w.Hosts.Reached() {
		m := memberOn(w, h)
		switch {
		case w.Cluster != nil && !w.Owns(h):
			if r.cause(none, h) == nil && w.Journal().Formed() {
				r.fail(h.Address, "%s is not set up on %s yet.", h.Node, h.Address).fix("Run etcdwiz apply.")
			}
		case m.list == nil && m.Service.Masked:
			r.fail(h.Address, "%s is masked on %s, so etcd cannot start.", m.Service.Name, h.Address).so(kills).steps("Unmask it.", m.run("systemctl unmask %s; systemctl --no-block start %[1]s", m.Service.Name))
		case m.list == nil:
			r.fail(h.Address, "No etcd was found on %s: no process, and nothing that would start one.", h.Address).so(kills).fix("Check that this is the right host.")
		case m.Process == nil || looping(h):
			exited(w, r, m)
		case m.Process.Frozen:
			r.fail(h.Address, "etcd on %s is frozen: a signal has stopped process %d.", h.Address, m.Process.PID).so(kills).steps("Let it go on.", m.run("kill -CONT %s", m.Process.PID))
		}
	}
	// A member that runs may only be waiting for those above.
	for _, m := range members(w) {
		if m.Process != nil && !m.Etcd.Serving && (!m.Etcd.Learner || !m.Etcd.Up) {
			notServing(w, r, m)
		}
	}
}

// looping reports whether the process is only the latest try of a service that keeps failing.
func looping(h *facts.Host) bool {
	return !h.Etcd.Up && h.Service.Restarts > 0 && h.Now.Sub(h.Process.Started) < time.Second
}

var (
	damage    = regexp.MustCompile(`(?i)crc mismatch|failed to open database|cannot open database|invalid database|snapshot file doesn't exist|failed to find database snapshot|failed to recover v3 backend|wal: |walpb: |read wal|tocommit.*out of range|freepages: `)
	forbidden = regexp.MustCompile(`(?i)read-only file system|permission denied`)
)

func exited(w facts.World, r *report, m member) {
	s := m.Service
	stopped := s.State == "inactive" && s.Result == "success" && !slices.ContainsFunc(m.Log[max(0, len(m.Log)-3):], func(l string) bool { return facts.ParseLogLine(l).Fatal || strings.Contains(l, "removed") })
	switch cause := r.cause(kills, m.Host); {
	case cause != nil && stopped:
		cause.seen("etcd is stopped on %s", m.Address)
	case cause != nil:
		cause.hence("etcd exits on %s", m.Address).logged(m.Address, facts.LastExit(m.Log))
	case stopped:
		d := r.fail(m.Address, "etcd is stopped on %s.", m.Address).so(kills).seen("%s is inactive, and did not fail", s.Name)
		m.mend(d, "Start it.")
	default:
		last := append(facts.LastExit(m.Log), "")
		why := cmp.Or(strings.TrimSuffix(last[max(0, len(last)-2)], "."), "its log is empty")
		// etcd files every failure of its start under these words.
		why = strings.TrimPrefix(why, "discovery failed: ")
		// A process that is killed has no last word.
		if ended, ok := endedBy[s.Result]; ok {
			why = ended
		}
		d := r.fail(m.Address, "etcd exits on %s: %s", m.Address, sentence(why)).so(kills).logged(m.Address, last[:len(last)-1])
		if s.Loaded {
			d.seen("%s is %s (%s), with the result %s", s.Name, s.State, s.Detail, s.Result)
		}
		switch {
		case strings.Contains(why, "Failed at step EXEC") || strings.Contains(why, "Failed to locate executable"):
			m.mend(d, "Put an etcd program that this host can run at "+m.config().Program+", with mode 0755, or correct ExecStart.")
		case forbidden.MatchString(why):
			d.steps("Give the service that access. Look at the path's owner and mode, at the unit's ProtectSystem, ProtectHome and ReadWritePaths, and at SELinux or AppArmor denials.", m.restart())
		case damage.MatchString(why):
			d.Summary = fmt.Sprintf("The data in %s on %s is damaged, so etcd exits.", m.list.Get("data-dir"), m.Address)
			m.rejoin(w, d)
		case s.Result == "timeout":
			d.steps("systemd gave up waiting for it. Set TimeoutStartSec=0, and have ExecStart run etcd itself, so that its ready signal arrives.", m.restart())
		case s.Result == "oom-kill" || s.Result == "signal":
			d.steps("Something killed it; look in dmesg, and at the unit's memory limits.", m.restart())
		default:
			d.steps("Mend what the log names. If the data is damaged and the others have a quorum, have the member join afresh (etcdwiz replace).", m.restart())
		}
	}
}

var endedBy = map[string]string{"signal": "a signal killed it", "oom-kill": "it ran out of memory", "timeout": "its start timed out"}

func notServing(w facts.World, r *report, m member) {
	cause := r.cause(isolates, m.Host)
	if cause == nil && len(w.Hosts.Serving()) == 0 && !m.Etcd.Blind {
		cause = r.cause(isolates, w.Hosts...)
	}
	switch {
	case cause != nil:
		if !m.Process.Frozen {
			cause.hence("%s does not serve: %s", m.Address, m.Etcd.Problem)
		}
	case m.Etcd.Blind:
		r.warn(m.Address, "The member on %s could not be asked, so its health was not checked: %s", m.Address, sentence(m.Etcd.Problem)).
			fix("Its client port must accept one of the members' own certificates or the state folder's, and ETCDWIZ_ETCD_USER, if set.")
	default:
		r.fail(m.Address, "etcd runs on %s, but does not serve: %s", m.Address, sentence(m.Etcd.Problem)).so(isolates).logged(m.Address, facts.Telling(m.Log[max(0, len(m.Log)-40):])).
			fix("If other members are down, start them. If this one has just started, give it time to catch up.")
	}
}

func quorum(w facts.World, r *report) {
	voters := 0
	for _, s := range w.Hosts.Membership() {
		if !s.Learner {
			voters++
		}
	}
	cause := r.cause(isolates, w.Hosts...)
	switch blind := slices.ContainsFunc(w.Hosts, func(h *facts.Host) bool { return h.Etcd.Blind }); {
	case len(w.Hosts.Serving()) == 0 && len(members(w)) > 0 && !blind && cause != nil:
		cause.hence("the cluster has no quorum, and serves no reads or writes")
	case voters == 2:
		r.warn("", "With two voters, the cluster stops if either is lost.").fix("Add a third member.")
	}
}

func drift(w facts.World, r *report) {
	for _, m := range members(w) {
		if m.Service.Loaded && !m.Service.Enabled {
			r.warn(m.Address, "etcd on %s does not start at boot.", m.Address).steps("Enable it.", m.run("systemctl enable %s", m.Service.Name))
		}
		if m.Process == nil || r.cause(isolates, m.Host) != nil {
			continue
		}
		if m.Configured == nil {
			r.warn(m.Address, "Nothing on %s would start etcd again if it ended.", m.Address).seen("process %d was started by hand, or by a manager that etcdwiz does not know", m.Process.PID).fix("Give it a systemd unit.")
			continue
		}
		var changes []string
		for _, name := range m.Configured.Settings.Differences(m.list) {
			if !settings.IsBootstrap(name) {
				changes = append(changes, fmt.Sprintf("%s runs as %q, and is written as %q", name, m.list.Get(name), m.Configured.Settings.Get(name)))
			}
		}
		if !m.Version.IsZero() && m.Version != m.Runs() {
			changes = append(changes, fmt.Sprintf("etcd %s runs, and %s is installed", m.Runs(), m.Version))
		}
		for _, file := range slices.Compact([]string{m.Process.File, m.list.TrustFile(settings.PeerPort), m.list.TrustFile(settings.ClientPort)}) {
			if m.Files[file].Modified.After(m.Process.Started.Add(time.Second)) {
				changes = append(changes, file+" has changed since etcd read it")
			}
		}
		if served, written := m.Etcd.Served, m.Files[m.list.Get("cert-file")].Certs; len(served) > 0 && len(written) > 0 && !served[0].Equal(written[0]) {
			changes = append(changes, fmt.Sprintf("it serves the certificate %s, and its file holds %s", pki.Fingerprint(served[0]), pki.Fingerprint(written[0])))
		}
		if len(changes) > 0 {
			d := r.warn(m.Address, "etcd on %s does not run as its files say now, so its next restart changes it.", m.Address)
			d.Evidence = changes
			m.mend(d, "Put the files back, or restart it while the others are up.")
		}
	}
}
