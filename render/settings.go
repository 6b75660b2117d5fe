package render

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Settings is everything that a member runs with. bootstrap is the part that etcd reads only
// at the member's first start, from Founding or Joining.
func Settings(c *spec.Cluster, m spec.Member, bootstrap settings.List) settings.List {
	var l settings.List
	l.Set("name", m.Name)
	l.Set("data-dir", m.DataDir)
	if m.WALDir != "" {
		l.Set("wal-dir", WALDir(m))
	}
	client := []string{url(c, listenHost(m), m.ClientPort)}
	if ip, err := netip.ParseAddr(m.Address); err == nil && !ip.IsLoopback() {
		client = append(client, url(c, "127.0.0.1", m.ClientPort))
	}
	l.Set("listen-client-urls", strings.Join(client, ","))
	l.Set("advertise-client-urls", ClientURL(c, m))
	l.Set("listen-peer-urls", url(c, listenHost(m), m.PeerPort))
	l.Set("initial-advertise-peer-urls", PeerURL(c, m))
	for _, s := range bootstrap {
		l.Set(s.Name, s.Value)
	}
	if c.TLS.On() {
		l = append(l, TLSSettings(m)...)
	}
	for _, s := range slices.Concat(defaults, settings.List(m.Options)) {
		if _, known := settings.Lookup(s.Name, Version(m)); known {
			l.Set(s.Name, s.Value)
		}
	}
	return l.Canonical()
}

// defaults are what a production cluster wants and etcd does not do by itself, or does only in
// some releases or config styles. etcd.options may override them.
var defaults = settings.List{
	{Name: "auto-compaction-mode", Value: "periodic"},
	{Name: "auto-compaction-retention", Value: "1h"},
	{Name: "pre-vote", Value: "true"},
	{Name: "enable-grpc-gateway", Value: "true"},
}

// TLSSettings make both ports require a certificate from the cluster's CA.
func TLSSettings(m spec.Member) settings.List {
	var l settings.List
	paths := Paths(m)
	for _, port := range []struct {
		prefix string
		KeyPair
	}{{"", paths.Server}, {"peer-", paths.Peer}} {
		l.Set(port.prefix+"cert-file", port.Cert)
		l.Set(port.prefix+"key-file", port.Key)
		l.Set(port.prefix+"trusted-ca-file", paths.CA)
		l.Set(port.prefix+"client-cert-auth", "true")
	}
	return l
}

// Founding is the bootstrap settings of a new cluster's members.
func Founding(c *spec.Cluster, token string) settings.List {
	return settings.List{
		{Name: "initial-cluster", Value: InitialCluster(c)},
		{Name: "initial-cluster-state", Value: "new"},
		{Name: "initial-cluster-token", Value: token},
	}
}

// Joining is the bootstrap settings of a member that enters a running cluster.
func Joining(initialCluster string) settings.List {
	return settings.List{{Name: "initial-cluster", Value: initialCluster}, {Name: "initial-cluster-state", Value: "existing"}}
}

// InitialCluster lists the file's members as name=URL pairs.
func InitialCluster(c *spec.Cluster) string {
	var pairs []string
	for _, m := range c.Members() {
		pairs = append(pairs, m.Name+"="+PeerURL(c, m))
	}
	return strings.Join(pairs, ",")
}

// ClientURL is where clients reach a member.
func ClientURL(c *spec.Cluster, m spec.Member) string { return url(c, m.Address, m.ClientPort) }

// PeerURL is where the other members reach a member.
func PeerURL(c *spec.Cluster, m spec.Member) string { return url(c, m.Address, m.PeerPort) }

func url(c *spec.Cluster, host string, port int) string {
	scheme := "http://"
	if c.TLS.On() {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(port))
}

// listenHost is the address to bind. etcd binds no names, so a named member binds every address.
func listenHost(m spec.Member) string {
	if _, err := netip.ParseAddr(m.Address); err != nil {
		return "0.0.0.0"
	}
	return m.Address
}

// Names are the addresses and names that a member's certificates must carry.
func Names(m spec.Member) []string {
	names := []string{m.Address}
	for _, name := range []string{"localhost", "127.0.0.1", "::1"} {
		if name != m.Address {
			names = append(names, name)
		}
	}
	return names
}

// Token is the cluster's initial-cluster-token. It follows from the name, so that a resumed
// bootstrap and a rendering without hosts arrive at the same one.
func Token(c *spec.Cluster) string { return "etcdwiz-" + c.Name }
