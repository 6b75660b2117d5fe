package settings

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
)

// Port is one of etcd's two ports. Its value begins the names of that port's TLS flags.
type Port string

const (
	ClientPort Port = ""
	PeerPort   Port = "peer-"
)

// Ports lists both, the one that the cluster itself depends on first.
var Ports = []Port{PeerPort, ClientPort}

func (p Port) String() string {
	if p == PeerPort {
		return "peer"
	}
	return "client"
}

// Flag names one of the port's TLS flags, given as the client port has it.
func (p Port) Flag(name string) string { return string(p) + name }

// Listen is the flag that says where the port listens.
func (p Port) Listen() string { return "listen-" + p.String() + "-urls" }

// Advertise is the flag that says where others are to find the port.
func (p Port) Advertise() string {
	if p == PeerPort {
		return "initial-advertise-peer-urls"
	}
	return "advertise-client-urls"
}

// URLs returns the TCP URLs of a Listen or Advertise flag, or etcd's default if it is not set.
func (l List) URLs(name string) []*url.URL {
	items := l.Items(name)
	if len(items) == 0 && strings.Contains(name, "peer") {
		items = []string{"http://localhost:2380"}
	} else if len(items) == 0 {
		items = []string{"http://localhost:2379"}
	}
	return ParseURLs(items)
}

// WithDefaults spells out the name and the URLs that etcd takes where they are not set.
func (l List) WithDefaults() List {
	l = slices.Clone(l)
	for _, p := range Ports {
		for _, name := range []string{p.Listen(), p.Advertise()} {
			if l.Get(name) == "" {
				l.Set(name, l.URLs(name)[0].String())
			}
		}
	}
	l.Set("name", l.MemberName())
	return l
}

// ParseURLs returns those of the texts that are TCP URLs.
func ParseURLs(texts []string) []*url.URL {
	var urls []*url.URL
	for _, text := range texts {
		if u, err := url.Parse(strings.TrimSpace(text)); err == nil && strings.HasPrefix(u.Scheme, "http") && u.Port() != "" {
			urls = append(urls, u)
		}
	}
	return urls
}

// IP returns the address in a URL; it is not valid for a name other than localhost.
func IP(u *url.URL) netip.Addr {
	if u.Hostname() == "localhost" {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.Unmap()
}

// Secure reports whether the port listens with TLS anywhere.
func (l List) Secure(p Port) bool {
	return slices.ContainsFunc(l.URLs(p.Listen()), func(u *url.URL) bool { return u.Scheme == "https" })
}

// Outgoing is the flag that names the certificate which a member presents when it calls the port.
func (l List) Outgoing(p Port) string {
	if name := p.Flag("client-cert-file"); l.Get(name) != "" {
		return name
	}
	return p.Flag("cert-file")
}

// TrustFile is the file of the CAs that the port trusts, or "".
func (l List) TrustFile(p Port) string {
	return cmp.Or(l.Get(p.Flag("trusted-ca-file")), l.Get(p.Flag("ca-file")))
}

// RequiresCertificate reports whether, in that release, the port wants a certificate from its callers.
func (l List) RequiresCertificate(p Port, v Version) bool {
	if l.IsOn(p.Flag("client-cert-auth")) || l.Get(p.Flag("ca-file")) != "" {
		return true
	}
	return l.TrustFile(p) != "" && v.Has(TrustDemandsCertificates)
}

// ClientListeners are all the URLs at which a member takes clients.
func (l List) ClientListeners() []*url.URL {
	return append(l.URLs(ClientPort.Listen()), ParseURLs(l.Items("listen-client-http-urls"))...)
}

// LocalURL is the best place to ask a member from its own host: where it tells clients to go,
// if it listens there.
func (l List) LocalURL() string { return l.Local(ClientPort) }

// LocalHTTPURL is LocalURL for HTTP, which a member may serve apart from gRPC.
func (l List) LocalHTTPURL() string {
	if apart := l.Get("listen-client-http-urls"); apart != "" {
		return List{{Name: ClientPort.Listen(), Value: apart}}.LocalURL()
	}
	return l.LocalURL()
}

// Local is LocalURL for either port.
func (l List) Local(p Port) string {
	listened := l.URLs(p.Listen())
	if len(listened) == 0 {
		listened = List(nil).URLs(p.Listen())
	}
	u := listened[max(0, slices.IndexFunc(listened, func(u *url.URL) bool { return slices.Contains(l.Items(p.Advertise()), u.String()) }))]
	if IP(u).IsUnspecified() || u.Hostname() == "localhost" {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	return u.String()
}

// InitialCluster returns the initial-cluster flag as a list of members' names and URLs. A name
// comes once for each of its URLs.
func (l List) InitialCluster() List {
	return lists.Map(l.Items("initial-cluster"), func(item string) Setting {
		name, u, _ := strings.Cut(item, "=")
		return Setting{Name: name, Value: strings.TrimSpace(u)}
	})
}

// ListenFlags are all the settings that make etcd hold a port.
var ListenFlags = []string{"listen-peer-urls", "listen-client-urls", "listen-client-http-urls", "listen-metrics-urls"}
