package render

import (
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// ClientLayout is where etcdwiz keeps things on a listed client's host.
type ClientLayout struct {
	// These are in the client's own folder.
	CA, Cert, Key, Settings string
	// Manifest is the API server's. It is empty unless the format is kubeadm.
	Manifest string
	// Home holds the Record, and what the last reload has printed.
	Home, Record, ReloadLog string
	// Previous holds the files that a delivery has replaced, until the new ones are proven.
	Previous string
}

// ClientPaths returns a client's layout.
func ClientPaths(h spec.ClientHost) ClientLayout {
	// This is apart from a member's home, which goes when the member does. No folder in the file has a colon.
	home := "/var/lib/etcdwiz-clients/" + strings.ReplaceAll(strings.TrimPrefix(h.Dir, "/"), "/", ":")
	layout := ClientLayout{
		CA: path.Join(h.Dir, "ca.crt"), Cert: path.Join(h.Dir, "client.crt"), Key: path.Join(h.Dir, "client.key"), Settings: path.Join(h.Dir, "etcd.env"),
		Home: home, Record: home + "/record.json", ReloadLog: home + "/reload.log", Previous: home + "/previous",
	}
	if h.Format == spec.PatroniFormat || h.Format == spec.KubeadmFormat {
		layout.Settings = path.Join(h.Dir, "etcd.yml")
	}
	if h.Format == spec.KubeadmFormat {
		layout.Manifest = path.Join(h.ManifestDir, "kube-apiserver.yaml")
	}
	return layout
}

// Files are those in the client's own folder.
func (l ClientLayout) Files() []string { return []string{l.CA, l.Cert, l.Key, l.Settings} }

// PreviousOf is where a file is kept while its successor is on trial.
func (l ClientLayout) PreviousOf(file string) string { return path.Join(l.Previous, path.Base(file)) }

// ClientAccess is how a listed client reaches the cluster with the files on its host. password is empty if it has none.
func ClientAccess(h spec.ClientHost, setup facts.ClientSetup, password string) Access {
	a := Access{Endpoints: setup.Endpoints, Auth: setup.Auth}
	if setup.UsesTLS() {
		paths := ClientPaths(h)
		a.CACert, a.Cert, a.Key = paths.CA, paths.Cert, paths.Key
	}
	if password != "" {
		a.Login = facts.Login{User: h.Name, Password: password}
	}
	return a
}

// ListedAccess is ClientAccess once the client is as the file says.
func ListedAccess(c *spec.Cluster, client spec.Client, password string) Access {
	return ClientAccess(spec.ClientHost{Client: client}, facts.ClientSetup{Endpoints: Endpoints(c), Auth: c.Auth.On()}, password)
}

// ClientSettings is the content of a listed client's settings file.
func ClientSettings(format spec.ClientFormat, a Access, isOlderPatroni bool) (text string, err error) {
	switch format {
	case spec.PatroniFormat:
		text, err = a.Patroni(isOlderPatroni)
	case spec.KubeadmFormat:
		text, err = a.Kubeadm()
	case spec.APIServerFormat:
		var flags []string
		flags, err = a.KubeFlags()
		text = Variable{"ETCD_ARGS", strings.Join(flags, " ")}.String() + "\n"
	default:
		for _, variable := range lists.Where(a.Variables(), func(v Variable) bool { return v.Value != "" }) {
			text += variable.String() + "\n"
		}
	}
	return Header + text, err
}

// PasswordIn finds the password in a file from ClientSettings. It is empty if there is none.
func PasswordIn(format spec.ClientFormat, text string) string {
	if format == spec.PatroniFormat {
		var found patroniSettings
		_ = yaml.Unmarshal([]byte(text), &found)
		return found.Etcd3.Password
	}
	for line := range strings.Lines(text) {
		if login, isLogin := strings.CutPrefix(line, userVariable+"="); isLogin {
			// etcdwiz makes passwords of letters and digits, which need no quotes.
			_, password, _ := strings.Cut(strings.TrimSpace(login), ":")
			return password
		}
	}
	return ""
}
