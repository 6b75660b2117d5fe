package pki

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

var member = Request{CommonName: "etcd1", Hosts: []string{"10.0.0.1", "etcd1.example"}, Server: true, Client: true}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func leafOf(pair Pair) *x509.Certificate { return must(ParseCerts(pair.Cert))[0] }

// intermediate makes a CA below parent, as a company's own tools would.
func intermediate(parent *CA, name string, change func(*x509.Certificate)) Pair {
	template := must(Profile{}.template(name, now, 20))
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	if change != nil {
		change(template)
	}
	key := must(Profile{}.newKey())
	return Pair{EncodeCerts(must(sign(template, parent.Certificate, key.Public(), parent.key))), must(encodeKey(key))}
}

// handshake runs mutual TLS with the pair at both ends, each trusting only root.
func handshake(t *testing.T, root *CA, pair Pair) {
	t.Helper()
	pool := x509.NewCertPool()
	pool.AddCert(root.Certificate)
	config := &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: "10.0.0.1", Time: func() time.Time { return now }, SessionTicketsDisabled: true,
	}
	near, far := net.Pipe()
	_ = near.SetDeadline(time.Now().Add(time.Minute))
	served := make(chan error, 1)
	go func() { served <- tls.Server(far, config).Handshake(); _ = far.Close() }()
	err := tls.Client(near, config).Handshake()
	_ = near.Close()
	if serverErr := <-served; err != nil || serverErr != nil {
		t.Errorf("client: %v; server: %v", err, serverErr)
	}
}

func TestAlgorithms(t *testing.T) {
	ca := must(NewCA("ca", Profile{}, now))
	for _, algorithm := range []string{"", "ecdsa-p256", "ECDSA-P384", "rsa-2048", "rsa-3072", "rsa-4096"} {
		t.Run(cmp.Or(algorithm, "default"), func(t *testing.T) {
			pair := must(ca.Issue(member, Profile{Algorithm: algorithm}, now))
			var got string
			switch key := leafOf(pair).PublicKey.(type) {
			case *ecdsa.PublicKey:
				got = fmt.Sprint("ecdsa-p", key.Params().BitSize)
			case *rsa.PublicKey:
				got = fmt.Sprint("rsa-", key.N.BitLen())
			}
			if !strings.EqualFold(got, algorithm) && (algorithm != "" || got != "ecdsa-p256") {
				t.Errorf("%q gave %s", algorithm, got)
			}
			handshake(t, ca, pair)
		})
	}
}

func TestLifetimes(t *testing.T) {
	ca := must(NewCA("ca", Profile{}, now))
	end := now.AddDate(10, 0, 0)
	if c := ca.Certificate; !c.NotAfter.Equal(end) || !c.NotBefore.Equal(now.Add(-time.Hour)) {
		t.Errorf("the CA runs from %v to %v", c.NotBefore, c.NotAfter)
	}
	for _, test := range []struct {
		name     string
		at       time.Time
		validity time.Duration
		want     time.Time
	}{
		{"the default", now, 0, now.AddDate(1, 0, 0)},
		{"two days", now, 48 * time.Hour, now.AddDate(0, 0, 2)},
		{"longer than the CA", now, 20 * 8760 * time.Hour, end},
		{"just before the CA's end", end.Add(-time.Minute), 0, end},
	} {
		t.Run(test.name, func(t *testing.T) {
			leaf := leafOf(must(ca.Issue(member, Profile{Validity: test.validity}, test.at)))
			if !leaf.NotAfter.Equal(test.want) || !leaf.NotBefore.Equal(test.at.Add(-time.Hour)) {
				t.Errorf("%+v: the leaf runs from %v to %v", test, leaf.NotBefore, leaf.NotAfter)
			}
		})
	}
}

func TestSubjects(t *testing.T) {
	profile := Profile{Subject: pkix.Name{CommonName: "ignored", Organization: []string{"Ops"}}}
	ca := must(NewCA("ca", profile, now))
	for name, want := range map[string]string{"": "O=Ops", "admin": "CN=admin,O=Ops", "ca": "CN=ca,O=Ops"} {
		t.Run(fmt.Sprintf("%q", name), func(t *testing.T) {
			leaf := leafOf(must(ca.Issue(Request{CommonName: name, Client: true}, profile, now)))
			if leaf.Subject.String() != want || leaf.IsCA || len(leaf.SubjectKeyId) == 0 || !bytes.Equal(leaf.AuthorityKeyId, ca.Certificate.SubjectKeyId) {
				t.Errorf("%q: subject %s, CA %v, authority %x", name, leaf.Subject, leaf.IsCA, leaf.AuthorityKeyId)
			}
		})
	}
	handshake(t, ca, must(ca.Issue(Request{Hosts: member.Hosts, Server: true, Client: true}, Profile{}, now)))
}

func TestIntermediatesTravelWithTheLeaf(t *testing.T) {
	root, stranger := must(NewCA("root", Profile{Validity: 24 * time.Hour}, now)), must(NewCA("stranger", Profile{}, now))
	upper := intermediate(root, "upper", nil)
	lower := intermediate(must(LoadCA(upper)), "lower", nil)
	ca := must(LoadCA(Pair{slices.Concat(root.Cert, stranger.Cert, lower.Cert, upper.Cert), lower.Key}))
	if !bytes.Equal(ca.Cert, slices.Concat(lower.Cert, upper.Cert, root.Cert, stranger.Cert)) {
		t.Error("the CA's certificates are not in chain order")
	}
	pair := must(ca.Issue(member, Profile{}, now))
	if !bytes.Equal(pair.Cert, slices.Concat(EncodeCerts(leafOf(pair)), lower.Cert, upper.Cert)) {
		t.Error("the leaf is not followed by exactly the intermediates")
	}
	if !leafOf(pair).NotAfter.Equal(root.Certificate.NotAfter) {
		t.Error("the leaf does not end with the root")
	}
	handshake(t, root, pair)
	handshake(t, root, must(must(LoadCA(upper)).Issue(member, Profile{}, now)))
}

func TestIssueRefuses(t *testing.T) {
	ca := must(NewCA("ca", Profile{}, now))
	limited := func(change func(*x509.Certificate)) *CA { return must(LoadCA(intermediate(ca, "limited", change))) }
	for _, test := range []struct {
		name    string
		ca      *CA
		host    string
		profile Profile
		at      time.Time
		want    string
	}{
		{"expired CA", ca, "a", Profile{}, now.AddDate(11, 0, 0), "expired on 2040-03-01"},
		{"CA from the future", ca, "a", Profile{}, now.AddDate(-1, 0, 0), "clock"},
		{"unknown algorithm", ca, "a", Profile{Algorithm: "rsa-1024"}, now, "not a key algorithm"},
		{"negative validity", ca, "a", Profile{Validity: -time.Hour}, now, "positive"},
		{"host with a port", ca, "a:2379", Profile{}, now, "cannot go into a certificate"},
		{"empty host", ca, "", Profile{}, now, "cannot go into a certificate"},
		{"host not in ASCII", ca, "bücher.example", Profile{}, now, "cannot go into a certificate"},
		{"name outside the constraints", limited(func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"corp"} }), "a.example", Profile{}, now, "not allowed"},
		{"usage outside the constraints", limited(func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }), "a", Profile{}, now, "not allowed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := test.ca.Issue(Request{Hosts: []string{test.host}, Server: true, Client: true}, test.profile, test.at)
			wantError(t, err, test.want)
		})
	}
}

func TestUnmet(t *testing.T) {
	ca := must(NewCA("ca", Profile{}, now))
	asked := Request{CommonName: "a", Server: true, Hosts: []string{
		"10.0.0.1", "::ffff:10.0.0.1", "[FD00::1]", "fe80::1%eth0", "Etcd1.Example.", "etcd1.example", "*.corp.example", "db_1",
	}}
	leaf := leafOf(must(ca.Issue(asked, Profile{}, now)))
	if got := fmt.Sprint(leaf.IPAddresses, leaf.DNSNames); got != "[10.0.0.1 fd00::1 fe80::1] [etcd1.example *.corp.example db_1]" {
		t.Errorf("hosts: %s", got)
	}
	for _, test := range []struct {
		name    string
		request Request
		want    []string
	}{
		{"as asked", asked, nil},
		{"fewer names, spelt otherwise", Request{Hosts: []string{"x.corp.example", "fd00:0::1"}}, nil},
		{"other names and usages", Request{CommonName: "b", Hosts: []string{"10.0.0.2", "other"}, Client: true}, []string{`the common name "b"`, "the address 10.0.0.2", "the name other", "client usage"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := test.request.Unmet(leaf); !slices.Equal(got, test.want) {
				t.Errorf("%+v: got %q, want %q", test.request, got, test.want)
			}
		})
	}
	if got := (Request{Server: true, Client: true}).Unmet(leafOf(must(ca.Issue(Request{}, Profile{}, now)))); got != nil {
		t.Errorf("a certificate that lists no usage lacks %q", got)
	}
}
