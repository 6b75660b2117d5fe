package spec

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// MaxClientHosts keeps a run short, and the hosts' records small.
const MaxClientHosts = 100

// Client is an application that etcdwiz keeps connected.
type Client struct {
	// Name is a user under auth.users. Without auth, it is the name on the certificate.
	Name   string       `yaml:"name"`
	Format ClientFormat `yaml:"format,omitempty"`
	// Hosts are written as [user@]host[:port]. Each may be a range.
	Hosts []string `yaml:"hosts,flow"`
	// Dir is the folder on those hosts that gets the client's files, and Owner the account that may read them.
	Dir   string `yaml:"dir"`
	Owner string `yaml:"owner,omitempty"`
	// Reload is a command that root runs after the files have changed.
	Reload string `yaml:"reload,omitempty"`
}

// ClientFormat is the program that a client's settings are written for.
type ClientFormat string

const (
	EtcdctlFormat   ClientFormat = "etcdctl"
	APIServerFormat ClientFormat = "kube-apiserver"
	KubeadmFormat   ClientFormat = "kubeadm"
	PatroniFormat   ClientFormat = "patroni"
)

// IsKubernetes reports whether the program is the API server. That reads its settings only as it starts, and keeps a cache.
func (f ClientFormat) IsKubernetes() bool { return f == APIServerFormat || f == KubeadmFormat }

// ClientHost is one of a client's hosts, with the defaults filled in.
type ClientHost struct {
	Client
	SSH SSH
	// ManifestDir is kubelet's folder of static pods.
	ManifestDir string
}

// Host names the host without the login, which may differ between colleagues.
func (h ClientHost) Host() string {
	return SSH{Host: canonicalAddress(h.SSH.Host), Port: h.SSH.Port}.String()
}

// String names the client and its host in a sentence.
func (h ClientHost) String() string { return h.Name + " on " + h.Host() }

// ClientHosts resolves every host of every client, in the file's order.
func (c *Cluster) ClientHosts() []ClientHost {
	return lists.FlatMap(c.Clients, func(client Client) []ClientHost {
		return lists.Map(client.eachHost(), func(host string) ClientHost { return c.clientHost(client, host) })
	})
}

// eachHost writes the ranges out.
func (c Client) eachHost() []string {
	return lists.FlatMap(c.Hosts, func(entry string) []string {
		hosts, _ := ExpandHosts(entry)
		return hosts
	})
}

// ListedClient finds a client among those of the file.
func (c *Cluster) ListedClient(name string) (client Client, found bool) {
	return lists.Find(c.Clients, func(other Client) bool { return other.Name == name })
}

func (c *Cluster) clientHost(client Client, host string) ClientHost {
	client.Format = cmp.Or(client.Format, EtcdctlFormat)
	client.Owner = cmp.Or(client.Owner, "root")
	client.Dir = path.Clean(client.Dir)
	typed, _ := ParseHost(host)

	// A member's host is reached in the same way when it is a client's too.
	node, _ := lists.Find(c.Nodes, func(n Node) bool {
		return canonicalAddress(cmp.Or(n.SSH.Host, n.Address)) == canonicalAddress(typed.Host)
	})
	node.SSH.Host = typed.Host
	node.SSH.User = cmp.Or(typed.User, node.SSH.User)
	node.SSH.Port = cmp.Or(typed.Port, node.SSH.Port)
	asMember := c.member(node)
	return ClientHost{Client: client, SSH: asMember.SSH, ManifestDir: asMember.ManifestDir}
}

func (v *validator) clients() {
	count := 0
	for _, client := range v.Clients {
		if len(client.Hosts) <= MaxClientHosts {
			count += max(1, len(client.eachHost()))
		}
		if count > MaxClientHosts || len(client.Hosts) > MaxClientHosts {
			v.rule("clients", fmt.Errorf("has too many hosts; the limit is %d", MaxClientHosts))
			return
		}
	}
	var earlier []ClientHost
	for i, client := range v.Clients {
		key := fmt.Sprintf("clients[%d]", i)
		v.rule(key+".name", v.listedName(client, v.Clients[:i]))
		v.rule(key+".format", optional(client.Format, among(EtcdctlFormat, APIServerFormat, KubeadmFormat, PatroniFormat)))
		v.rule(key+".dir", clientFolder(client.Dir))
		v.rule(key+".owner", optional(client.Owner, hostUser))
		for line := range strings.SplitSeq(client.Reload, "\n") {
			v.rule(key+".reload", oneLine(line))
		}
		if len(client.Hosts) == 0 {
			v.rule(key+".hosts", errors.New("is required; list the hosts where the client runs, as in [ops@db1, ops@db2]"))
		}
		for j, entry := range client.Hosts {
			hostKey := fmt.Sprintf("%s.hosts[%d]", key, j)
			texts, err := ExpandHosts(entry)
			v.rule(hostKey, err)
			for _, text := range texts {
				_, err := ParseHost(text)
				v.rule(hostKey, err)
				host := v.clientHost(client, text)
				v.rule(hostKey, distinctClientHost(host, earlier))
				earlier = append(earlier, host)
			}
		}
	}
}

func (v *validator) listedName(client Client, earlier []Client) error {
	name := client.Name
	if slices.ContainsFunc(earlier, func(other Client) bool { return strings.EqualFold(other.Name, name) }) {
		return fmt.Errorf("duplicate: %s is listed already; give one client all its hosts", quote(name))
	}
	if err := v.userName(name, nil); err != nil {
		return err
	}
	user, isUser := v.Auth.Users.Find(name)
	switch {
	case !v.Auth.On():
		return nil
	case !isUser:
		return fmt.Errorf("%s is not under auth.users, so etcd would deny it every key; list it there too", quote(name))
	case client.Format == PatroniFormat && !user.Password:
		return fmt.Errorf("Patroni can log in only with a password; give the user %s password: true", quote(name))
	case client.Format.IsKubernetes() && user.Password:
		return fmt.Errorf("kube-apiserver cannot log in with a password; take password: true off the user %s", quote(name))
	}
	return nil
}

func distinctClientHost(host ClientHost, earlier []ClientHost) error {
	for _, other := range earlier {
		switch {
		case !host.SSH.IsSameHost(other.SSH):
		case host.Name == other.Name:
			return fmt.Errorf("duplicate: %s is listed already", quote(host.Host()))
		case host.Dir == other.Dir:
			return fmt.Errorf("%s on %s is the folder of the client %s; each client needs its own", quote(host.Dir), host.Host(), quote(other.Name))
		case host.Format == KubeadmFormat && other.Format == KubeadmFormat:
			return fmt.Errorf("%s has one API server, and that is the client %s", quote(host.Host()), quote(other.Name))
		}
	}
	return nil
}

var (
	// occupiedFolders have a ca.crt of their own, or are read whole by another program.
	occupiedFolders = []string{"/etc", "/etc/etcd/pki", "/etc/etcd/etcdwiz", "/etc/kubernetes/pki", "/etc/kubernetes/pki/etcd", DefaultManifestDir}
	// unfitTrees cannot keep a client's files.
	unfitTrees = []string{"/dev", "/proc", "/sys", "/opt/etcdwiz", "/var/lib/etcdwiz", DefaultDataDir}
)

func clientFolder(p string) error {
	if p == "" {
		return errors.New("is required; give the folder that is to get the client's files, such as /etc/myapp/etcd")
	}
	if err := hostPath(p); err != nil {
		return err
	}
	p = path.Clean(p)
	holds := func(tree string) bool { return settings.IsWithin(p, tree) }
	if slices.Contains(sharedFolders, p) || slices.Contains(occupiedFolders, p) || slices.ContainsFunc(unfitTrees, holds) {
		return fmt.Errorf("%s is in use for other things; give the client a folder of its own, such as /etc/myapp/etcd", quote(p))
	}
	return nil
}
