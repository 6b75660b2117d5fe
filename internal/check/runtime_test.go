package check_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestRuntime(t *testing.T) {
	asks := func(runtime spec.Runtime, offered ...spec.Runtime) func(*facts.World) {
		return func(w *facts.World) { w.Cluster.Nodes[1].Etcd.Runtime, w.Hosts[1].Runtimes = runtime, offered }
	}
	expectOf(t, "runtime", Bare(Cluster(3)), []fault{
		{"systemd needs neither", asks(spec.Systemd), "", ""},
		{"Docker is there", asks(spec.Docker, spec.StaticPod, spec.Docker), "", ""},
		{"Docker from a snap", func(w *facts.World) { asks(spec.Docker, spec.Docker)(w); w.Hosts[1].NoDockerUnit = true }, "error 10.0.0.12", "docker.service"},
		{"only kubelet is", asks(spec.Docker, spec.StaticPod), "error 10.0.0.12", "Docker does not run"},
		{"no kubelet", asks(spec.StaticPod, spec.Docker), "error 10.0.0.12", "no folder /etc/kubernetes/manifests"},
	})
}

func TestManifest(t *testing.T) {
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	pod := func(p facts.Pod) func(*facts.World) { return func(w *facts.World) { w.Hosts[1].Pod = p } }
	broken, shadowed := pod(facts.Pod{Problem: "line 3 is no YAML"}), pod(facts.Pod{Manifest: manifest, Shadows: []string{manifest + " old"}})
	expectOf(t, "manifest", Built(Cluster(3)), []fault{
		{"all is well", pod(facts.Pod{Manifest: manifest}), "", ""},
		{"apply can mend it", broken, "warning 10.0.0.12", "is no YAML"},
		{"with no file it cannot", func(w *facts.World) { broken(w); w.Cluster = nil }, "error 10.0.0.12", "is no YAML"},
		{"a backup file", shadowed, "error 10.0.0.12", "etcd.yaml old on 10.0.0.12 shadows"},
		{"and it is what runs", func(w *facts.World) {
			shadowed(w)
			running := w.Hosts[1].Process.Settings
			set(w.Hosts[1], "snapshot-count", "7")
			w.Hosts[1].Process.Settings = running
		}, "error 10.0.0.12", `snapshot-count runs as "", and the manifest says "7"`},
	})
}
