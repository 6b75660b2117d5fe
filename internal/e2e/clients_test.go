//go:build lab

package e2e

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"
)

// TestLabClients follows issued and connected clients through expiry and a CA rotation.
func TestLabClients(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.file.Nodes = r.file.Nodes[:1]
	r.save()
	r.apply()
	r.put("kept", "yes")
	asApp := func(dir string) result {
		return r.exec("etcdctl", "--endpoints", "https://"+r.Address(1)+":2379", "--command-timeout", "2s",
			"--cacert", dir+"/ca.crt", "--cert", dir+"/app.crt", "--key", dir+"/app.key", "get", "kept")
	}

	r.story("the member's own gateway and etcdwiz's tunnels are no clients")
	r.run("certs", "rotate-ca").exits(2).says("add --yes").omits("--confirm")

	r.story("an expired client is found, and the fix keeps how it was made")
	r.must("certs", "issue", "app", "--no-common-name", "--out", "app").omits("not be checked")
	ca, err := tls.LoadX509KeyPair(r.state("pki/ca.crt"), r.state("pki/ca.key"))
	r.check(err)
	expireCertificate(r, ca, r.state("pki/client-app.crt"))
	r.must("certs").says("renew it with certs issue app --replace")
	r.must("env", "--client", "app").says("Warning", "expired")
	fix := r.refused("expiry", "doctor").Commands[0].Command
	r.exec("sh", "-ec", fix+" --out app").exits(0).says("no common name")
	r.must("doctor")
	asApp("app").exits(0)

	r.story("a rotation names the issued client and the callers, and so does a new port")
	holdConnection(r, 1)
	holdConnection(r, 2)
	named := []string{"app (from certs issue)", "openssl on etcd1 (connected now)", r.Address(2) + " (connected now)", "--confirm prod"}
	r.eventually("the callers are named", func() error { return lacks(r.run("certs", "rotate-ca", "--yes").exits(2).stderr, named...) })
	r.file.Etcd["client-port"] = 3379
	r.save()
	r.run("apply", "--yes").exits(2).says(named...)
	delete(r.file.Etcd, "client-port")
	r.save()

	r.story("the way with no outage; its restart ends the callers")
	stale := r.checkout()
	r.must("certs", "rotate-ca", "--stop-after", "trust", "--yes").says("certs issue app --replace")
	asApp("app").exits(0)
	r.must("doctor").says("app has a certificate from the old CA")
	r.run("certs", "rotate-ca", "--yes").exits(2).says("app (from certs issue)").omits("connected now")
	r.must("certs", "issue", "app", "--replace", "--out", "moved")
	asApp("moved").exits(0)
	r.must("certs", "rotate-ca", "--yes")
	asApp("moved").exits(0)

	r.story("an old state folder issues nothing, unless the hosts cannot be asked")
	stale.contains(stale.refused("state", "certs", "issue", "web").Fix, "state import")
	r.On(1, "nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; add rule inet f in tcp dport 22 tcp flags syn reject with tcp reset'")
	stale.must("certs", "issue", "web").says("could not be checked")
}

// holdConnection has a program on host k connect to the first member, until that member ends.
func holdConnection(r *rig, k int) {
	r.t.Helper()
	r.On(k, "echo '"+r.read(r.state("pki/admin.crt"))+r.read(r.state("pki/admin.key"))+"' >/root/caller.pem")
	r.On(k, "systemd-run -q openssl s_client -quiet -cert /root/caller.pem -connect "+r.Address(1)+":2379")
}

func (res result) omits(unwanted string) result {
	res.rig.t.Helper()
	if strings.Contains(res.stdout+res.stderr, unwanted) {
		res.rig.t.Fatalf("%q is in the output of %s", unwanted, res)
	}
	return res
}

// TestSweepKubeadmClients renews the certificates of a real API server, and moves it to a new CA.
func TestSweepKubeadmClients(t *testing.T) {
	const pki = "/etc/kubernetes/pki/"
	r := kubeadmRig(t)
	api := startAPIServer(r)
	growToThree(r)
	takesWrite := func(name string) {
		r.t.Helper()
		r.eventually("the API server takes a write", func() error { return api.write(name) })
	}
	followDoctor := func(check string) {
		r.t.Helper()
		followed := 0
		for _, f := range findingsOf(r.run("doctor", "--json")) {
			for _, c := range f.Commands {
				switch {
				case f.Check != check:
					continue
				case c.Address == "":
					r.exec("sh", "-ec", c.Command+" --yes").exits(0)
				default:
					r.equal("the command's host", c.Address, r.Address(1))
					r.On(1, c.Command)
				}
				followed++
			}
		}
		if followed == 0 {
			r.t.Fatalf("doctor has no command for the check %q", check)
		}
	}
	expireBoth := func() {
		ca, err := tls.LoadX509KeyPair(r.state("pki/ca.crt"), r.state("pki/ca.key"))
		r.check(err)
		expireCertificate(r, ca, r.disk(1, pki+"apiserver-etcd-client.crt"))
		expireCertificate(r, ca, r.disk(1, pki+"etcd/healthcheck-client.crt"))
		r.must("certs").says("/apiserver-etcd-client", "/etcd-healthcheck-client", "certs renew --kubeadm")
	}

	r.story("while kubeadm has the key, it renews them")
	expireBoth()
	r.contains(r.refused("expiry", "doctor").Fix, "kubeadm certs renew")
	followDoctor("expiry")
	r.must("doctor")

	r.story("the only member that the API server knows does not leave unnamed")
	nodes := r.file.Nodes
	r.file.Nodes = nodes[1:]
	r.save()
	r.run("apply", "--yes", "--remove", "node1").exits(2).says("kubeadm's API server on node1", "--confirm prod").omits("health check")
	r.file.Nodes = nodes
	r.save()

	r.story("a rotation names both, and says how they move")
	r.run("certs", "rotate-ca", "--yes").exits(2).says("kubeadm's API server on node1", "kubeadm's health check on node1", "--confirm prod").omits("connected now")
	r.must("certs", "rotate-ca", "--stop-after", "trust", "--yes").says("certs renew --kubeadm")
	takesWrite("trusting-both")
	r.must("certs", "renew", "--kubeadm", "--yes").says("kubelet starts it again")
	takesWrite("reissued")
	r.run("certs", "rotate-ca", "--yes").exits(2).says("kubeadm's API server on node1").omits("health check")
	process := r.On(1, "pidof kube-apiserver")
	followDoctor("clients")
	r.eventually("the API server has restarted", func() error {
		now, err := r.Try(1, "pidof kube-apiserver")
		if err == nil && strings.Contains(now, process) {
			return errors.New("it is still the same process")
		}
		return err
	})
	takesWrite("restarted")

	r.story("the rotation ends unasked, and the API server still gets in")
	r.must("certs", "rotate-ca", "--yes")
	takesWrite("rotated")
	r.On(1, "test -f /var/lib/etcdwiz/originals"+pki+"etcd/ca.key")
	r.must("doctor").omits("kubeadm's")

	r.story("kubeadm leaves the new certificates alone, and etcdwiz renews them")
	const sums = "cd " + pki + "; sha256sum apiserver-etcd-client.* etcd/*"
	before := r.On(1, sums)
	r.On(1, "for name in apiserver-etcd-client etcd-healthcheck-client etcd-server etcd-peer; do kubeadm certs renew $name --config /root/kubeadm.yaml || exit; done")
	r.equal("kubeadm's certificates for etcd", r.On(1, sums), before)
	expireBoth()
	followDoctor("expiry")
	r.must("doctor")
	r.must("restart", "node1", "--yes")
	takesWrite("renewed")
	r.settled()
}
