//go:build lab

package e2e

import (
	"fmt"
	"testing"

	"etcdwiz/internal/lab"
)

const (
	image     = "localhost/etcd:3.6.17"
	manifests = "/etc/kubernetes/manifests"
)

func (r *rig) loadImage(series, name string) {
	r.t.Helper()
	for _, k := range r.all() {
		r.Script("lab", "load", fmt.Sprint(k), lab.Programs(r.t, series), name)
	}
}

// TestLabRuntimes takes a cluster through its life under each container runtime. Under kubelet
// that is for the sweep; TestLabKubeadm has static pods too.
func TestLabRuntimes(t *testing.T) {
	t.Parallel()
	t.Run("docker", func(t *testing.T) { lifeIn(newRig(t, 3, lab.Docker), "docker") })
	if sweeping() {
		t.Run("static-pod", func(t *testing.T) { lifeIn(newRig(t, 3, lab.Kubelet), "static-pod") })
	}
}

func lifeIn(r *rig, runtime string) {
	r.loadImage(series, image)
	nodes := r.file.Nodes
	r.file.Nodes, r.file.Etcd = nodes[:1], keys{"runtime": runtime, "image": image}
	r.story("bootstrap")
	r.save()
	r.apply()
	r.put("early", "in-the-snapshot")
	r.file.Nodes = nodes
	r.story("grow")
	r.save()
	r.apply()
	r.contains(r.On(2, "ps -o uid= -C etcd"), "2379")

	r.story("a setting")
	r.file.Etcd["options"] = keys{"snapshot-count": 20000}
	r.save()
	r.apply()
	r.contains(r.On(3, "ps -o args= -C etcd"), "--snapshot-count=20000")

	r.story("renew, look and use")
	before := r.On(1, "pgrep -x etcd")
	r.must("certs", "renew", "--yes")
	r.equal("the process", r.On(1, "pgrep -x etcd"), before)
	r.must("ctl", "--", "get", "early").says("in-the-snapshot")
	r.must("logs", name(2), "-n", "400").says("ready to serve client requests")
	r.equal("doctor's findings", checksOf(findingsOf(r.must("doctor", "--json"))), "")

	r.story("backup and restore")
	want := r.contents()
	r.must("backup", "--out", "prod.db")
	r.put("late", "after-the-snapshot")
	r.must("restore", "prod.db", "--confirm", "prod")
	r.holds(want)
	if sweeping() {
		hardTimesIn(r, want)
	}
	if runtime == "static-pod" {
		r.equal("the manifests", r.On(2, "ls -A "+manifests), "etcd.yaml")
	}
	r.story("destroy")
	r.must("destroy", "--confirm", "prod")
	r.equal("what is left", r.On(2, "pgrep -x etcd; ls -A "+manifests+" 2>/dev/null; :"), "")
}

func hardTimesIn(r *rig, want string) {
	r.story("a bad setting is rolled back")
	r.file.Etcd["options"] = keys{"cipher-suites": "TLS_NO_SUCH_SUITE"}
	r.save()
	// Several times, since kubelet only sometimes starts the bad pod again during the rollback.
	for range 5 {
		r.run("apply", "--yes").exits(1).says("has its old files back, and serves again")
	}
	r.file.Etcd["options"] = keys{"snapshot-count": 20000}

	r.story("an upgrade, killed again and again")
	r.loadImage("3.7", "localhost/etcd:v3.7.4")
	r.file.Etcd["image"] = "localhost/etcd:v3.7.4"
	r.save()
	r.killedAtEach(1, nil, "apply", "--yes")
	r.holds(want)

	r.story("hosts that lose their data do not start afresh, and are recovered")
	for _, k := range []int{2, 3} {
		r.Crash(k)
		r.Boot(k)
		r.On(k, "rm -rf /var/lib/etcd/member; kill -9 $(pgrep -x etcd) 2>/dev/null; :")
	}
	r.refused("wiped", "apply", "--yes")
	r.must("recover", "--confirm", "prod")
	r.holds(want)

	r.story("a move to systemd, and back")
	inContainer := r.file.Etcd
	for _, etcd := range []keys{{"source": lab.Programs(r.t, "3.7")}, inContainer} {
		r.file.Etcd = etcd
		r.save()
		r.apply()
		r.holds(want)
	}
}
