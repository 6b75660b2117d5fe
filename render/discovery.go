package render

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Token names one founding of the cluster. Without a nonce it follows from the cluster's name, so
// that a rendering with no host contacted is what the hosts get.
func Token(c *spec.Cluster, nonce string) string {
	return strings.TrimSuffix("etcdwiz-"+c.Name+"-"+nonce, "-")
}

// Founding is the bootstrap settings of a new cluster's member.
func Founding(c *spec.Cluster, m spec.Member, token string) settings.List {
	var l settings.List
	set := func(name, value string) {
		if value != "" {
			l.Set(name, value)
		}
	}
	switch d := c.Discovery; {
	case d.Mode == spec.DNS:
		set("discovery-srv", d.Domain)
		set("discovery-srv-name", d.ServiceName)
	case d.Mode == spec.Service && Version(m).Has(settings.DiscoveryV3):
		set("discovery-token", token)
		set("discovery-endpoints", d.URL)
		if strings.HasPrefix(d.URL, "https://") {
			set("discovery-insecure-transport", "false")
		}
		for _, f := range DiscoveryFiles(c, m) {
			set(f.Flag, f.Path)
		}
	case d.Mode == spec.Service:
		set("discovery", d.URL+"/v2/keys"+Registry(token))
		// Otherwise a member that finds the cluster full quietly becomes a proxy.
		set("discovery-fallback", "exit")
	default:
		set("initial-cluster", InitialCluster(c))
	}
	set("initial-cluster-state", "new")
	set("initial-cluster-token", token)
	return l
}

// Registry is the key under which a discovery service keeps a cluster.
func Registry(token string) string { return "/_etcd/registry/" + token }

// Copy is a file of the operator's that a host gets.
type Copy struct {
	File
	// From is its path on the laptop, and Flag the setting that names it.
	From, Flag string
}

// DiscoveryFiles are what a member needs to reach a discovery service over TLS.
func DiscoveryFiles(c *spec.Cluster, m spec.Member) []Copy {
	paths, d := Paths(m), c.Discovery
	return lists.Where([]Copy{
		{File{Path: paths.DiscoveryCA, Mode: CertMode}, c.LocalPath(d.CACert), "discovery-cacert"},
		{File{Path: paths.Discovery.Cert, Mode: CertMode}, c.LocalPath(d.Cert), "discovery-cert"},
		{File{Path: paths.Discovery.Key, Mode: KeyMode, Owner: m.User}, c.LocalPath(d.Key), "discovery-key"},
	}, func(f Copy) bool { return f.From != "" })
}

// SRVName is the owner of the SRV records for role, which is "server" or "client".
func SRVName(role string, tls bool, service, domain string) string {
	name := "_etcd-" + role
	if tls {
		name += "-ssl"
	}
	if service != "" {
		name += "-" + service
	}
	return name + "._tcp." + domain
}

// Record is an SRV record, or with no Port an address record.
type Record struct {
	Name, Target string
	Port         int
}

// Records are what DNS discovery needs published.
func Records(c *spec.Cluster) []Record {
	var addresses, peers, clients []Record
	name := func(role string) string {
		return SRVName(role, c.TLS.On(), c.Discovery.ServiceName, c.Discovery.Domain)
	}
	for _, m := range c.Members() {
		if m.Hostname != m.Address {
			addresses = append(addresses, Record{Name: m.Hostname, Target: m.Address})
		}
		peers = append(peers, Record{name("server"), m.Hostname, m.PeerPort})
		clients = append(clients, Record{name("client"), m.Hostname, m.ClientPort})
	}
	return slices.Concat(addresses, peers, clients)
}

// Zone is a way of writing records.
type Zone string

const (
	BIND    Zone = "bind"
	Dnsmasq Zone = "dnsmasq"
)

// Line writes the record. Names are absolute, so the line fits any zone file.
func (r Record) Line(z Zone) string {
	ip, err := netip.ParseAddr(r.Target)
	switch {
	case r.Port != 0 && z == Dnsmasq:
		return fmt.Sprintf("srv-host=%s,%s,%d", r.Name, r.Target, r.Port)
	case r.Port != 0:
		return fmt.Sprintf("%s. 300 IN SRV 0 0 %d %s.", r.Name, r.Port, r.Target)
	case z == Dnsmasq && err != nil:
		return fmt.Sprintf("cname=%s,%s", r.Name, r.Target)
	case z == Dnsmasq:
		return fmt.Sprintf("host-record=%s,%s", r.Name, r.Target)
	case err != nil:
		return fmt.Sprintf("%s. 300 IN CNAME %s.", r.Name, r.Target)
	case ip.Is6():
		return fmt.Sprintf("%s. 300 IN AAAA %s", r.Name, r.Target)
	}
	return fmt.Sprintf("%s. 300 IN A %s", r.Name, r.Target)
}
