package check

import (
	"fmt"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

func checkDrift(w facts.World, r *report) {
	for _, m := range members(w) {
		if m.Service.Loaded && !m.Service.Enabled && !m.IsDrained() {
			r.warn(m.Address, "etcd on %s does not start at boot.", m.Address).
				fix(facts.Say("Enable it."), onHost(m.Host, "systemctl enable %s", m.Service.Name).Undoable(facts.Undo{}))
		}
		if m.Process == nil || r.hasCause(memberIsolated, m.Host) {
			continue
		}
		if m.Configured == nil {
			r.warn(m.Address, "Nothing on %s would start etcd again if it ended.", m.Address).
				evidence("process %d was started by hand, or by a manager that etcdwiz does not know", m.Process.PID).
				advise("Give it a systemd unit.")
			continue
		}
		changes := m.changesSinceStart()
		if len(changes) == 0 {
			continue
		}
		d := r.warn(m.Address, "etcd on %s does not run as its files say now, so its next restart changes it.", m.Address)
		for _, change := range changes {
			d.evidence("%s", change)
		}
		d.fix(m.fileFix(facts.ByHand("Put the files back, or restart it while the others are up.")))
	}
}

// changesSinceStart words each difference between the running process and what its files say now.
func (m member) changesSinceStart() []string {
	var changes []string
	written := m.Configured.Settings
	for _, name := range written.Differences(m.list) {
		if !settings.IsBootstrap(name) {
			changes = append(changes, fmt.Sprintf("%s runs as %q, and is written as %q", name, m.list.Get(name), written.Get(name)))
		}
	}
	if !m.Version.IsZero() && m.Version != m.Runs() {
		changes = append(changes, fmt.Sprintf("etcd %s runs, and %s is installed", m.Runs(), m.Version))
	}
	readAtStart := []string{m.Process.File, m.list.TrustFile(settings.PeerPort), m.list.TrustFile(settings.ClientPort)}
	for _, file := range readAtStart {
		if m.Files[file].Modified.After(m.Process.Started.Add(time.Second)) {
			changes = append(changes, file+" has changed since etcd read it")
		}
	}
	served, onDisk := m.Etcd.Served, m.Files[m.list.Get("cert-file")].Certs
	if len(served) > 0 && len(onDisk) > 0 && !served[0].Equal(onDisk[0]) {
		changes = append(changes, fmt.Sprintf("it serves the certificate %s, and its file holds %s", pki.Fingerprint(served[0]), pki.Fingerprint(onDisk[0])))
	}
	return changes
}
