//go:build lab

package e2e

import (
	"crypto/x509"
	"fmt"
	"time"

	"etcdwiz/internal/pki"
)

const day = 24 * time.Hour

func parseCertificate(r *rig, text string) *x509.Certificate {
	r.t.Helper()
	certs, err := pki.ParseCerts([]byte(text))
	r.check(err)
	return certs[0]
}

func serverCertificate(r *rig) *x509.Certificate {
	r.t.Helper()
	return parseCertificate(r, r.On(1, "cat /etc/etcd/pki/server.crt"))
}

func certificateLasts(r *rig, cert *x509.Certificate, want time.Duration) {
	r.t.Helper()
	r.equal("the lifetime of "+cert.Subject.String(), time.Until(cert.NotAfter).Round(day).String(), want.String())
}

// ownCA has a PKCS#1 key, as kubeadm and cfssl write it.
func ownCA(r *rig) {
	r.exec("sh", "-ec", `openssl genrsa -traditional -out ca.key 2048
		openssl req -x509 -key ca.key -subj /CN=own -days 400 -out ca.crt
		openssl genrsa -out other.key 2048; openssl req -x509 -key other.key -subj /CN=other -out other.crt`).exits(0)
	r.contains(r.read("ca.key"), "BEGIN RSA PRIVATE KEY")
	r.file.TLS = keys{"ca-cert": "ca.crt", "ca-key": "other.key"}
	r.save()
	r.run("plan").exits(2).says("the key does not match")

	r.file.TLS = keys{
		"ca-cert": "ca.crt", "ca-key": "ca.key", "algorithm": "rsa", "validity": "90d",
		"subject": keys{"organization": "Ünit, Inc.", "country": "DE"}, "extra-sans": []string{"etcd.example.org", "192.0.2.7"},
	}
	r.founds()
	cert := serverCertificate(r)
	r.check(cert.CheckSignatureFrom(parseCertificate(r, r.read("ca.crt"))))
	r.check(cert.VerifyHostname("etcd.example.org"))
	r.check(cert.VerifyHostname("192.0.2.7"))
	r.equal("key and subject", fmt.Sprint(cert.PublicKeyAlgorithm, cert.Subject.Organization, cert.Subject.Country), "RSA [Ünit, Inc.] [DE]")
	certificateLasts(r, cert, 90*day)
	r.equal("the keys in the state folder", r.exec("sh", "-c", "grep -rl 'PRIVATE KEY' .etcdwiz").stdout, ".etcdwiz/prod/pki/admin.key\n")

	r.story("another CA is refused, and the key to mend is named")
	r.file.TLS["ca-cert"], r.file.TLS["ca-key"] = "other.crt", "other.key"
	r.save()
	r.contains(r.refused("state", "apply", "--yes").Fix, "tls.ca-cert")
}

// intermediateCA has a SEC 1 key, and a file that lists the root first. The root's key is PKCS#8.
func intermediateCA(r *rig) {
	r.exec("sh", "-ec", `openssl req -x509 -newkey rsa:2048 -nodes -keyout root.key -subj /CN=root-ca -days 400 -out root.crt
		openssl ecparam -genkey -name prime256v1 -out ca.key
		openssl req -x509 -key ca.key -CA root.crt -CAkey root.key -subj /CN=intermediate -days 100 -out ca.crt
		cat root.crt ca.crt >chain.crt`).exits(0)
	r.contains(r.read("ca.key"), "BEGIN EC PRIVATE KEY")
	r.file.TLS = keys{"ca-cert": "chain.crt", "ca-key": "ca.key"}
	r.founds()
	certificateLasts(r, serverCertificate(r), 100*day)
	r.exec("curl", "-fsS", "--noproxy", "*", "--cacert", "root.crt", "--cert", r.state("pki/admin.crt"), "--key", r.state("pki/admin.key"),
		"https://"+r.Address(1)+":2379/health").exits(0).says(`"health":"true"`)

	r.story("without the key, only what needs a certificate is refused")
	r.exec("mv", "ca.key", "away.key").exits(0)
	r.settled()
	r.file.TLS["extra-sans"] = []string{"etcd.example.org"}
	r.save()
	r.contains(r.refused("ca", "apply", "--yes").Fix, "tls.ca-key")
	r.exec("mv", "away.key", "ca.key").exits(0)
	r.founds()
	r.check(serverCertificate(r).VerifyHostname("etcd.example.org"))
}

// lifetimes covers the CA that etcdwiz makes, and then its PKCS#8 key as an operator's own.
func lifetimes(r *rig) {
	r.file.TLS = keys{"algorithm": "ecdsa-p384", "validity": "2d", "ca-validity": "2y"}
	r.founds()
	certificateLasts(r, serverCertificate(r), 2*day)
	certificateLasts(r, parseCertificate(r, r.read(r.state("pki/ca.crt"))), 730*day)

	other := r.colleague()
	other.exec("openssl", "pkcs8", "-topk8", "-nocrypt", "-in", r.state("pki/ca.key"), "-out", "ca.key").exits(0)
	other.contains(other.read("ca.key"), "BEGIN PRIVATE KEY")
	other.file.TLS = keys{"ca-cert": r.state("pki/ca.crt"), "ca-key": "ca.key"}
	other.founds("--confirm", "prod")
}
