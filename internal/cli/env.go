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

type envReport struct {
	Endpoints []string `json:"endpoints"`
	CACert    string   `json:"cacert"`
	Cert      string   `json:"cert"`
	Key       string   `json:"key"`
	outcome
}

func (a *app) envCommand() *cobra.Command {
	report := &envReport{Endpoints: []string{}}
	return a.withJSON(&cobra.Command{
		Use:   "env",
		Short: "Print the variables that point etcdctl at the cluster",
		Long: `Print shell commands that point etcdctl at the cluster, with the admin
certificate. etcdctl then dials the members itself; where only SSH reaches
them, use 'etcdwiz ctl'.`,
		Example: `  eval "$(etcdwiz env)"
  etcdctl put greeting hello`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			access, err := e.Access(c)
			if err != nil {
				return err
			}
			report.Endpoints = append(report.Endpoints, access.Endpoints...)
			report.CACert, report.Cert, report.Key = access.CACert, access.Cert, access.Key
			if !a.json {
				printExports(a.stdout, access, apiVariable(ctx))
			}
			return nil
		}),
	}, report)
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
