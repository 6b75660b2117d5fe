//go:build lab

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

const kubeadmManifest = manifests + "/etcd.yaml"

// TestLabKubeadm grows kubeadm's own etcd under a real API server.
func TestLabKubeadm(t *testing.T) {
	t.Parallel()
	growKubeadm(t)
}

func TestSweepKubeadmFromLoopback(t *testing.T) { growFromLoopback(t) }

func kubeadmRig(t *testing.T) *rig {
	r := newRig(t, 0, lab.Kubelet)
	r.Script("kubeadm-etcd")
	r.hosts = 3
	return r
}

func growToThree(r *rig) result {
	r.t.Helper()
	r.adopt("ops@"+r.Address(1), "--yes").says("The CA's key was copied")
	r.file.Nodes = append(r.file.Nodes, r.node(2), r.node(3))
	r.save()
	return r.must("apply", "--yes")
}

func growKubeadm(t *testing.T) {
	r := kubeadmRig(t)
	api := startAPIServer(r)
	const kubeadms = "cd /etc/kubernetes; find pki manifests/etcd.yaml -type f -printf '%p %u %m %C@\n' | sort; pgrep -x etcd"
	before := r.On(1, kubeadms)
	stop := api.keepWriting()
	growToThree(r)
	if written, failed := stop(); written == 0 || len(failed) > 0 {
		t.Errorf("%d writes through the API server succeeded, and these failed: %v", written, failed)
	}
	r.equal("kubeadm's files and process", r.On(1, kubeadms), before)
	r.contains(r.On(2, "cat "+kubeadmManifest), "component: etcd", "tier: control-plane", "kubeadm.kubernetes.io/etcd.advertise-client-urls: https://"+r.Address(2))
	r.equal("the manifests", r.On(2, "ls -A "+manifests), "etcd.yaml")
	r.oneCluster()
	r.settled()
	r.must("env", "--format", "kube-apiserver").says("--etcd-servers=https://" + r.Address(1))

	r.story("a rewritten manifest is adopted, not reverted")
	r.On(1, "sed -i s/snapshot-count=10000/snapshot-count=12345/ "+kubeadmManifest)
	r.must("plan").says("rewritten by another program", "etcdwiz adopt")
	r.run("apply", "--yes").exits(2).says("--confirm prod")
	r.eventually("kubelet has restarted it", func() error { _, err := r.Try(1, "pgrep -f 'snapshot-coun[t]=12345'"); return err })
	r.awaitHealthy()
	r.must("adopt")
	r.contains(r.read("cluster.yaml"), "snapshot-count: 12345")
	r.settled()

	r.story("doctor names a backup file, and literal quotes")
	r.On(2, "cp "+kubeadmManifest+" "+kubeadmManifest+".bak")
	shadow := r.refused("manifest", "doctor")
	r.contains(shadow.Address+" "+shadow.Summary, r.Address(2), "etcd.yaml.bak", "shadows")
	r.On(2, "rm "+kubeadmManifest+".bak")
	r.On(3, `sed -i 's|--advertise-client-urls=\(.*\)|--advertise-client-urls="\1"|' `+kubeadmManifest)
	quotes := findingsOf(r.doctorHosts().exits(1))[0]
	r.contains(quotes.Address+" "+quotes.Summary+" "+strings.Join(quotes.Evidence, " "), r.Address(3), "literal quotes", kubeadmManifest+":")
}

// growFromLoopback starts from what kubeadm wrote before 1.13: a member that only its own host can reach.
func growFromLoopback(t *testing.T) {
	r := kubeadmRig(t)
	r.On(1, `mv `+kubeadmManifest+` /root; while pgrep -x etcd; do sleep 0.2; done; rm -rf /var/lib/etcd/member; cd /etc/kubernetes/pki/etcd
		sed -i 's/,https:..10.77.0.11:2379//; s/10.77.0.11/127.0.0.1/g' /root/etcd.yaml`)
	for _, pair := range []string{"server", "peer"} {
		stem := r.disk(1, "/etc/kubernetes/pki/etcd/")
		r.exec("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "300", "-subj", "/CN=node1", "-CA", stem+"/ca.crt", "-CAkey", stem+"/ca.key",
			"-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-keyout", pair+".key", "-out", pair+".crt").exits(0)
		r.On(1, fmt.Sprintf("cd /etc/kubernetes/pki/etcd; echo '%s' >%s.crt; echo '%s' >%[2]s.key", r.read(pair+".crt"), pair, r.read(pair+".key")))
	}
	r.On(1, "mv /root/etcd.yaml "+kubeadmManifest)
	api := startAPIServer(r)
	const shared = "cd /etc/kubernetes; find pki -type f -printf '%p %u %m %C@\n' | sort"
	before := r.On(1, shared)
	stop := api.keepWriting()
	growToThree(r).says("the cluster pauses")
	written, failed := stop()
	t.Logf("%d writes succeeded, and %d failed", written, len(failed))
	r.equal("kubeadm's certificates", r.On(1, shared), before)
	r.oneCluster()
	r.settled()
	r.check(api.write("afterwards"))
	r.contains(r.On(1, "ss -Hltn"), "127.0.0.1:2381")
}

// apiServer is a real kube-apiserver.
type apiServer struct {
	client *http.Client
	url    string
}

func startAPIServer(r *rig) apiServer {
	r.t.Helper()
	dir := r.t.TempDir()
	r.check(os.Link(filepath.Join(lab.Programs(r.t, "kubernetes"), "kube-apiserver"), filepath.Join(dir, "kube-apiserver")))
	r.Script("lab", "load", "1", dir, "localhost/kube-apiserver:v1.34.3")
	r.On(1, "kubeadm init phase control-plane apiserver --config /root/kubeadm.yaml")
	pki := func(name string) string { return r.disk(1, "/etc/kubernetes/pki/"+name) }
	r.exec("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=test", "-CA", pki("ca.crt"), "-CAkey", pki("ca.key"),
		"-addext", "basicConstraints=CA:FALSE", "-keyout", "api.key", "-out", "api.crt").exits(0)
	return apiServerAt(r, r.Address(1), pki("ca.crt"))
}

// apiServerAt waits for an API server that takes the certificate api.crt.
func apiServerAt(r *rig, address, caFile string) apiServer {
	r.t.Helper()
	api := newAPIServer(r, address, caFile)
	r.eventually("the API server takes a write", func() error { return api.write("first") })
	return api
}

func newAPIServer(r *rig, address, caFile string) apiServer {
	r.t.Helper()
	pair, err := tls.LoadX509KeyPair(r.path("api.crt"), r.path("api.key"))
	r.check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.read(caFile)))
	return apiServer{url: "https://" + address + ":6443", client: &http.Client{Timeout: patience, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}},
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return r.Dial(ctx, address) },
	}}}
}

func (a apiServer) write(name string) error {
	response, err := a.client.Post(a.url+"/api/v1/namespaces/default/configmaps", "application/json", strings.NewReader(`{"metadata": {"name": "`+name+`"}}`))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return nil
}

// keepWriting writes, with no retries, until stop is called.
func (a apiServer) keepWriting() (stop func() (written int, failed []error)) {
	return keepCalling(100*time.Millisecond, func(n int) error { return a.write(fmt.Sprintf("map-%d", n)) })
}

// keepCalling numbers its calls, and counts those that succeed.
func keepCalling(gap time.Duration, call func(n int) error) (stop func() (written int, failed []error)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var written int
	var failed []error
	go func() {
		defer close(done)
		every(ctx, gap, func() {
			if err := call(written + len(failed)); err != nil {
				failed = append(failed, err)
			} else {
				written++
			}
		})
	}()
	return func() (int, []error) {
		cancel()
		<-done
		return written, failed
	}
}
