package plan_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

const installerCert, installerKey = "/etc/ssl/etcd/member.pem", "/etc/ssl/etcd/member-key.pem"

// certified is a world whose CA can sign, so that the certificates of one plan meet the next.
type certified struct {
	facts.World
	t  *testing.T
	ca *pki.CA
	// notes are those of the last plan.
	notes string
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certify builds a cluster. Its certificates are as commit 945f6a4 made them.
func certify(t *testing.T, c *spec.Cluster) *certified {
	w := &certified{World: Built(c), t: t, ca: sure(pki.NewCA("CA", pki.Profile{}, Now))}
	w.Laptop.CA, w.Laptop.CAFile, w.Laptop.MemberCerts = w.ca.Certificate, w.ca.Cert, facts.MemberCerts{}
	w.Laptop.Admin = sure(pki.ParseCerts(sure(w.ca.Issue(pki.Request{Client: true}, pki.Profile{}, Now)).Cert))[0]
	Note(&w.World, func(j *facts.Journal) { j.CA = pki.Fingerprint(w.ca.Certificate) })
	for _, s := range w.Seats() {
		Edit(s.Host, render.Paths(s.Member).CA, func(f *facts.File) { f.Text, f.Certs = string(w.ca.Cert), []*x509.Certificate{w.ca.Certificate} })
		w.issueAsBefore(s, c.TLS.ExtraSANs...)
	}
	return w
}

func (w *certified) issueAsBefore(s facts.Seat, further ...string) {
	for _, p := range settings.Ports {
		request := pki.Request{CommonName: s.Name, Hosts: render.Names(w.Cluster, s.Member), Server: true, Client: true}
		if p == settings.ClientPort {
			request.Hosts = append(request.Hosts, further...)
		} else {
			request.CommonName = render.PeerName(w.Cluster)
		}
		w.issue(s, plan.Leaf{KeyPair: render.Paths(s.Member).Pair(p), Request: request, Port: p})
	}
}

// issue puts a certificate on a host, and has the member use it.
func (w *certified) issue(s facts.Seat, leaf plan.Leaf) {
	pair := sure(w.ca.Issue(leaf.Request, plan.Profile(w.Cluster.TLS, w.Cluster.TLS.Validity), Now))
	s.Host.Files[leaf.Cert] = File(render.File{Content: append(pair.Cert, leaf.Remark...), Mode: render.CertMode}, Now)
	s.Host.Files[leaf.Key] = File(render.File{Content: pair.Key, Mode: render.KeyMode, Owner: s.User}, Now)
	use(s.Host, leaf.Port, leaf.KeyPair)
}

func use(h *facts.Host, p settings.Port, pair render.KeyPair) {
	list := slices.Clone(h.Settings())
	list.Set(p.Flag("cert-file"), pair.Cert)
	list.Set(p.Flag("key-file"), pair.Key)
	h.Configured = &settings.Config{Settings: list}
	if h.Process != nil {
		h.Process.Settings = list
	}
}

// foreignCertificate is one that another program has made for a member: with a name that all members
// share, one of its own, a subject and a usage that etcdwiz would not choose.
func (w *certified) foreignCertificate(s facts.Seat) (cert, key facts.File) {
	public, _, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "member-" + s.Name, Organization: []string{"Acme"}}, NotAfter: Now.AddDate(5, 0, 0),
		DNSNames: []string{"db.corp", s.Name + ".corp"}, IPAddresses: []net.IP{net.ParseIP(s.Address)},
		KeyUsage: x509.KeyUsageDataEncipherment, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	block, _ := pem.Decode(w.ca.Key)
	signer := sure(x509.ParsePKCS8PrivateKey(block.Bytes))
	parsed := sure(x509.ParseCertificate(sure(x509.CreateCertificate(rand.Reader, template, w.ca.Certificate, public, signer))))
	return File(render.File{Content: pki.EncodeCerts(parsed)}, Now), facts.File{Exists: true, KeyID: pki.KeyID(public)}
}

// installed is an adopted cluster whose members still have the installer's certificates.
func installed(t *testing.T, nodes int) *certified {
	c := Cluster(nodes)
	c.Etcd.Adopted = true
	w := certify(t, c)
	for i, s := range w.Seats() {
		s.Host.Files[installerCert], s.Host.Files[installerKey] = w.foreignCertificate(s)
		for _, p := range settings.Ports {
			delete(s.Host.Files, render.Paths(s.Member).Pair(p).Cert)
			use(s.Host, p, render.KeyPair{Cert: installerCert, Key: installerKey})
			options := &c.Nodes[i].Etcd.Options
			*options = append(*options, settings.Setting{Name: p.Flag("cert-file"), Value: installerCert}, settings.Setting{Name: p.Flag("key-file"), Value: installerKey})
		}
	}
	return w
}

// do plans a job, issues its certificates and returns their number.
func (w *certified) do(kind jobs.Kind, nodes ...string) (issued int) {
	w.t.Helper()
	job := jobs.New(kind)
	if replace, is := job.(*jobs.Replace); is {
		replace.Nodes = nodes
	}
	p, err := makePlan(w.t, w.World, job)
	if err != nil {
		w.t.Fatal(err)
	}
	w.notes = strings.Join(p.Notes, "\n")
	for _, step := range p.Steps {
		write, _ := step.Action.(plan.Write)
		for _, leaf := range write.Leaves {
			m, _ := w.Cluster.Member(step.Node)
			h := w.Hosts.Node(step.Node)
			w.issue(facts.Seat{Member: m, Host: h}, leaf)
			w.Laptop.MemberCerts[facts.MemberPort{Node: step.Node, Port: leaf.Port}] = h.Files[leaf.Cert]
			issued++
		}
	}
	return issued
}

// reinstall leaves nothing of the nth member on its host.
func (w *certified) reinstall(n int) {
	w.Hosts[n-1] = Bare(w.Cluster).Hosts[n-1]
}

// expect looks at the server certificate that etcdwiz has given the nth member.
func (w *certified) expect(n int, subject string, has []string, lacks ...string) *x509.Certificate {
	w.t.Helper()
	cert := w.Hosts[n-1].Files[render.Paths(w.Cluster.Members()[n-1]).Server.Cert].Certs[0]
	if cert.Subject.String() != subject {
		w.t.Errorf("the subject is %s, want %s", cert.Subject, subject)
	}
	for _, name := range slices.Concat(has, lacks) {
		if valid := cert.VerifyHostname(name) == nil; valid != slices.Contains(has, name) {
			w.t.Errorf("%s: valid is %t, with the names %q", name, valid, pki.Hosts(cert))
		}
	}
	return cert
}

func (w *certified) expectInstallers(n int, subject string) {
	w.t.Helper()
	cert := w.expect(n, subject, []string{"db.corp", Node(n).Name + ".corp", Node(n).Address}, "etcd1.corp")
	if cert.KeyUsage&x509.KeyUsageDataEncipherment == 0 {
		w.t.Errorf("the key usage is %b", cert.KeyUsage)
	}
}

func TestAnAdoptedMemberKeepsWhatItHad(t *testing.T) {
	const subject = "CN=member-etcd2,O=Acme"
	t.Run("through renewals, once the installer's files are gone", func(t *testing.T) {
		w := installed(t, 3)
		for range 3 {
			w.do(jobs.RenewKind)
			w.expectInstallers(2, subject)
			delete(w.Hosts[1].Files, installerCert)
		}
		if issued := w.do(jobs.ApplyKind); issued != 0 {
			t.Errorf("apply issues %d certificates", issued)
		}
	})
	t.Run("through a rotation", func(t *testing.T) {
		w := installed(t, 3)
		w.do(jobs.RotateCAKind)
		w.expectInstallers(2, subject)
	})
	t.Run("on a reinstalled host, from the laptop's copy", func(t *testing.T) {
		w := installed(t, 3)
		w.do(jobs.RenewKind)
		w.reinstall(2)
		w.do(jobs.ReplaceKind, "etcd2")
		w.expectInstallers(2, subject)
	})
	t.Run("or, without a copy, what the others share", func(t *testing.T) {
		w := installed(t, 3)
		w.reinstall(2)
		w.do(jobs.ReplaceKind, "etcd2")
		w.expect(2, "CN=etcd2", []string{"db.corp"}, "etcd1.corp", "10.0.0.11")
	})
	for name, kept := range byKey(map[string][]string{"once": {"db.corp", "etcd2.corp"}, "twice": nil}) {
		t.Run("after 945f6a4 has renewed "+name, func(t *testing.T) {
			w := installed(t, 3)
			w.issueAsBefore(w.Seats()[1], kept...)
			if issued := w.do(jobs.ApplyKind); issued != 0 {
				t.Errorf("apply issues %d certificates", issued)
			}
			w.do(jobs.RenewKind)
			w.expectInstallers(2, "CN=etcd2")
		})
	}
	t.Run("after 945f6a4 has renewed, and the installer's files are gone", func(t *testing.T) {
		w := installed(t, 3)
		w.issueAsBefore(w.Seats()[1], "etcd2.corp")
		delete(w.Hosts[1].Files, installerCert)
		w.do(jobs.RenewKind)
		w.expect(2, "CN=etcd2", []string{"db.corp", "etcd2.corp"})
	})
	t.Run("but for the subject that the file asks for", func(t *testing.T) {
		w := installed(t, 3)
		w.Cluster.TLS.Subject.Organization = "Other"
		w.do(jobs.RenewKind)
		w.expectInstallers(2, "CN=member-etcd2,O=Other")
	})
}

func TestANewMemberGetsTheSharedNames(t *testing.T) {
	for name, nodes := range byKey(map[string]int{"beside one": 1, "beside three": 3}) {
		t.Run(name, func(t *testing.T) {
			w := installed(t, nodes)
			Add(&w.World, nodes+1)
			w.do(jobs.ApplyKind)
			w.expect(nodes+1, "CN="+Node(nodes+1).Name, []string{"db.corp"}, "etcd1.corp", "10.0.0.11")
		})
	}
	t.Run("and none of a stranger's certificate on its host", func(t *testing.T) {
		w := certify(t, Cluster(3))
		h := Add(&w.World, 4)
		s := w.Seats()[3]
		h.Files[render.Paths(s.Member).Server.Cert], _ = certify(t, Cluster(1)).foreignCertificate(s)
		w.do(jobs.ApplyKind)
		w.expect(4, "CN=etcd4", nil, "db.corp")
	})
}

func TestOnlyExtraSANsAreTakenOut(t *testing.T) {
	listing := func(t *testing.T) *certified {
		c := Cluster(3)
		c.TLS.ExtraSANs = []string{"LB.corp", "192.0.2.7"}
		return certify(t, c)
	}
	expectDropped := func(w *certified, subject string, kept ...string) {
		w.t.Helper()
		w.expect(2, subject, kept, "lb.corp")
		if !strings.Contains(w.notes, "no longer lists lb.corp,") {
			w.t.Errorf("the notes are %q", w.notes)
		}
	}
	for _, job := range []jobs.Kind{jobs.ApplyKind, jobs.RenewKind} {
		t.Run("by "+string(job), func(t *testing.T) {
			w := installed(t, 3)
			w.Cluster.TLS.ExtraSANs = []string{"LB.corp", "192.0.2.7"}
			w.do(jobs.RenewKind)
			w.Cluster.TLS.ExtraSANs = []string{"192.0.2.7"}
			w.do(job)
			expectDropped(w, "CN=member-etcd2,O=Acme", "192.0.2.7", "db.corp")
			if issued := w.do(jobs.ApplyKind); issued != 0 {
				t.Errorf("the next apply issues %d certificates", issued)
			}
		})
	}
	t.Run("from a certificate of 945f6a4, at its renewal", func(t *testing.T) {
		w := listing(t)
		w.Cluster.TLS.ExtraSANs = []string{"192.0.2.7"}
		if issued := w.do(jobs.ApplyKind); issued != 0 {
			t.Errorf("apply issues %d certificates", issued)
		}
		w.do(jobs.RenewKind)
		expectDropped(w, "CN=etcd2", "192.0.2.7")
	})
	t.Run("an installer's name, once it was listed", func(t *testing.T) {
		w := installed(t, 3)
		w.Cluster.TLS.ExtraSANs = []string{"db.corp"}
		w.do(jobs.RenewKind)
		w.Cluster.TLS.ExtraSANs = nil
		w.do(jobs.ApplyKind)
		w.do(jobs.RenewKind)
		w.expect(2, "CN=member-etcd2,O=Acme", []string{"etcd2.corp"}, "db.corp")
	})
	t.Run("not by a renewal from an old checkout", func(t *testing.T) {
		w := listing(t)
		w.Cluster.TLS.ExtraSANs = nil
		Note(&w.World, func(j *facts.Journal) { j.File = "a colleague's" })
		w.do(jobs.RenewKind)
		w.expect(2, "CN=etcd2", []string{"lb.corp"})
		w.File = "a colleague's"
		w.Cluster.TLS.ExtraSANs = []string{"192.0.2.7"}
		w.do(jobs.ApplyKind)
		expectDropped(w, "CN=etcd2", "192.0.2.7")
	})
	t.Run("not from a certificate that the operator has signed", func(t *testing.T) {
		w := listing(t)
		s := w.Seats()[1]
		s.Host.Files[render.Paths(s.Member).Server.Cert], _ = w.foreignCertificate(s)
		w.do(jobs.RenewKind)
		w.do(jobs.RenewKind)
		w.expectInstallers(2, "CN=member-etcd2,O=Acme")
	})
}
