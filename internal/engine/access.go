package engine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/run"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// Access says how an issued client on this machine reaches the cluster. With no client named, it is for the admin.
func (e *Engine) Access(c *spec.Cluster, client string) (Access, error) {
	if client == "" && !c.TLS.On() {
		return Access{Endpoints: endpoints(c)}, nil
	}
	laptop, err := e.laptop(c)
	if err != nil {
		return Access{}, err
	}
	if client != "" {
		return e.accessOfClient(c, laptop, client)
	}
	a := e.accessWithPair(c, laptop, run.AdminPair)
	if _, err := os.Stat(a.CACert); err != nil || laptop.Admin == nil {
		return a, facts.Findings{{
			Check: checkname.State, Severity: facts.Error, Summary: "There is no client certificate in " + laptop.Folder + ".",
			Fix: facts.Say("Get the state from whoever has it (etcdwiz state import), or run etcdwiz apply if the cluster is not built yet. etcdwiz ctl works without it."),
		}}
	}
	return a, nil
}

func (e *Engine) accessOfClient(c *spec.Cluster, l laptop, client string) (Access, error) {
	name, err := state.ClientPair(client)
	if err != nil {
		return Access{}, &UsageError{err.Error()}
	}
	user, isUser := c.Auth.Users.Find(client)
	if _, err := l.folder.Pair(name); err != nil || !c.TLS.On() {
		fix := facts.Say("Run etcdwiz certs issue " + client + ".")
		if isUser {
			fix = facts.Say("Run etcdwiz apply, or get the state from whoever has it (etcdwiz state import).")
		}
		return Access{}, facts.Refusal(checkname.State, "", fmt.Sprintf("There is no certificate for %s in %s.", client, l.Folder), fix)
	}
	access := e.accessWithPair(c, l, name)
	if !user.Password {
		return access, nil
	}
	w := facts.NewWorld(facts.Observation{Cluster: c, Laptop: l.Laptop})
	switch w.PasswordOf(client) {
	case facts.Unmade:
		return Access{}, facts.Refusal(checkname.State, "", client+" has no password yet.", facts.RunJob(&jobs.Apply{}))
	case facts.Elsewhere:
		return Access{}, facts.Refusal(checkname.State, "", fmt.Sprintf("The present password of %s is not in %s.", client, l.Folder),
			facts.Say("Get the state from whoever has it (etcdwiz state import), or run etcdwiz users password "+client+". If an import has replaced it, it is under set-aside/ there."))
	}
	access.Login = Login{User: client, Password: l.folder.Passwords()[client]}
	return access, nil
}

func (e *Engine) accessWithPair(c *spec.Cluster, l laptop, pair string) Access {
	a := Access{Endpoints: endpoints(c), Auth: c.Auth.On()}
	a.CACert, _ = l.folder.PairPaths(run.CAPair)
	if l.OwnCA && l.Journal.Rotation == "" {
		a.CACert = e.placed(c).LocalPath(c.TLS.CACert)
	}
	a.Cert, a.Key = l.folder.PairPaths(pair)
	return a
}

func endpoints(c *spec.Cluster) []string {
	return lists.Map(c.Members(), func(m spec.Member) string { return render.Endpoint(c, m) })
}

// Flaw says why the members are going to refuse the certificate, as far as its own files tell. It is
// empty if they show no reason.
func (a Access) Flaw(now time.Time) string {
	chain, certErr := readCerts(a.Cert)
	trusted, caErr := readCerts(a.CACert)
	switch {
	case certErr != nil || caErr != nil:
		return ""
	case now.After(chain[0].NotAfter):
		return fmt.Sprintf("The certificate %s expired at %s.", a.Cert, facts.When(chain[0].NotAfter))
	case !pki.Trusts(trusted, chain):
		return fmt.Sprintf("The certificate %s is from a CA that the cluster no longer has.", a.Cert)
	}
	return ""
}

// Variable is one of etcdctl's. With an empty value, it must not be set.
type Variable struct{ Name, Value string }

// Export is the shell's line that sets the variable.
func (v Variable) Export() string { return "export " + v.Name + "=" + shellescape.Quote(v.Value) }

// Variables point etcdctl at the cluster.
func (a Access) Variables() []Variable {
	variables := []Variable{
		{"ETCDCTL_ENDPOINTS", strings.Join(a.Endpoints, ",")}, {"ETCDCTL_CACERT", a.CACert}, {"ETCDCTL_CERT", a.Cert}, {"ETCDCTL_KEY", a.Key},
	}
	// Without auth in the file, any login in the shell is the operator's own.
	switch {
	case a.Login.User != "":
		variables = append(variables, Variable{"ETCDCTL_USER", a.Login.User + ":" + a.Login.Password})
	case a.Auth:
		variables = append(variables, Variable{"ETCDCTL_USER", ""})
	}
	return variables
}

// KubeFlags are kube-apiserver's flags for this cluster.
func (a Access) KubeFlags() ([]string, error) {
	if a.Login.User != "" {
		return nil, &UsageError{"kube-apiserver cannot log in with a password; take password: true off " + a.Login.User + " in the file, and apply"}
	}
	var flags []string
	for _, flag := range (settings.List{
		{Name: "servers", Value: strings.Join(a.Endpoints, ",")}, {Name: "cafile", Value: a.CACert}, {Name: "certfile", Value: a.Cert}, {Name: "keyfile", Value: a.Key},
	}) {
		if flag.Value != "" {
			flags = append(flags, "--etcd-"+flag.Name+"="+flag.Value)
		}
	}
	if a.Auth {
		// Only root may compact, so that is left to etcd's own auto-compaction.
		flags = append(flags, "--etcd-compaction-interval=0")
	}
	return flags, nil
}

// patroniSection is the keys under etcd3 in Patroni's settings.
type patroniSection struct {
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

// OlderPatroniNote is for a cluster with authentication.
const OlderPatroniNote = "Patroni before 3.3.9, 4.0.8 and 4.1.1 needs use_proxies: true in this section, and with that cannot start while the first of the hosts is down."

// Patroni is the etcd3 section of Patroni's settings. isOlder asks for that of the releases which OlderPatroniNote names.
func (a Access) Patroni(isOlder bool) (string, error) {
	if a.Auth && a.Login.User == "" {
		return "", &UsageError{"with authentication on, Patroni needs a user that has password: true in the file; name it with --client"}
	}
	section := patroniSection{UseProxies: isOlder && a.Auth, CACert: a.CACert, Cert: a.Cert, Key: a.Key, Username: a.Login.User, Password: a.Login.Password}
	for _, endpoint := range settings.ParseURLs(a.Endpoints) {
		section.Protocol = endpoint.Scheme
		section.Hosts = append(section.Hosts, endpoint.Host)
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]patroniSection{"etcd3": section}), encoder.Close())
	return text.String(), err
}
