package facts

import (
	"crypto/x509"
	"net/url"
	"path"
	"slices"
	"time"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// Kubeadm is kubeadm's folder of certificates on a host. The certificates are among the host's Files.
type Kubeadm struct {
	// Dir is empty if the host has no such folder.
	Dir string
	// HasCAKey means that the key of kubeadm's CA for etcd is there. It is not fetched.
	HasCAKey bool
	// APIServerPID is zero if no API server runs.
	APIServerPID     int
	APIServerStarted time.Time
	// Servers are the members' URLs that the API server's manifest gives it.
	Servers []string
	// IsListed means that the manifest gives it the certificate of a listed client, so that kubeadm's are out of use.
	IsListed bool
}

// CAFile is the file of the CAs that the API server trusts for etcd. It reads that only as it starts.
func (k Kubeadm) CAFile() string { return path.Join(k.Dir, "etcd/ca.crt") }

// CAKey is the file that kubeadm signs etcd's certificates with.
func (k Kubeadm) CAKey() string { return path.Join(k.Dir, "etcd/ca.key") }

// KubeadmRole is what one of kubeadm's certificates for etcd is for. Its value is the name that
// "kubeadm certs renew" takes.
type KubeadmRole string

// The roles. The first two are clients of etcd.
const (
	KubeadmAPIServer   KubeadmRole = "apiserver-etcd-client"
	KubeadmHealthCheck KubeadmRole = "etcd-healthcheck-client"
	KubeadmServer      KubeadmRole = "etcd-server"
	KubeadmPeer        KubeadmRole = "etcd-peer"
)

// KubeadmRoles lists them all.
var KubeadmRoles = []KubeadmRole{KubeadmAPIServer, KubeadmHealthCheck, KubeadmServer, KubeadmPeer}

// kubeadmStems has each role's files under the folder, without .crt or .key.
var kubeadmStems = map[KubeadmRole]string{
	KubeadmAPIServer:   "apiserver-etcd-client",
	KubeadmHealthCheck: "etcd/healthcheck-client",
	KubeadmServer:      "etcd/server",
	KubeadmPeer:        "etcd/peer",
}

// CertFile is where the certificate of a role is.
func (k Kubeadm) CertFile(role KubeadmRole) string {
	return path.Join(k.Dir, kubeadmStems[role]+".crt")
}

// KubeadmPair is one of kubeadm's certificates for etcd, on a host.
type KubeadmPair struct {
	Role      KubeadmRole
	Cert, Key string
	Chain     []*x509.Certificate
}

// IsClient reports whether a client of etcd holds it, and not the member.
func (p KubeadmPair) IsClient() bool {
	return p.Role == KubeadmAPIServer || p.Role == KubeadmHealthCheck
}

// Holder names the client that holds it.
func (p KubeadmPair) Holder() string {
	if p.Role == KubeadmAPIServer {
		return "kubeadm's API server"
	}
	return "kubeadm's health check"
}

// KubeadmPairs are those that the host has, for whichever etcd.
func (h *Host) KubeadmPairs() []KubeadmPair {
	var pairs []KubeadmPair
	for _, role := range KubeadmRoles {
		cert := h.Kubeadm.CertFile(role)
		if chain := h.Files[cert].Certs; len(chain) > 0 {
			pairs = append(pairs, KubeadmPair{Role: role, Cert: cert, Key: path.Join(h.Kubeadm.Dir, kubeadmStems[role]+".key"), Chain: chain})
		}
	}
	return pairs
}

// KubeadmClients are kubeadm's API server and health check on a host, if they are meant for its member.
// They are if the member accepts one of them, or ever ran with kubeadm's CA file. Otherwise kubeadm has
// an etcd of its own.
func (w World) KubeadmClients(h *Host) []KubeadmPair {
	if h.Kubeadm.IsListed {
		return nil
	}
	clients := lists.Where(h.KubeadmPairs(), KubeadmPair.IsClient)
	isAccepted := func(p KubeadmPair) bool { return len(h.ClientCAs()) > 0 && !h.Refuses(p.Chain) }
	trustFiles := []string{h.Settings().TrustFile(settings.ClientPort)}
	if w.Cluster != nil {
		adoptedWith, _ := w.Cluster.Member(h.Node)
		trustFiles = append(trustFiles, settings.List(adoptedWith.Options).TrustFile(settings.ClientPort))
	}
	if slices.ContainsFunc(clients, isAccepted) || slices.Contains(trustFiles, h.Kubeadm.CAFile()) {
		return clients
	}
	return nil
}

// KubeadmCAs are those that kubeadm's CA file for etcd holds.
func (h *Host) KubeadmCAs() []*x509.Certificate { return h.Files[h.Kubeadm.CAFile()].Certs }

// APIServerCallsOnlyOwnHost reports whether an API server runs that knows no member but this host's.
func (h *Host) APIServerCallsOnlyOwnHost() bool {
	own := h.Settings().URLs(settings.ClientPort.Advertise())
	isElsewhere := func(server *url.URL) bool {
		isLoopback := settings.IP(server).IsLoopback() || server.Hostname() == "localhost"
		return !isLoopback && !slices.ContainsFunc(own, func(u *url.URL) bool { return u.Host == server.Host })
	}
	servers := settings.ParseURLs(h.Kubeadm.Servers)
	return h.Kubeadm.APIServerPID != 0 && len(servers) > 0 && !slices.ContainsFunc(servers, isElsewhere)
}

// APIServerAwaitsRestart reports whether the API server was started before its CA file last changed.
func (h *Host) APIServerAwaitsRestart() bool {
	k := h.Kubeadm
	return k.APIServerPID != 0 && h.Files[k.CAFile()].Modified.After(k.APIServerStarted.Add(StartDoubt))
}
