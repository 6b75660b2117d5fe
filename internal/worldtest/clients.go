package worldtest

import (
	"crypto/x509"
	"net/netip"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/spec"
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
	issued := facts.IssuedClient{Name: name, Chain: ClientChain(w, name, validity)}
	w.Laptop.Clients = append(others, issued)
	Note(w, func(j *facts.Journal) {
		j.IssuedClients = append(lists.Where(j.IssuedClients, func(n facts.NotedClient) bool { return n.Name != name }), issued.Noted())
	})
}

// List puts a client into the file of a built cluster. Its hosts are up, and have nothing yet.
func List(w *facts.World, client spec.Client) {
	w.Cluster.Clients = append(slices.Clip(w.Cluster.Clients), client)
	for _, listed := range w.Cluster.ClientHosts()[len(w.ClientHosts):] {
		h := &facts.ClientHost{ClientHost: listed, Identity: listed.SSH.Host, RealDir: listed.Dir, Now: w.Now}
		h.From = []netip.Addr{netip.MustParseAddr(listed.SSH.Host)}
		w.ClientHosts = append(w.ClientHosts, h)
	}
}

// Deliver is List, as an apply a day ago has left it. The application has run since, and calls the first member.
func Deliver(w *facts.World, client spec.Client, validity time.Duration) {
	known := len(w.ClientHosts)
	List(w, client)
	commonName := client.Name
	if user, isUser := w.Cluster.Auth.Users.Find(client.Name); isUser {
		commonName = user.CommonName()
	}
	for _, h := range w.ClientHosts[known:] {
		setup := facts.ClientSetup{
			Client: h.Name, Host: h.Host(), Dir: h.Dir, Format: h.Format, Endpoints: render.Endpoints(w.Cluster), From: h.From,
			Trusted: []string{pki.Fingerprint(w.Laptop.CA)}, Certificate: string(pki.EncodeCerts(ClientChain(w, commonName, validity)...)),
			Auth: w.Cluster.Auth.On(), Password: w.Journal.Passwords[h.Name], ClusterID: w.Journal.ClusterID,
			Since: map[string]time.Time{}, First: made,
		}
		for _, endpoint := range setup.Endpoints {
			setup.Since[endpoint] = made
		}
		h.Record = &facts.ClientRecord{Cluster: w.Cluster.Name, Lineage: w.Journal.Lineage, Setup: setup, Digests: map[string]string{}}
		h.Intact, h.Trusted = render.ClientPaths(h.ClientHost).Files(), []*x509.Certificate{w.Laptop.CA}
		for _, file := range h.Intact {
			h.Record.Digests[file] = "as written"
		}
		h.Applications = []facts.Application{{Started: made.Add(time.Minute), Peers: []netip.AddrPort{netip.MustParseAddrPort("10.0.0.11:2379")}}}
		Note(w, func(j *facts.Journal) { *j = j.WithSetup(setup) })
	}
}

// SwitchOffClient makes a listed client's host one that does not answer.
func SwitchOffClient(w *facts.World, index int) {
	listed := w.ClientHosts[index].ClientHost
	failure := &facts.Finding{Check: checkname.SSH, Severity: facts.Error, Address: listed.Host(), Summary: listed.Host() + ": no route to host."}
	w.ClientHosts[index] = &facts.ClientHost{ClientHost: listed, Failure: failure, IsDown: true}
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
