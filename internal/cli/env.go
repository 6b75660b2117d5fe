package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

type accessJSON struct {
	Endpoints report.List[string] `json:"endpoints"`
	CACert    string              `json:"cacert"`
	Cert      string              `json:"cert"`
	Key       string              `json:"key"`
	User      string              `json:"user,omitempty"`
	Password  string              `json:"password,omitempty"`
}

func jsonOf(a engine.Access) accessJSON {
	return accessJSON{Endpoints: a.Endpoints, CACert: a.CACert, Cert: a.Cert, Key: a.Key, User: a.Login.User, Password: a.Login.Password}
}

type envJSON struct {
	accessJSON
	outcome
}

// The values of env's --format.
const (
	shellFormat   = "shell"
	kubeFormat    = "kube-apiserver"
	kubeadmFormat = "kubeadm"
	patroniFormat = "patroni"
)

var envFormats = []string{shellFormat, kubeFormat, kubeadmFormat, patroniFormat}

func (a *app) envCommand() *cobra.Command {
	var format, client string
	object := &envJSON{}
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point etcdctl at the cluster",
		Long: `Print shell commands that point etcdctl at the cluster, with the admin
certificate. etcdctl then dials the members itself; where only SSH reaches
them, use 'etcdwiz ctl'.`,
		Example: `  eval "$(etcdwiz env)"
  etcdctl put greeting hello
  etcdwiz env --format kube-apiserver --client kube-apiserver
  etcdwiz env --format patroni --client patroni`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			if !slices.Contains(envFormats, format) {
				return usagef("--format takes %s, %s, %s or %s, not %q.", shellFormat, kubeFormat, kubeadmFormat, patroniFormat, format)
			}
			access, err := e.Access(c, client)
			if listed, isListed := c.ListedClient(client); isListed && format == kubeadmFormat && listed.Format.IsKubernetes() {
				// kubeadm runs on the client's hosts, so it needs the paths there.
				access, err = render.ListedAccess(c, listed, ""), nil
			}
			if err != nil {
				return err
			}
			warnOfFlaw(a.stderr, access, client)
			_, isUser := c.Auth.Users.Find(client)
			if c.Auth.On() && client == "" && format != shellFormat {
				printf(a.stderr, "Warning: This is the admin's certificate, which may use every key. Name a user with --client.\n")
			} else if c.Auth.On() && client != "" && !isUser {
				printf(a.stderr, "Warning: %s is not under auth.users, so etcd refuses it unless you have made that user yourself.\n", client)
			}
			switch {
			case a.json:
				object.accessJSON = jsonOf(access)
			case format == kubeFormat:
				return printKubeFlags(a.stdout, access)
			case format == kubeadmFormat:
				block, err := access.Kubeadm()
				fmt.Fprint(a.stdout, block)
				return asUsageError(err)
			case format == patroniFormat:
				return a.printPatroni(ctx, access)
			default:
				printExports(a.stdout, access, apiVariable(ctx))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", shellFormat, "the `FORMAT`: shell, kube-apiserver for its flags, kubeadm for its etcd.external block, or patroni for its etcd3 section")
	cmd.Flags().StringVar(&client, "client", "", "act as the user or issued client `NAME`, not as the admin")
	return a.withJSON(cmd, object)
}

// warnOfFlaw goes by this machine's files alone, because env runs in scripts and shell profiles.
func warnOfFlaw(w io.Writer, access engine.Access, client string) {
	renewal := "certs renew"
	if client != "" {
		renewal = "certs issue " + client + " --replace"
	}
	if flaw := engine.FlawOf(access, time.Now()); flaw != "" {
		printf(w, "Warning: %s Run etcdwiz %s.\n", flaw, renewal)
	}
}

func printKubeFlags(w io.Writer, access engine.Access) error {
	flags, err := access.KubeFlags()
	for _, flag := range flags {
		fmt.Fprintln(w, shellescape.Quote(flag))
	}
	return asUsageError(err)
}

// asUsageError is for a format that does not suit the client.
func asUsageError(err error) error {
	if err == nil {
		return nil
	}
	return &engine.UsageError{Text: err.Error()}
}

func printExports(w io.Writer, access engine.Access, api string) {
	for _, v := range append([]render.Variable{{Name: "ETCDCTL_API", Value: api}}, access.Variables()...) {
		if v.Value != "" {
			fmt.Fprintln(w, v.Export())
		} else if _, stale := os.LookupEnv(v.Name); stale {
			fmt.Fprintf(w, "unset %s\n", v.Name)
		}
	}
}

var v3Only = regexp.MustCompile(`^etcdctl version: 3\.([6-9]|\d\d)\.`)

// apiVariable is the value for ETCDCTL_API. etcdctl 3.3 speaks the old API without it, and
// from 3.6 on it draws a warning at every call, so it is left out where such an etcdctl is in PATH.
func apiVariable(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	version, _ := exec.CommandContext(ctx, "etcdctl", "version").Output()
	if v3Only.Match(version) {
		return ""
	}
	return "3"
}

// printPatroni prints the etcd3 section for a present Patroni or, if the one in PATH is older, for that.
func (a *app) printPatroni(ctx context.Context, access engine.Access) error {
	section, err := access.Patroni(access.Auth && localPatroni(ctx).NeedsProxies())
	if err != nil {
		return asUsageError(err)
	}
	if access.Auth {
		printf(a.stderr, "Note: %s\n", render.OlderPatroniNote)
	}
	fmt.Fprint(a.stdout, section)
	return nil
}

// localPatroni has no version if this machine has no Patroni.
func localPatroni(ctx context.Context) facts.PatroniProgram {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	said, _ := exec.CommandContext(ctx, "patroni", "--version").Output()
	return facts.PatroniProgram{Version: facts.PatroniVersion(string(said))}
}
