package check

import (
	"path"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func runtime(w facts.World, r *report) {
	for _, s := range w.Seats() {
		switch {
		case !s.Runtime.InContainer() || slices.Contains(s.Host.Runtimes, s.Runtime):
		case s.Runtime == spec.Docker:
			r.fail(s.Address, "Docker does not run on %s.", s.Address).so(kills).fix("Install and start it, or choose another etcd.runtime.")
		default:
			r.fail(s.Address, "No kubelet runs on %s, or it has no folder %s.", s.Address, s.ManifestDir).so(kills).
				fix("Start kubelet, and name its staticPodPath in etcd.manifest-dir. Or choose another etcd.runtime.")
		}
	}
}

func manifests(w facts.World, r *report) {
	for _, h := range w.Hosts.Reached() {
		if pod := h.Pod; pod.Problem != "" {
			r.add(errorIf(w.Cluster == nil || !w.Owns(h)), h.Address, "kubelet on %s cannot read etcd's manifest, and so stops the pod: %s", h.Address, sentence(pod.Problem)).so(kills).
				fix("Correct etcd.yaml among kubelet's manifests. With a cluster file, etcdwiz apply writes it anew.")
		}
		for _, shadow := range h.Pod.Shadows {
			d := r.fail(h.Address, "%s on %s shadows the manifest %s: kubelet reads every file in that folder, and may run this one instead.", shadow, h.Address, path.Base(h.Pod.Manifest))
			if h.Process != nil && h.Configured != nil {
				for _, name := range h.Configured.Settings.Differences(h.Process.Settings) {
					d.seen("%s runs as %q, and the manifest says %q", name, h.Process.Settings.Get(name), h.Configured.Settings.Get(name))
				}
			}
			d.so(kills).steps("Move it out of that folder, and have kubelet read the manifest again.",
				member{Host: h}.run("mv %s /root/; systemctl restart kubelet", shadow))
		}
	}
}
