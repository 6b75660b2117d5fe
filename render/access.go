package render

import (
	"errors"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Access is what a client needs. The three paths are empty without TLS.
type Access struct {
	Endpoints         []string
	CACert, Cert, Key string
	// Auth means that the file asks for etcd's own authentication. Login is set for a user with a password.
	Auth  bool
	Login facts.Login
}

// Endpoints are those of all the file's members.
func Endpoints(c *spec.Cluster) []string {
	return lists.Map(c.Members(), func(m spec.Member) string { return Endpoint(c, m) })
}

// Variable is one of etcdctl's. With an empty value, it must not be set.
type Variable struct{ Name, Value string }

// String sets the variable, in a shell or in a file that systemd reads.
func (v Variable) String() string { return v.Name + "=" + shellescape.Quote(v.Value) }

// Export is the shell's line that sets the variable for the programs that it starts.
func (v Variable) Export() string { return "export " + v.String() }

const userVariable = "ETCDCTL_USER"

// Variables point etcdctl at the cluster.
func (a Access) Variables() []Variable {
	variables := []Variable{
		{"ETCDCTL_ENDPOINTS", strings.Join(a.Endpoints, ",")}, {"ETCDCTL_CACERT", a.CACert}, {"ETCDCTL_CERT", a.Cert}, {"ETCDCTL_KEY", a.Key},
	}
	// Without auth in the file, any login in the shell is the operator's own.
	switch {
	case a.Login.User != "":
		variables = append(variables, Variable{userVariable, a.Login.User + ":" + a.Login.Password})
	case a.Auth:
		variables = append(variables, Variable{userVariable, ""})
	}
	return variables
}

// noCompaction leaves the compaction to etcd. Under authentication, only root may ask for one.
const noCompaction = "--etcd-compaction-interval=0"

func (a Access) checkNoPassword() error {
	if a.Login.User != "" {
		return errors.New("kube-apiserver cannot log in with a password; take password: true off " + a.Login.User + " in the file, and apply")
	}
	return nil
}

// KubeFlags are kube-apiserver's flags for this cluster.
func (a Access) KubeFlags() ([]string, error) {
	if err := a.checkNoPassword(); err != nil {
		return nil, err
	}
	flags := []string{"--etcd-servers=" + strings.Join(a.Endpoints, ",")}
	if a.Cert != "" {
		flags = append(flags, "--etcd-cafile="+a.CACert, "--etcd-certfile="+a.Cert, "--etcd-keyfile="+a.Key)
	}
	if a.Auth {
		flags = append(flags, noCompaction)
	}
	return flags, nil
}

// Kubeadm is the etcd.external block of kubeadm's ClusterConfiguration.
func (a Access) Kubeadm() (string, error) {
	var block struct {
		Etcd struct {
			External struct {
				Endpoints []string `yaml:"endpoints"`
				CAFile    string   `yaml:"caFile,omitempty"`
				CertFile  string   `yaml:"certFile,omitempty"`
				KeyFile   string   `yaml:"keyFile,omitempty"`
			}
		}
	}
	if err := a.checkNoPassword(); err != nil {
		return "", err
	}
	external := &block.Etcd.External
	external.Endpoints = a.Endpoints
	external.CAFile, external.CertFile, external.KeyFile = a.CACert, a.Cert, a.Key
	return indentedYAML(block)
}

// patroniSettings are the part of Patroni's settings that is about etcd.
type patroniSettings struct {
	Etcd3 struct {
		Protocol string   `yaml:"protocol"`
		Hosts    []string `yaml:"hosts"`
		// UseProxies keeps Patroni to Hosts. An older Patroni would otherwise ask for the member list before it has logged in.
		UseProxies bool   `yaml:"use_proxies,omitempty"`
		CACert     string `yaml:"cacert,omitempty"`
		Cert       string `yaml:"cert,omitempty"`
		Key        string `yaml:"key,omitempty"`
		Username   string `yaml:"username,omitempty"`
		Password   string `yaml:"password,omitempty"`
	}
}

// OlderPatroniNote is for a cluster with authentication.
const OlderPatroniNote = "Patroni before 3.3.9, 4.0.8 and 4.1.1 needs use_proxies: true in this section, and with that cannot start while the first of the hosts is down."

// Patroni is the etcd3 section of Patroni's settings. isOlder asks for that of the releases which OlderPatroniNote names.
func (a Access) Patroni(isOlder bool) (string, error) {
	if a.Auth && a.Login.User == "" {
		return "", errors.New("with authentication on, Patroni needs a user that has password: true in the file; name it with --client")
	}
	var all patroniSettings
	section := &all.Etcd3
	section.UseProxies = isOlder && a.Auth
	section.CACert, section.Cert, section.Key = a.CACert, a.Cert, a.Key
	section.Username, section.Password = a.Login.User, a.Login.Password
	for _, endpoint := range settings.ParseURLs(a.Endpoints) {
		section.Protocol = endpoint.Scheme
		section.Hosts = append(section.Hosts, endpoint.Host)
	}
	return indentedYAML(all)
}

func indentedYAML[T any](value T) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}
