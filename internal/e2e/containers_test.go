//go:build lab

package e2e

import (
	"fmt"
	"os"
	"testing"

	"etcdwiz/internal/lab"
)

const (
	image     = "localhost/etcd:3.6.17"
	manifests = "/etc/kubernetes/manifests"
)

func loadImage(r *rig, series, name string) {
	r.t.Helper()
	for _, k := range r.all() {
		r.Script("lab", "load", fmt.Sprint(k), lab.Programs(r.t, series), name)
	}
}

// TestLabRuntimes takes a cluster through its life under Docker. Static pods are slower, so they
// are left to the sweep and to TestLabKubeadm.
func TestLabRuntimes(t *testing.T) {
	t.Parallel()
	lifeIn(newRig(t, 3, lab.Docker), "docker")
}

func TestLabDockerLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, lab.Docker)
	r.exec("cp", "-rT", lab.Programs(t, series), "image").exits(0)
	r.check(os.Remove(r.path("image/etcdutl")))
	r.Script("lab", "load", "1", r.path("image"), image)
	r.file.Etcd = keys{"runtime": "docker", "image": image}
	r.save()

	r.story("a Docker without its unit")
	r.On(1, "mv /lib/systemd/system/docker.service /etc/init.d/docker /root; systemctl daemon-reload")
	r.contains(r.refused("runtime", "plan").Summary, "has no docker.service")
	r.On(1, "mv /root/docker.service /lib/systemd/system; systemctl daemon-reload")

	r.story("an image without etcdutl")
	r.must("apply", "--yes").says("has no etcdutl")
	r.must("doctor").says("has no etcdutl, so no backup can be restored")
	copyTo(r, 1, lab.Programs(t, series), "/srv/release")
	r.On(1, "cp /srv/release/etcdutl /opt/etcdwiz/*/bin")
	r.equal("the checks that still find something", checksOf(findingsOf(r.must("doctor", "--json"))), "")
	r.must("backup", "--out", "prod.db")
	r.must("restore", "prod.db", "--confirm", "prod")
}

func TestSweepDockerRollbackAndRecovery(t *testing.T) {
	r, want := clusterIn(t, lab.Docker, "docker")
	badSettingIsRolledBack(r)
	lostDataIsRecovered(r, want)
}

func TestSweepDockerUpgradeAndMove(t *testing.T) {
	r, want := clusterIn(t, lab.Docker, "docker")
	imageUpgradeResumes(r, want)
	moveToSystemdAndBack(r, want, "3.7")
}

func TestSweepStaticPodLife(t *testing.T) { lifeIn(newRig(t, 3, lab.Kubelet), "static-pod") }

func TestSweepStaticPodRollback(t *testing.T) {
	r, want := clusterIn(t, lab.Kubelet, "static-pod")
	badSettingIsRolledBack(r)
	r.holds(want)
}

func TestSweepStaticPodUpgrade(t *testing.T) {
	r, want := clusterIn(t, lab.Kubelet, "static-pod")
	imageUpgradeResumes(r, want)
}

func TestSweepStaticPodRecoveryAndMove(t *testing.T) {
	r, want := clusterIn(t, lab.Kubelet, "static-pod")
	lostDataIsRecovered(r, want)
	moveToSystemdAndBack(r, want, series)
}

// clusterIn builds three members under a container runtime, and returns the keys that they hold.
func clusterIn(t *testing.T, hosts lab.Option, runtime string) (r *rig, contents string) {
	r = newRig(t, 3, hosts)
	loadImage(r, series, image)
	r.file.Etcd = keys{"runtime": runtime, "image": image}
	r.save()
	r.apply()
	r.put("kept", "yes")
	return r, r.contents()
}

func lifeIn(r *rig, runtime string) {
	loadImage(r, series, image)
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
	if runtime == "static-pod" {
		r.equal("the manifests", r.On(2, "ls -A "+manifests), "etcd.yaml")
	}
	r.story("destroy")
	r.must("destroy", "--confirm", "prod")
	r.equal("what is left", r.On(2, "pgrep -x etcd; ls -A "+manifests+" 2>/dev/null; :"), "")
}

func badSettingIsRolledBack(r *rig) {
	r.story("a bad setting is rolled back")
	r.file.Etcd["options"] = keys{"cipher-suites": "TLS_NO_SUCH_SUITE"}
	r.save()
	// Several times, since kubelet only sometimes starts the bad pod again during the rollback.
	for range 5 {
		r.run("apply", "--yes").exits(1).says("has its old files back, and serves again")
	}
	delete(r.file.Etcd, "options")
	r.save()
}

func imageUpgradeResumes(r *rig, want string) {
	r.story("an upgrade, killed again and again")
	loadImage(r, "3.7", "localhost/etcd:v3.7.4")
	r.file.Etcd["image"] = "localhost/etcd:v3.7.4"
	r.save()
	r.killedAtEach(1, nil, "apply", "--yes")
	r.holds(want)
}

func lostDataIsRecovered(r *rig, want string) {
	r.story("hosts that lose their data do not start afresh, and are recovered")
	for _, k := range []int{2, 3} {
		r.Crash(k)
		r.Boot(k)
		r.On(k, "rm -rf /var/lib/etcd/member; kill -9 $(pgrep -x etcd) 2>/dev/null; :")
	}
	r.refused("wiped", "apply", "--yes")
	r.must("recover", "--confirm", "prod")
	r.holds(want)
}

func moveToSystemdAndBack(r *rig, want, series string) {
	r.story("a move to systemd, and back")
	inContainer := r.file.Etcd
	for _, etcd := range []keys{{"source": lab.Programs(r.t, series)}, inContainer} {
		r.file.Etcd = etcd
		r.save()
		r.apply()
		r.holds(want)
	}
}
