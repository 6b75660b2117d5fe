//go:build lab

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"etcdwiz/internal/pki"
)

func TestLabCertificatesInTrouble(t *testing.T) {
	t.Parallel()
	certificatesInTrouble(t, 7)
}

func TestSweepCertificatesInTrouble(t *testing.T) {
	t.Run("rotation killed at each boundary", func(t *testing.T) { certificatesInTrouble(t, 1) })
	t.Run("expired CA", expiredCA)
}

// certificatesInTrouble lets the certificates expire, and then loses the CA. stride is killedAtEach's.
func certificatesInTrouble(t *testing.T, stride int) {
	r := newRig(t, 3)
	r.save()
	r.apply()
	r.put("kept", "yes")

	r.story("every certificate has expired, and renew restarts nothing")
	ca, err := tls.LoadX509KeyPair(r.state("pki/ca.crt"), r.state("pki/ca.key"))
	r.check(err)
	expireCertificate(r, ca, r.state("pki/admin.crt"))
	before := ""
	for _, k := range r.all() {
		expireCertificate(r, ca, r.disk(k, "/etc/etcd/pki/server.crt"))
		expireCertificate(r, ca, r.disk(k, "/etc/etcd/pki/peer.crt"))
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
	r.killedAtEach(stride, nil, "certs", "rotate-ca", "--yes")
	asOldClient().exits(1)
	r.equal("the key", r.get("kept"), "yes")
	r.settled()
	r.must("certs", "renew", "--yes")
	r.oneCluster()
}

// expireCertificate signs the certificate in a file again, with an end that has passed.
func expireCertificate(r *rig, ca tls.Certificate, file string) {
	r.t.Helper()
	certs, err := pki.ParseCerts([]byte(r.read(file)))
	r.check(err)
	certs[0].NotAfter = time.Now().Add(-time.Minute)
	der, err := x509.CreateCertificate(rand.Reader, certs[0], ca.Leaf, certs[0].PublicKey, ca.PrivateKey)
	r.check(err)
	r.write(file, string(pki.EncodeCerts(&x509.Certificate{Raw: der})))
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
