package answers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"etcdwiz/internal/hostlist"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Found is what a first look at a host adds to its node.
type Found struct{ Address, Root string }

// IsSeparator reports whether r ends an entry in a list of hosts or names.
func IsSeparator(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

// Entries splits a list of hosts or names.
func Entries(list string) []string { return strings.FieldsFunc(list, IsSeparator) }

// Listed are the hosts that could be read so far.
func (a *Answers) Listed() []spec.SSH { return hostlist.Read(a.Hosts).Targets() }

// ListedNames are what the list of hosts calls them. There are none unless each has a name of its own.
func (a *Answers) ListedNames() []string {
	names := lists.Map(hostlist.Read(a.Hosts).Hosts, func(h hostlist.Host) string { return h.Name })
	if slices.Contains(names, "") || len(lists.SortedUnique(names)) < len(names) {
		return nil
	}
	return names
}

// UsualNames are those of the list of hosts, or etcd1, etcd2 and so on.
func (a *Answers) UsualNames() []string {
	names := a.ListedNames()
	for count := len(a.Listed()); len(names) < count; {
		names = append(names, fmt.Sprintf("etcd%d", len(names)+1))
	}
	return names
}

// Names has a member's name for each host: the one typed, or the usual one.
func (a *Answers) Names() []string {
	names := a.UsualNames()
	copy(names, Entries(a.MemberNames))
	return names
}

// EtcdSource is the value of etcd.source, which a container has none of.
func (a *Answers) EtcdSource() spec.Source {
	if a.InContainer() {
		return ""
	}
	switch a.Source {
	case FromMirror:
		return spec.Source(strings.TrimSpace(a.Mirror))
	case FromLocal:
		return spec.Source(strings.TrimSpace(a.LocalPath))
	case FromPackage, FromHost:
		return spec.Source(a.Source)
	}
	return spec.Release
}

// AsksVersion reports whether the operator chooses the version. Other sources, and most images, bring their own.
func (a *Answers) AsksVersion() bool {
	if a.InContainer() {
		return settings.ImageVersion(a.EtcdImage()).IsZero()
	}
	return a.Source == FromRelease || a.Source == FromMirror
}

// options reads name=value pairs. Commas belong to the value, as in cipher-suites.
func (a *Answers) options() (options spec.Options, err error) {
	for pair := range strings.FieldsSeq(a.Options) {
		name, value, ok := strings.Cut(strings.TrimLeft(pair, "-"), "=")
		if !ok || name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%q is not name=value; a value with spaces can be added in the file later", pair)
		}
		name, value = Option{name, value}.Read()
		options = append(options, settings.Setting{Name: name, Value: value})
	}
	return options, nil
}

func trim(text string) string { return strings.TrimSpace(text) }

// Target completes a host entry with what holds for all hosts, as the cluster file will.
func (a *Answers) Target(base *spec.Cluster, host spec.SSH) spec.SSH {
	c := spec.Cluster{Path: base.Path, SSH: a.ssh(base), Nodes: []spec.Node{{SSH: host}}}
	return c.Members()[0].SSH
}

func (a *Answers) ssh(base *spec.Cluster) spec.SSH {
	ssh := base.SSH
	ssh.Key, ssh.Jump = strings.TrimSpace(a.SSHKey), strings.TrimSpace(a.Jump)
	return ssh
}

// Cluster turns the answers into a cluster file on top of base. It leaves out what only repeats
// a default, and is only as valid as the answers are: see Problems.
func (a *Answers) Cluster(base *spec.Cluster, found func(host spec.SSH) Found) *spec.Cluster {
	c := *base
	c.Version, c.Name, c.SSH = spec.FormatVersion, strings.TrimSpace(a.Name), a.ssh(base)
	c.Discovery, c.TLS = a.discovery(), a.tls()
	a.SetFirewall(&c)

	c.Etcd.Source, c.Etcd.Version = a.EtcdSource(), a.version()
	c.Etcd.DataDir = spec.Unless(strings.TrimSpace(a.DataDir), spec.DefaultDataDir)
	c.Etcd.WALDir, c.Etcd.ConfigStyle = trim(a.WALDir), spec.ConfigStyle(a.ConfigStyle)
	c.Etcd.Runtime, c.Etcd.Image = spec.Runtime(a.Runtime), a.EtcdImage()
	if a.InContainer() {
		c.Etcd.ConfigStyle = ""
	}
	c.Etcd.Options, _ = a.options()
	if c.Etcd.Source.IsOnHost() {
		c.Etcd.BinDir = trim(a.BinDir)
	}
	c.Etcd.ClientPort = spec.Unless(port(a.ClientPort), spec.DefaultClientPort)
	c.Etcd.PeerPort = spec.Unless(port(a.PeerPort), spec.DefaultPeerPort)

	Purpose(a.Purpose).fillIn(&c, hostlist.Read(a.RunsOn).Targets())
	c.Nodes = a.nodes(found)
	spec.Hoist(&c, &c.SSH.User, func(n *spec.Node) *string { return &n.SSH.User })
	spec.Hoist(&c, &c.SSH.Port, func(n *spec.Node) *int { return &n.SSH.Port })
	spec.Hoist(&c, &c.SSH.Key, func(n *spec.Node) *string { return &n.SSH.Key })
	spec.Hoist(&c, &c.SSH.Jump, func(n *spec.Node) *string { return &n.SSH.Jump })
	return &c
}

// version is the value of etcd.version.
func (a *Answers) version() string {
	if !a.AsksVersion() {
		return ""
	}
	version, _ := settings.ParseVersion(trim(a.Version))
	return version.String()
}

func (a *Answers) nodes(found func(host spec.SSH) Found) []spec.Node {
	hosts, names := a.Listed(), a.Names()
	nodes := make([]spec.Node, len(hosts))
	for i, host := range hosts {
		f := found(host)
		node := spec.Node{Name: names[i], Address: a.address(host, f), SSH: host, Root: f.Root}
		node.SSH.Host = spec.Unless(host.Host, node.Address)
		if chosen := a.AddressOf(host); chosen.Choice == OtherAddress {
			node.Listen = chosen.Listen
		}
		if hostnames := Entries(a.Hostnames); i < len(hostnames) {
			node.Hostname = dnsName(hostnames[i])
		}
		nodes[i] = node
	}
	return nodes
}

func (a *Answers) address(host spec.SSH, f Found) string {
	chosen := a.AddressOf(host)
	if chosen.Choice == OtherAddress {
		return strings.TrimSpace(chosen.Other)
	}
	return cmp.Or(chosen.Choice, f.Address, host.Host)
}

// port returns zero for text that is not a port.
func port(text string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(n)
}

// Rendezvous holds the details of DNS and service discovery. Only those of the chosen mode count.
type Rendezvous struct {
	Domain      string `json:"domain"`
	ServiceName string `json:"service_name"`
	ServiceURL  string `json:"service_url"`
	ServiceCA   string `json:"service_ca"`
	ServiceCert string `json:"service_cert"`
	ServiceKey  string `json:"service_key"`
}

func (a *Answers) discovery() spec.Discovery {
	d := spec.Discovery{Mode: spec.DiscoveryMode(a.Discovery)}
	switch d.Mode {
	case spec.DNS:
		d.Domain, d.ServiceName = dnsName(a.Domain), dnsName(a.ServiceName)
	case spec.Service:
		d.URL = strings.TrimSuffix(trim(a.ServiceURL), "/")
		d.CACert, d.Cert, d.Key = trim(a.ServiceCA), trim(a.ServiceCert), trim(a.ServiceKey)
	case spec.Static:
	}
	return d
}

func dnsName(text string) string { return strings.TrimSuffix(strings.ToLower(trim(text)), ".") }

// Certificates holds the details of TLS. An empty answer means the file's default.
type Certificates struct {
	CACert     string       `json:"ca_cert"`
	CAKey      string       `json:"ca_key"`
	Algorithm  string       `json:"algorithm"`
	Validity   string       `json:"validity"`
	CAValidity string       `json:"ca_validity"`
	ExtraSANs  string       `json:"extra_sans"`
	Subject    spec.Subject `json:"subject"`
}

func (a *Answers) tls() spec.TLS {
	if a.Security == NoTLS {
		return spec.TLS{Enabled: new(false)}
	}
	s := a.Subject
	t := spec.TLS{
		Algorithm: a.Algorithm, Validity: lifetime(a.Validity),
		Subject: spec.Subject{
			Organization: trim(s.Organization), Unit: trim(s.Unit), Country: trim(s.Country), Province: trim(s.Province), Locality: trim(s.Locality),
		},
	}
	t.ExtraSANs = append(t.ExtraSANs, Entries(a.ExtraSANs)...)
	if a.Security == OwnCA {
		t.CACert, t.CAKey = trim(a.CACert), trim(a.CAKey)
	} else {
		t.CAValidity = lifetime(a.CAValidity)
	}
	return t
}

func lifetime(text string) spec.Lifetime { return spec.Lifetime(strings.ToLower(trim(text))) }
