package worldtest

import (
	"crypto/x509"
	"net/netip"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/render"
)

// signers has each CA that this package made, by fingerprint. A world holds no keys.
var signers sync.Map

func newCA(name string) *pki.CA {
	ca := must(pki.NewCA(name, pki.Profile{}, made))
	signers.Store(pki.Fingerprint(ca.Certificate), ca)
	return ca
}

// Sign makes a certificate with the laptop's CA, a day before Now.
func Sign(w *facts.World, request pki.Request, validity time.Duration) []*x509.Certificate {
	ca, _ := signers.Load(pki.Fingerprint(w.Laptop.CA))
	pair := must(ca.(*pki.CA).Issue(request, pki.Profile{Validity: validity}, made))
	return must(pki.ParseCerts(pair.Cert))
}

// ClientChain is Sign for a client.
func ClientChain(w *facts.World, name string, validity time.Duration) []*x509.Certificate {
	return Sign(w, pki.Request{CommonName: name, Client: true}, validity)
}

// Issue does what certs issue --replace does. A validity of zero is a year.
func Issue(w *facts.World, name string, validity time.Duration) {
	others := slices.DeleteFunc(slices.Clone(w.Laptop.Clients), func(c facts.IssuedClient) bool { return c.Name == name })
	w.Laptop.Clients = append(others, facts.IssuedClient{Name: name, Chain: ClientChain(w, name, validity)})
}

// Connect has a client at 10.0.9.1 call the first member, at an address and port.
func Connect(w *facts.World, to string) {
	w.Hosts[0].Callers = append(slices.Clip(w.Hosts[0].Callers), facts.Caller{From: netip.MustParseAddr("10.0.9.1"), To: netip.MustParseAddrPort(to)})
}

// AddKubeadm gives the first host kubeadm's two clients, with certificates from the laptop's CA, that CA's
// key, and an API server that has read the laptop's CA file.
func AddKubeadm(w *facts.World, validity time.Duration) {
	h := w.Hosts[0]
	h.Kubeadm = facts.Kubeadm{Dir: "/etc/kubernetes/pki", HasCAKey: true, APIServerPID: 77, APIServerStarted: made.Add(time.Minute)}
	h.Files[h.Kubeadm.CAFile()] = File(render.File{Content: w.Laptop.CAFile}, made)
	for _, role := range []facts.KubeadmRole{facts.KubeadmAPIServer, facts.KubeadmHealthCheck} {
		h.Files[h.Kubeadm.CertFile(role)] = File(render.File{Content: pki.EncodeCerts(ClientChain(w, string(role), validity)...)}, made)
	}
}

// TouchKubeadmCA makes kubeadm's CA file newer than the API server.
func TouchKubeadmCA(w *facts.World) {
	Edit(w.Hosts[0], w.Hosts[0].Kubeadm.CAFile(), func(f *facts.File) { f.Modified = Now })
}
