package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
)

type accessJSON struct {
	Endpoints []string `json:"endpoints"`
	CACert    string   `json:"cacert"`
	Cert      string   `json:"cert"`
	Key       string   `json:"key"`
}

type envReport struct {
	accessJSON
	outcome
}

// The values of env's --format.
const (
	shellFormat = "shell"
	kubeFormat  = "kube-apiserver"
)

func (a *app) envCommand() *cobra.Command {
	var format, client string
	report := &envReport{accessJSON: accessJSON{Endpoints: []string{}}}
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point etcdctl at the cluster",
		Long: `Print shell commands that point etcdctl at the cluster, with the admin
certificate. etcdctl then dials the members itself; where only SSH reaches
them, use 'etcdwiz ctl'.`,
		Example: `  eval "$(etcdwiz env)"
  etcdctl put greeting hello
  etcdwiz env --format kube-apiserver --client kube-apiserver`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			if format != shellFormat && format != kubeFormat {
				return usagef("--format takes %s or %s, not %q.", shellFormat, kubeFormat, format)
			}
			access, err := e.Access(c)
			if client != "" {
				access, err = e.ClientAccess(c, client)
			}
			if err != nil {
				return err
			}
			warnOfFlaw(a.stderr, access, client)
			switch {
			case a.json:
				report.accessJSON = accessJSON(access)
			case format == kubeFormat:
				printKubeFlags(a.stdout, access)
			default:
				printExports(a.stdout, access, apiVariable(ctx))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", shellFormat, "the `FORMAT`: shell, or kube-apiserver for its --etcd flags")
	cmd.Flags().StringVar(&client, "client", "", "use the certificate that was issued to `NAME`, not the admin's")
	return a.withJSON(cmd, report)
}

// warnOfFlaw goes by this machine's files alone, because env runs in scripts and shell profiles.
func warnOfFlaw(w io.Writer, access engine.Access, client string) {
	renewal := "certs renew"
	if client != "" {
		renewal = "certs issue " + client + " --replace"
	}
	if flaw := access.Flaw(time.Now()); flaw != "" {
		printf(w, "Warning: %s Run etcdwiz %s.\n", flaw, renewal)
	}
}

func printKubeFlags(w io.Writer, access engine.Access) {
	for _, flag := range []struct{ name, value string }{
		{"servers", strings.Join(access.Endpoints, ",")}, {"cafile", access.CACert}, {"certfile", access.Cert}, {"keyfile", access.Key},
	} {
		if flag.value != "" {
			fmt.Fprintln(w, shellescape.Quote("--etcd-"+flag.name+"="+flag.value))
		}
	}
}

func printExports(w io.Writer, access engine.Access, api string) {
	for _, v := range []struct{ name, value string }{
		{"ETCDCTL_API", api},
		{"ETCDCTL_ENDPOINTS", strings.Join(access.Endpoints, ",")},
		{"ETCDCTL_CACERT", access.CACert},
		{"ETCDCTL_CERT", access.Cert},
		{"ETCDCTL_KEY", access.Key},
	} {
		if v.value != "" {
			fmt.Fprintf(w, "export %s=%s\n", v.name, shellescape.Quote(v.value))
		} else if _, stale := os.LookupEnv(v.name); stale {
			fmt.Fprintf(w, "unset %s\n", v.name)
		}
	}
}

var v3Only = regexp.MustCompile(`^etcdctl version: 3\.([6-9]|\d\d)\.`)

// apiVariable is the value for ETCDCTL_API. etcdctl 3.3 speaks the old API without it, and
// from 3.6 on it draws a warning at every call, so it is left out where such an etcdctl is in PATH.
func apiVariable(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if version, _ := exec.CommandContext(ctx, "etcdctl", "version").Output(); v3Only.Match(version) {
		return ""
	}
	return "3"
}
