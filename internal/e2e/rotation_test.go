//go:build lab

package e2e

import (
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"etcdwiz/internal/pki"
)

// TestLabCertificatesInTrouble takes a cluster through the bad days of its certificates.
func TestLabCertificatesInTrouble(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.save()
	r.apply()
	r.put("kept", "yes")

	r.story("every certificate has expired, and renew restarts nothing")
	ca, err := pki.LoadCA(pki.Pair{Cert: []byte(r.read(r.state("pki/ca.crt"))), Key: []byte(r.read(r.state("pki/ca.key")))})
	r.check(err)
	r.expire(ca, r.state("pki/admin"))
	before := ""
	for _, k := range r.all() {
		r.expire(ca, r.disk(k, "/etc/etcd/pki/server"))
		r.expire(ca, r.disk(k, "/etc/etcd/pki/peer"))
		before += r.invocation(k)
	}
	r.must("certs", "renew", "--yes")
	r.equal("the processes", r.invocation(1)+r.invocation(2)+r.invocation(3), before)
	r.oneCluster()

	r.story("the state folder is lost, and rotate-ca brings the cluster back")
	old := t.TempDir()
	r.check(os.CopyFS(old, os.DirFS(r.state("pki"))))
	r.check(os.RemoveAll(r.path(".etcdwiz")))
	r.contains(r.refused("state", "apply", "--yes").Fix, "rotate-ca")
	r.run("certs", "rotate-ca", "--yes").exits(2).says("--confirm prod")
	asOldClient := func() result {
		return r.exec("etcdctl", "--endpoints", "https://"+r.Address(1)+":2379", "--cacert", r.state("pki/ca.crt"), "--command-timeout", "2s",
			"--cert", filepath.Join(old, "admin.crt"), "--key", filepath.Join(old, "admin.key"), "get", "kept")
	}
	r.must("certs", "rotate-ca", "--confirm", "prod", "--stop-after", "leaves")
	asOldClient().exits(0).says("yes")
	r.settled()
	r.killedAtEach(7, nil, "certs", "rotate-ca", "--yes")
	asOldClient().exits(1)
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
	r.must("certs", "renew", "--yes")
	r.oneCluster()
	if sweeping() {
		t.Run("expired CA", expiredCA)
	}
}

// expire replaces the pair at stem by one for the same names that has just ended.
func (r *rig) expire(ca *pki.CA, stem string) {
	r.t.Helper()
	certs, err := pki.ParseCerts([]byte(r.read(stem + ".crt")))
	r.check(err)
	pair, err := ca.Issue(requestOf(certs[0]), pki.Profile{Validity: time.Nanosecond}, time.Now().Add(-time.Second))
	r.check(err)
	r.write(stem+".crt", string(pair.Cert))
	r.write(stem+".key", string(pair.Key))
}

func requestOf(cert *x509.Certificate) pki.Request {
	request := pki.Request{CommonName: cert.Subject.CommonName, Hosts: cert.DNSNames, Server: len(cert.DNSNames) > 0, Client: true}
	for _, ip := range cert.IPAddresses {
		request.Hosts = append(request.Hosts, ip.String())
	}
	return request
}

// expiredCA waits out a short-lived CA, which only the sweep has time for.
func expiredCA(t *testing.T) {
	r := newRig(t, 3)
	ca, err := pki.NewCA("brief", pki.Profile{Validity: 40 * time.Second}, time.Now())
	r.check(err)
	r.write("ca.crt", string(ca.Cert))
	r.write("ca.key", string(ca.Key))
	r.file.TLS = keys{"ca-cert": "ca.crt", "ca-key": "ca.key"}
	r.save()
	r.apply()
	r.put("kept", "yes")
	r.eventually("the CA has expired", func() error {
		if time.Now().Before(ca.Certificate.NotAfter.Add(time.Second)) {
			return errors.New("it is still valid")
		}
		return nil
	})
	r.contains(r.refused("ca", "certs", "renew", "--yes").Fix, "rotate-ca")
	r.file.TLS = nil
	r.save()
	r.must("certs", "rotate-ca", "--confirm", "prod", "--yes").says("all members restart together")
	r.oneCluster()
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
}
