//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// In these tests, hosts 1 to 3 are the first members and 4 to 6 their successors.
// Hosts 7 and 8 each run a real Patroni and a real kube-apiserver, set up as the manual says.
var applicationHosts = []int{7, 8}

func TestLabListedApplications(t *testing.T) {
	a := newApplications(t)
	a.throughEveryJob(func(args ...string) { a.toTheEnd(args...).exits(0) })
}

// TestSweepListedApplicationsKilled kills each job at the start and at the end of every step, and runs it again.
func TestSweepListedApplicationsKilled(t *testing.T) {
	a := newApplications(t)
	a.throughEveryJob(func(args ...string) {
		killed := map[string]bool{}
		for a.killAtNewBoundary(killed, args) {
		}
		t.Logf("killed %d times", len(killed))
	})
}

// TestSweepListedApplicationsWithHostDown runs each job while the second host is unplugged, and again once it is back.
func TestSweepListedApplicationsWithHostDown(t *testing.T) {
	a := newApplications(t)
	a.throughEveryJob(func(args ...string) {
		a.Cut(8)
		a.toTheEnd(args...).exits(1).says(a.Address(8))
		a.Heal(8)
		a.awaitSecondAPIServer()
		a.toTheEnd(args...).exits(0)
	})
}

// applications is a rig with the two programs at work.
type applications struct {
	*rig
	servers []apiServer
}

func newApplications(t *testing.T) *applications {
	a := &applications{rig: newRig(t, 8)}
	a.file.Nodes = a.file.Nodes[:3]
	a.exec("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=test",
		"-addext", "subjectAltName=IP:"+a.Address(7)+",IP:"+a.Address(8), "-keyout", "api.key", "-out", "api.crt").exits(0)
	for _, k := range applicationHosts {
		a.install(k)
	}
	hosts := []string{a.Address(7), a.Address(8)}
	patroni, kubernetes := a.yamlOf("patroni.md", "Connect"), a.yamlOf("kubernetes.md", "Connect an API server that systemd runs")
	a.file.Clients = append(patroni.Clients, kubernetes.Clients...)
	for _, client := range a.file.Clients {
		client["hosts"] = hosts
	}
	a.file.Auth = keys{"users": append(patroni.Auth["users"].([]any), keys{"name": "kube-apiserver", "write": []string{"/registry/", "compact_rev_key"}})}
	a.save()
	a.toTheEnd("apply", "--yes").exits(0)

	a.On(7, "systemctl start patroni")
	a.eventually("Patroni has a primary", func() error { return lacks(a.askPatroni(), `"role": "primary"`) })
	a.On(8, "systemctl start patroni")
	a.eventually("Patroni has a replica", func() error { return lacks(a.askPatroni(), `"state": "streaming"`) })
	for _, k := range applicationHosts {
		a.servers = append(a.servers, newAPIServer(a.rig, a.Address(k), "api.crt"))
	}
	a.eventually("the first API server takes a write", func() error { return a.servers[0].write("first") })
	a.awaitSecondAPIServer()
	return a
}

// awaitSecondAPIServer waits until the server works through every member.
// It uses the members in turn, and a connection that died while its host was unplugged fails one write.
func (a *applications) awaitSecondAPIServer() {
	const mostMembers = 6
	a.eventually("the second API server takes several writes in a row", func() error {
		for range 2 * mostMembers {
			if err := a.servers[1].write(fmt.Sprint("at-", time.Now().UnixNano())); err != nil {
				return err
			}
		}
		return nil
	})
}

// install lends the host this machine's programs, and gives it the units and the settings that are not about etcd.
func (a *applications) install(k int) {
	libraries, err := filepath.Glob("/usr/lib/*-linux-gnu/libpq.so.5")
	a.check(err)
	binds := []string{
		"/usr/lib/postgresql", "/usr/share/postgresql", "/usr/lib/python3/dist-packages", filepath.Dir(libraries[0]) + ":/opt/lib",
		lab.Programs(a.t, "patroni") + ":/opt/patroni", lab.Programs(a.t, "kubernetes") + ":/opt/kubernetes",
	}
	a.check(os.WriteFile(filepath.Join(a.disk(k, ""), "..", "nspawn"), []byte("--bind-ro="+strings.Join(binds, " --bind-ro=")), 0o600))
	a.Crash(k)
	a.Boot(k)
	a.exec("cp", "api.crt", "api.key", a.disk(k, "/root")).exits(0)
	a.On(k, fmt.Sprintf(`echo /opt/lib >/etc/ld.so.conf.d/zz-lent.conf; ldconfig -X 2>/dev/null
useradd -m postgres; mkdir -p /etc/patroni/conf.d
printf '#!/bin/sh\nPYTHONPATH=/opt/patroni/dist-packages exec /opt/patroni/patroni "$@"\n' >/usr/local/bin/patroni; chmod +x /usr/local/bin/patroni
cat >/etc/patroni/conf.d/patroni.yml <<END
scope: db
name: db%[1]d
restapi: {listen: "%[2]s:8008", connect_address: "%[2]s:8008"}
bootstrap: {dcs: {loop_wait: 2}, initdb: [no-sync]}
postgresql:
  listen: "%[2]s:5432"
  connect_address: "%[2]s:5432"
  data_dir: /home/postgres/data
  bin_dir: /usr/lib/postgresql/15/bin
  pg_hba: [host replication all 0.0.0.0/0 trust, host all all 0.0.0.0/0 trust]
  parameters: {unix_socket_directories: "", shared_buffers: 16MB}
  basebackup: {checkpoint: fast}
  authentication: {superuser: {username: postgres}, replication: {username: replicator, password: secret}}
END
cat >/etc/systemd/system/patroni.service <<'END'
[Service]
User=postgres
ExecStart=/usr/local/bin/patroni /etc/patroni/conf.d
ExecReload=/bin/kill -s HUP $MAINPID
KillMode=process
END
cat >/etc/systemd/system/kube-apiserver.service <<'END'
[Service]
EnvironmentFile=/etc/kubernetes/etcd/etcd.env
ExecStart=/opt/kubernetes/kube-apiserver $ETCD_ARGS --advertise-address=%[2]s --service-cluster-ip-range=10.96.0.0/24 \
  --tls-cert-file=/root/api.crt --tls-private-key-file=/root/api.key --client-ca-file=/root/api.crt --shutdown-send-retry-after \
  --service-account-key-file=/root/api.key --service-account-signing-key-file=/root/api.key --service-account-issuer=https://test
Restart=always
END
systemctl daemon-reload`, k, a.Address(k)))
	a.t.Cleanup(func() {
		if a.t.Failed() {
			log, _ := a.Try(k, "journalctl -u patroni -o short-precise --no-pager | grep -v 'no action' | tail -n 60 | cut -c -300; journalctl -u kube-apiserver -o cat --no-pager | tail -n 10 | cut -c -300")
			a.t.Logf("the applications on host %d:\n%s", k, log)
		}
	})
}

func (a *applications) askPatroni() string {
	return a.exec("curl", "-s", "-m", "5", "http://"+a.Address(7)+":8008/patroni").stdout
}

// toTheEnd runs etcdwiz, and allows for the API servers' restarts.
func (a *applications) toTheEnd(args ...string) result {
	a.t.Helper()
	p := a.start(args...)
	p.silence = 4 * patience
	return p.wait()
}

// killAtNewBoundary returns false once the job has run to its end.
func (a *applications) killAtNewBoundary(killed map[string]bool, args []string) bool {
	p := a.start(args...)
	p.silence = 4 * patience
	for {
		line, more := p.untilBoundary(1)
		if !more {
			p.wait().exits(0)
			return false
		}
		if !killed[line] {
			killed[line] = true
			p.kill()
			return true
		}
	}
}

// throughEveryJob holds the applications to their work while run takes each job to its end.
func (a *applications) throughEveryJob(run func(args ...string)) {
	leadership := leaderKey(a.rig)
	stop := a.keepWriting()
	for _, job := range []struct {
		name string
		do   func()
	}{
		{"a renewal", func() { run("certs", "renew", "--yes") }},
		{"a new CA", func() { run("certs", "rotate-ca", "--yes") }},
		{"a new password", func() { run("users", "password", "patroni", "--confirm", "prod") }},
		{"the exchange of every member", func() {
			a.file.Nodes = append(a.file.Nodes, a.node(4), a.node(5), a.node(6))
			a.save()
			run("apply", "--yes")
			a.file.Nodes = a.file.Nodes[3:]
			a.save()
			run("apply", "--yes", "--remove", name(1), "--remove", name(2), "--remove", name(3))
		}},
	} {
		a.story(job.name)
		job.do()
		a.awaitRounds(7, "the leader with the lock")
		a.awaitRounds(8, "following a leader")
		a.equal("Patroni's leader key", leaderKey(a.rig), leadership)
		a.equal("the times that Patroni has demoted its primary", a.On(7, "journalctl -u patroni -o cat | grep -ci demot || :"), "0")
	}
	if written, failed := stop(); written == 0 || len(failed) > 0 {
		a.t.Errorf("%d writes succeeded, and these failed at both API servers: %v", written, failed)
	}
	a.contains(a.askPatroni(), `"role": "primary"`, `"timeline": 1`)
	for _, row := range a.clients() {
		a.equal("the client "+row.Name, fmt.Sprint(row.Kind, row.Connected), fmt.Sprint("listed", true))
	}
	a.equal("the steps left", fmt.Sprint(a.plan()), "[]")
}

// awaitRounds waits until Patroni on the host has worked with etcd twice more, so that any harm has shown.
func (a *applications) awaitRounds(k int, words string) {
	a.t.Helper()
	rounds := func() int { return strings.Count(a.On(k, "journalctl -u patroni -o cat"), words) }
	wanted := rounds() + 2
	a.eventually(fmt.Sprintf("Patroni on host %d says %q", k, words), func() error {
		if rounds() < wanted {
			return errors.New("it has not")
		}
		return nil
	})
}

// keepWriting writes through whichever API server answers, as a load balancer would, until stop is called.
func (a *applications) keepWriting() (stop func() (written int, failed []error)) {
	return keepCalling(250*time.Millisecond, func(n int) error {
		var errs []error
		for i, server := range a.servers {
			err := server.write(fmt.Sprintf("map-%d-%d", n, i))
			// etcd can drop a write while its leadership moves. The API server has answered then, and its clients try again.
			if err != nil && strings.Contains(err.Error(), "possibly due to previous leader failure") {
				a.t.Logf("etcd has dropped a write at %s", time.Now().Format(time.TimeOnly))
				err = server.write(fmt.Sprintf("map-%d-%d-again", n, i))
			}
			if err == nil {
				return nil
			}
			errs = append(errs, err)
		}
		return fmt.Errorf("at %s: %w", time.Now().Format(time.TimeOnly), errors.Join(errs...))
	})
}

// TestLabListedKubeadm points kubeadm's own API server at the members that have taken its etcd's place.
func TestLabListedKubeadm(t *testing.T) {
	r := kubeadmRig(t)
	api := startAPIServer(r)
	r.adopt("ops@"+r.Address(1), "--yes")
	client := r.yamlOf("kubernetes.md", "Connect kubeadm's API server").Clients[0]
	client["hosts"] = []string{r.Address(1)}
	r.file.Clients = []keys{client}
	r.file.Nodes = append(r.file.Nodes, r.node(2), r.node(3))
	r.save()
	restarts := func(args ...string) {
		t.Helper()
		before := r.On(1, "pgrep -x kube-apiserver")
		p := r.start(args...)
		p.silence = 4 * patience
		p.wait().exits(0)
		if r.On(1, "pgrep -x kube-apiserver") == before {
			t.Fatalf("%v has not restarted the API server", args)
		}
		r.check(api.write(fmt.Sprint("at-", time.Now().UnixNano())))
	}
	restarts("apply", "--yes")
	r.contains(r.On(1, "pgrep -a -x kube-apiserver"), "--etcd-certfile="+client["dir"].(string)+"/client.crt", "https://"+r.Address(3)+":2379", "--secure-port=6443")
	r.equal("the manifests", r.On(1, "ls -A "+manifests), "etcd.yaml\nkube-apiserver.yaml")
	r.equal("the steps left", fmt.Sprint(r.plan()), "[]")

	r.story("kubeadm takes the block")
	r.contains(r.On(1, "cat "+client["dir"].(string)+"/etcd.yml"), r.must("env", "--format", "kubeadm", "--client", "kube-apiserver").stdout)
	r.On(1, "{ printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n'; cat "+client["dir"].(string)+"/etcd.yml; } >/root/external.yaml; kubeadm config validate --config /root/external.yaml")

	r.story("a renewal, and a restore")
	restarts("certs", "renew", "--yes")
	r.must("backup", "--out", "before.db")
	restarts("restore", "before.db", "--confirm", "prod")
}
