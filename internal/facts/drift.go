package facts

import (
	"fmt"
	"time"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
)

// ChangesSinceStart words each difference between the running process and what its files say now.
func (h *Host) ChangesSinceStart() []string {
	if h.Process == nil || h.Configured == nil {
		return nil
	}
	var changes []string
	running, written := h.Process.Settings, h.Configured.Settings
	for _, name := range written.Differences(running) {
		if !settings.IsBootstrap(name) {
			changes = append(changes, fmt.Sprintf("%s runs as %q, and is written as %q", name, running.Get(name), written.Get(name)))
		}
	}
	if !h.Version.IsZero() && h.Version != h.Runs() {
		changes = append(changes, fmt.Sprintf("etcd %s runs, and %s is installed", h.Runs(), h.Version))
	}
	readAtStart := []string{h.Process.File, running.TrustFile(settings.PeerPort), running.TrustFile(settings.ClientPort)}
	for _, file := range readAtStart {
		if h.Files[file].Modified.After(h.Process.Started.Add(time.Second)) {
			changes = append(changes, file+" has changed since etcd read it")
		}
	}
	served, onDisk := h.Etcd.Served, h.Files[running.Get("cert-file")].Certs
	if len(served) > 0 && len(onDisk) > 0 && !served[0].Equal(onDisk[0]) {
		changes = append(changes, fmt.Sprintf("it serves the certificate %s, and its file holds %s", pki.Fingerprint(served[0]), pki.Fingerprint(onDisk[0])))
	}
	return changes
}
