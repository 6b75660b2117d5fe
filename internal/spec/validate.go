package spec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"etcdwiz/internal/settings"
)

// Validate returns everything that is wrong with the cluster as Problems, or nil.
// Whether etcd knows an option is left to the engine, which knows the version.
func (c *Cluster) Validate() error { return c.problems().err() }

type validator struct {
	*Cluster
	found  Problems
	faulty map[string]bool
}

// rule records err, if there is one, against key. A key gets one problem at most.
func (v *validator) rule(key string, err error) {
	if err != nil && !v.faulty[key] {
		v.found, v.faulty[key] = append(v.found, v.Problem(key, err.Error())), true
	}
}

// optional applies a rule to a key that may be left out.
func optional[T comparable](value T, rule func(T) error) error {
	var unset T
	if value == unset {
		return nil
	}
	return rule(value)
}

func (c *Cluster) problems() Problems {
	v := &validator{Cluster: c, faulty: map[string]bool{}}
	v.rule("version", formatVersion(c.Version))
	v.rule("name", CheckName(c.Name))
	v.ssh("ssh.", c.SSH)
	if c.SSH.Host != "" {
		v.rule("ssh.host", errors.New("differs for each node; put it under that node's ssh"))
	}
	v.discovery()
	v.tls()
	v.etcd("etcd.", c.Etcd)
	v.rule("nodes", nodeCount(len(c.Nodes)))
	if len(c.Nodes) > MaxNodes {
		return v.found
	}
	for i, node := range c.Nodes {
		v.node(nodeKey(i)+".", node)
	}
	v.firewall()
	v.metrics()
	v.auth()
	v.backup()
	v.clients()
	members := c.Members()
	for i, m := range members {
		v.distinct(i, m, members[:i])
		v.consistent(m)
		v.runtime(m)
	}
	return v.found
}

func (v *validator) node(prefix string, n Node) {
	v.rule(prefix+"name", CheckName(n.Name))
	v.rule(prefix+"address", memberAddress(n.Address))
	v.rule(prefix+"hostname", optional(n.Hostname, hostName))
	v.rule(prefix+"listen", optional(n.Listen, listenAddress))
	if m := v.member(n); n.Hostname == "" && m.Hostname != "" && !v.faulty["discovery.domain"] && hostName(m.Hostname) != nil {
		v.rule(prefix+"name", fmt.Errorf("%s cannot be a DNS name; give the node a hostname", quote(m.Hostname)))
	}
	v.rule(prefix+"root", optional(n.Root, hostPath))
	v.ssh(prefix+"ssh.", n.SSH)
	v.etcd(prefix+"etcd.", n.Etcd)
	if n.Etcd.Adopted {
		v.rule(prefix+"etcd.adopted", errors.New("is said of the whole cluster; put it under the top-level etcd"))
	}
}

func (v *validator) ssh(prefix string, s SSH) {
	v.rule(prefix+"host", optional(s.Host, sshHost))
	v.rule(prefix+"user", optional(s.User, sshUser))
	v.rule(prefix+"port", optional(s.Port, port))
	v.rule(prefix+"key", optional(s.Key, keyPath))
	v.rule(prefix+"jump", optional(s.Jump, sshJump))
}

func (v *validator) etcd(prefix string, e Etcd) {
	v.rule(prefix+"version", optional(e.Version, etcdVersion))
	v.rule(prefix+"source", optional(e.Source, source))
	v.rule(prefix+"bin-dir", optional(e.BinDir, hostPath))
	v.rule(prefix+"runtime", optional(e.Runtime, among(Systemd, StaticPod, Docker)))
	v.rule(prefix+"image", optional(e.Image, image))
	v.rule(prefix+"manifest-dir", optional(e.ManifestDir, hostPath))
	v.rule(prefix+"user", optional(e.User, hostUser))
	v.rule(prefix+"config-style", optional(e.ConfigStyle, among(EnvStyle, YAMLStyle, FlagsStyle)))
	v.rule(prefix+"data-dir", optional(e.DataDir, dataFolder))
	v.rule(prefix+"wal-dir", optional(e.WALDir, dataFolder))
	v.rule(prefix+"client-port", optional(e.ClientPort, etcdPort))
	v.rule(prefix+"peer-port", optional(e.PeerPort, etcdPort))
	seen := map[string]bool{}
	for _, option := range e.Options {
		key := prefix + "options." + shown(option.Name)
		v.rule(key, cmp.Or(optionName(option.Name), oneLine(option.Value)))
		if seen[option.Name] {
			v.rule(key, errors.New("is given twice"))
		}
		seen[option.Name] = true
	}
}

// distinct keeps the member at index i apart from those before it.
func (v *validator) distinct(i int, m Member, earlier []Member) {
	for j, other := range earlier {
		duplicate := func(key, value, advice string) {
			place := nodeKey(j)
			if line := v.Problem(place+"."+key, "").Line; line > 0 {
				place = fmt.Sprintf("the node on line %d", line)
			}
			v.rule(nodeKey(i)+"."+key, fmt.Errorf("duplicate: %s is already used by %s; %s", quote(value), place, advice))
		}
		if strings.EqualFold(m.Name, other.Name) {
			duplicate("name", m.Name, "each node needs its own name")
		}
		if m.Hostname != "" && strings.EqualFold(m.Hostname, other.Hostname) && !strings.EqualFold(m.Name, other.Name) {
			duplicate("hostname", m.Hostname, "each node needs its own hostname")
		}
		if canonicalAddress(m.Address) == canonicalAddress(other.Address) {
			duplicate("address", m.Address, "each node needs its own address")
		} else if m.SSH.IsSameHost(other.SSH) && m.Root == other.Root {
			duplicate("ssh.host", m.SSH.String(), "a host runs one member")
		}
	}
}

// consistent checks the keys that must agree once the node's and the cluster's are joined.
func (v *validator) consistent(m Member) {
	if m.ClientPort == m.PeerPort {
		key := "peer-port"
		if m.PeerPort == DefaultPeerPort {
			key = "client-port"
		}
		v.rule(v.EtcdKey(m.Name, key), fmt.Errorf("client-port and peer-port are both %d; they must differ", m.PeerPort))
	}
	if m.BinDir != "" && !m.Source.IsOnHost() {
		v.rule(v.EtcdKey(m.Name, "bin-dir"), errors.New("is only for source: host or package"))
	}
	if m.WALDir != "" && settings.IsWithin(m.DataDir, m.WALDir) {
		v.rule(v.EtcdKey(m.Name, "wal-dir"), errors.New("is data-dir or holds it; etcd replaces the WAL folder at its first start, so give it a folder of its own"))
	}
}
