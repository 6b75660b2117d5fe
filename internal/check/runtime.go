package check

import (
	"path"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func checkRuntime(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if s.Runtime == spec.Docker && s.Host.NoDockerUnit {
			// A container that was adopted there goes on running until it needs a unit.
			isAdoptedThere := s.Host.Runtime == spec.Docker && s.Host.Process != nil
			r.add(errorIf(!isAdoptedThere), s.Address, "Docker on %s has no docker.service, which etcd's unit needs. Docker from a snap has none.", s.Address).
				advise("Install Docker from a package, or choose another etcd.runtime.")
		}
		if !s.Runtime.InContainer() || slices.Contains(s.Host.Runtimes, s.Runtime) {
			continue
		}
		if s.Runtime == spec.Docker {
			r.failDown(s.Address, "Docker does not run on %s.", s.Address).
				advise("Install and start it, or choose another etcd.runtime.")
		} else {
			r.failDown(s.Address, "No kubelet runs on %s, or it has no folder %s.", s.Address, s.ManifestDir).
				advise("Start kubelet, and name its staticPodPath in etcd.manifest-dir. Or choose another etcd.runtime.")
		}
	}
}

func checkManifest(w facts.World, r *report) {
	for _, h := range w.Hosts.Reached() {
		if h.Pod.Problem != "" {
			// An error would stop the very apply that writes the manifest anew.
			applyCanFixIt := w.Cluster != nil && h.Claimed
			fix := facts.ByHand("Correct etcd.yaml among kubelet's manifests. With a cluster file, etcdwiz apply writes it anew.")
			if applyCanFixIt {
				fix = runApply("writes the manifest anew")
			}
			r.add(errorIf(!applyCanFixIt), h.Address, "kubelet on %s cannot read etcd's manifest, and so stops the pod: %s", h.Address, sentence(h.Pod.Problem)).
				withEffect(memberDown).
				fix(fix)
		}
		for _, file := range h.Pod.Shadows {
			reportSecondManifest(r, h, file)
		}
	}
}

// reportSecondManifest names a further file in kubelet's folder that describes etcd's pod.
func reportSecondManifest(r *report, h *facts.Host, file string) {
	d := r.failDown(h.Address, "%s on %s shadows the manifest %s: kubelet reads every file in that folder, and may run this one instead.", file, h.Address, path.Base(h.Pod.Manifest))
	var caution facts.Fix
	if h.Process != nil && h.Configured != nil {
		running, written := h.Process.Settings, h.Configured.Settings
		for _, name := range written.Differences(running) {
			d.evidence("%s runs as %q, and the manifest says %q", name, running.Get(name), written.Get(name))
			if namesDataFolder(name) || name == "force-new-cluster" {
				caution = facts.ByHand("First make sure that the manifest's %s is right, since etcd then starts with it.", name)
			}
		}
	}
	move := onHost(h, "mv --backup=numbered %s /root/ && systemctl restart kubelet", file)
	d.fix(caution, facts.Say("Move it out of that folder, and have kubelet read the manifest again."), move)
}
