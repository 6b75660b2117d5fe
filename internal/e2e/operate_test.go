//go:build lab

package e2e

import (
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// awkward would be mangled by a shell, an env file or a unit that did not quote it.
const awkward = `it's "$HOME" ${USER} 100% %H \n  #x`

// TestLabOperate follows one cluster from an archive to its end.
func TestLabOperate(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.file.SSH["user"] = "pw"
	r.file.Etcd = keys{"source": releaseArchive(r), "options": keys{"tls-min-version": "TLS1.2", "distributed-tracing-service-name": awkward}}
	r.file.Nodes[1].Etcd = keys{"config-style": "yaml"}
	r.file.Nodes[2].Etcd = keys{"config-style": "flags"}
	r.save()

	sudoWantsItsPassword(r)
	r.story("the first apply")
	if !r.apply().Changed {
		t.Fatal("the first apply says that it changed nothing")
	}
	id := r.oneCluster()
	r.put("greeting", "hello")
	r.equal("the value", r.get("greeting"), "hello")

	onlyCertificatesGetIn(r)
	secretsStayHome(r)
	optionsArriveLiterally(r)
	ctlAndLogs(r)

	r.story("a second apply changes nothing")
	r.untouched(func() {
		r.settled()
		if again := r.apply(); again.Changed || len(again.Steps) > 0 {
			t.Fatalf("the second apply did %+v", again)
		}
	})

	handEditIsMended(r)
	r.untouched(func() {
		lostStateIsRefused(r)
		changedHostKeyIsRefused(r)
	})
	powerLoss(r)
	r.equal("the cluster ID", r.oneCluster(), id)
	r.equal("the value", r.get("greeting"), "hello")
	wipedMemberStaysDown(r)
	destroyAndApplyAgain(r)
}

// releaseArchive packs the real programs as a release is packed, and returns the file's name.
func releaseArchive(r *rig) string {
	r.t.Helper()
	r.exec("sh", "-c", `tar -c -C "$1" --transform 's,^,etcd-linux/,' etcd etcdctl etcdutl | gzip -1 >etcd.tar.gz`, "sh", lab.Programs(r.t, series)).exits(0)
	return "etcd.tar.gz"
}

func sudoWantsItsPassword(r *rig) {
	r.story("sudo wants its password")
	r.contains(r.refused("root", "apply", "--yes").Fix, "ETCDWIZ_SUDO_PASSWORD")
	r.env = append(r.env, "ETCDWIZ_SUDO_PASSWORD="+lab.SudoPassword)
}

func onlyCertificatesGetIn(r *rig) {
	r.story("both ports want a certificate")
	for _, k := range r.all() {
		listeners := r.On(k, `ss -Hltnp | awk '/"etcd"/ {sub(/.*:/, "", $4); print $4}' | sort -u`)
		r.equal("the ports that etcd listens on", listeners, "2379\n2380")
		r.equal("etcd's user", r.On(k, "ps -o user= -C etcd"), "etcd")
	}
	// The hosts have curl, and can try loopback too.
	curl := "curl -fsS -m 20 --http1.1 --cacert /etc/etcd/pki/ca.crt "
	for _, address := range []string{r.Address(2) + ":2379", r.Address(2) + ":2380", "127.0.0.1:2379"} {
		url := "://" + address + "/version"
		r.contains(r.On(1, curl+"--cert /etc/etcd/pki/peer.crt --key /etc/etcd/pki/peer.key https"+url), "etcdserver")
		for _, scheme := range []string{"https", "http"} {
			if out, err := r.Try(1, curl+scheme+url); err == nil {
				r.t.Fatalf("%s%s answers without a certificate: %s", scheme, url, out)
			}
		}
	}
	r.exec("sh", "-c", `eval "$(etcdwiz env)"; unset ETCDCTL_CERT ETCDCTL_KEY; etcdctl --command-timeout 1s get greeting`).
		exits(1).says("deadline exceeded")
}

func secretsStayHome(r *rig) {
	r.story("the CA key is on no host, and the password in no file")
	search := func(k int, pemText string) string {
		block, _ := pem.Decode([]byte(pemText))
		if block == nil {
			r.t.Fatal("not PEM")
		}
		// The second line of the body lies past what all keys of a kind share.
		line := strings.Split(string(pem.EncodeToMemory(block)), "\n")[2]
		return r.On(k, "grep -rlF -D skip -e '"+line+"' /etc /home /opt /root /run /srv /tmp /usr/local /var 2>/dev/null; true")
	}
	r.contains(search(1, r.read(r.state("pki/ca.crt"))), "/etc/etcd/pki/ca.crt")
	var memberKeys []string
	for _, k := range r.all() {
		r.equal("files with the CA key", search(k, r.read(r.state("pki/ca.key"))), "")
		r.equal("the keys' owners and modes", r.On(k, "stat -c '%U %a' /etc/etcd/pki/*.key"), "etcd 600\netcd 600")
		memberKeys = append(memberKeys, strings.Fields(r.On(k, "sha256sum /etc/etcd/pki/*.key | cut -c-64"))...)
	}
	if slices.Sort(memberKeys); len(slices.Compact(memberKeys)) != 2*r.hosts {
		r.t.Fatal("members share a key")
	}
	r.exec("grep", "-rwl", lab.SudoPassword, ".etcdwiz", "cluster.yaml").exits(1)
}

func optionsArriveLiterally(r *rig) {
	r.story("an awkward value reaches etcd as written")
	for k, want := range map[int]struct{ file, entry string }{
		1: {"environ", "ETCD_DISTRIBUTED_TRACING_SERVICE_NAME=" + awkward},
		3: {"cmdline", "--distributed-tracing-service-name=" + awkward},
	} {
		if got := strings.Split(r.On(k, "cat /proc/$(pidof etcd)/"+want.file), "\x00"); !slices.Contains(got, want.entry) {
			r.t.Fatalf("no %q in the %s of %s: %q", want.entry, want.file, name(k), got)
		}
	}
}

func ctlAndLogs(r *rig) {
	r.story("ctl and logs")
	r.must("ctl", "--", "put", "a key", awkward)
	r.equal("the value through etcdctl", r.get("a key"), awkward)
	r.equal("the value through ctl", r.must("ctl", "--", "get", "--print-value-only", "a key").stdout, awkward+"\n")
	r.run("ctl", "--", "lease", "revoke", "1234").exits(1).says("lease not found")

	r.must("logs", "etcd2", "-n", "1000").says(`"name":"etcd2"`, "ready to serve client requests")
	follower := r.start("logs", "etcd2", "-n", "1", "--follow")
	follower.until(".")
	r.etcdctl("defrag").exits(0)
	follower.until("defragment")
	follower.signal(os.Interrupt)
	follower.wait().exits(130)
}

func handEditIsMended(r *rig) {
	r.story("a hand edit is shown, and mended on that host alone")
	const file = "/etc/etcd/etcd.env"
	original, others := r.On(1, "cat "+file), r.invocation(2)+r.invocation(3)
	r.On(1, "echo ETCD_SNAPSHOT_COUNT=777 >>"+file+"; systemctl restart etcd")
	r.awaitHealthy()
	r.must("plan").says("etcd1 Write etcd.env", "-ETCD_SNAPSHOT_COUNT=777", "etcd1 Restart etcd")
	r.apply()
	r.equal(file, r.On(1, "cat "+file), original)
	r.equal("the edit in the running process", r.On(1, "grep -ac SNAPSHOT_COUNT=777 /proc/$(pidof etcd)/environ; true"), "0")
	r.equal("the other members' processes", r.invocation(2)+r.invocation(3), others)
	r.settled()
}

func lostStateIsRefused(r *rig) {
	r.story("a lost state folder is refused, but does not blind")
	other := r.colleague()
	other.write("etcd.tar.gz", r.read("etcd.tar.gz"))
	other.contains(other.refused("state", "apply", "--yes").Fix, "Put the state folder back", "etcdwiz destroy")
	hasNoCA(other)
	other.must("status").says("healthy")
}

func hasNoCA(r *rig) {
	r.t.Helper()
	if _, err := os.Stat(r.state("pki/ca.key")); !os.IsNotExist(err) {
		r.t.Fatalf("a refused run made a CA (%v)", err)
	}
}

func changedHostKeyIsRefused(r *rig) {
	r.story("a changed host key is refused")
	const key = "/etc/ssh/ssh_host_ed25519_key"
	r.On(2, fmt.Sprintf("mv %s /root/key; mv %[1]s.pub /root/key.pub; ssh-keygen -q -N '' -t ed25519 -f %[1]s; systemctl restart ssh", key))
	known := r.read(r.Home() + "/.ssh/known_hosts")
	// A change that is due on the other hosts must not be made either.
	wanted := r.read("cluster.yaml")
	r.write("cluster.yaml", strings.Replace(wanted, "TLS1.2", "TLS1.3", 1))
	refusal := r.refused("ssh", "apply", "--yes")
	r.contains(refusal.Summary+refusal.Fix, "host key has changed", "ssh-keygen -R "+r.Address(2))
	r.equal("known_hosts", r.read(r.Home()+"/.ssh/known_hosts"), known)
	r.write("cluster.yaml", wanted)
	r.On(2, fmt.Sprintf("mv /root/key %s; mv /root/key.pub %[1]s.pub; systemctl restart ssh", key))
}

func powerLoss(r *rig) {
	r.story("after power loss on all hosts the cluster returns by itself")
	for _, k := range r.all() {
		r.Crash(k)
	}
	for _, k := range r.all() {
		r.Boot(k)
	}
	r.awaitHealthy()
	r.settled()
}

func wipedMemberStaysDown(r *rig) {
	r.story("a wiped member starts neither by itself nor by apply")
	r.On(3, "systemctl stop etcd; find /var/lib/etcd -mindepth 1 -delete")
	r.Crash(3)
	r.Boot(3)
	r.eventually("systemd has tried to start etcd", func() error {
		return lacks(r.On(3, "journalctl -b -u etcd"), "Assertion failed")
	})
	r.untouched(func() {
		r.equal("the host that is named", r.refused("wiped", "apply", "--yes").Address, r.Address(3))
	})
	r.equal("etcd's processes and data", r.On(3, "pidof etcd; ls -A /var/lib/etcd"), "")
	r.run("status").exits(1).says("degraded", "etcd down")
}

func destroyAndApplyAgain(r *rig) {
	r.story("destroy sets the data aside, and apply founds a new cluster")
	r.untouched(func() { r.run("destroy", "--yes").exits(2).says("--confirm prod") })
	destroyed := r.must("destroy", "--confirm", "prod")
	for _, k := range r.all() {
		r.equal("what is left on "+name(k), r.On(k, `pidof etcd
			find /etc/etcd /opt /usr/local/bin /etc/systemd/system ! -type d -path '*etcd*' 2>/dev/null; true`), "")
	}
	destroyed.says(r.On(1, "dirname $(dirname $(dirname $(find /var/lib -path '*/member/snap/db')))"))
	r.must("destroy", "--confirm", "prod").says("Nothing to do")
	r.run("status").exits(1).says("There is no cluster on these hosts")

	r.apply()
	r.oneCluster()
	r.equal("the old cluster's value", r.get("greeting"), "")
}
