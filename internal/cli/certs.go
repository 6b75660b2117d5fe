package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

type certificatesJSON struct {
	report.Certificates
	outcome
}

func (a *app) certsCommand() *cobra.Command {
	object := &certificatesJSON{}
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "Show when each certificate expires; renew, rotate and issue",
		Long: `Show when the CA, each member's certificates and the clients' expire, kubeadm's
among them. A member's are read from its disk and from its ports. Without the
state folder, only the admin's is missing.`,
		Example: `  etcdwiz certs
  etcdwiz certs --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			table, err := e.Certificates(ctx, c)
			if err != nil {
				return err
			}
			object.Certificates = table
			printCertificates(a.unlessJSON(), table)
			if table.Incomplete {
				return silentExit(exitFailed)
			}
			return nil
		}),
	}
	cmd.AddCommand(a.issueCommand())
	return a.withJSON(cmd, object)
}

func printCertificates(w io.Writer, t report.Certificates) {
	if len(t.Rows) == 0 {
		printLines(w, append([]string{"No certificate was found."}, t.Notes...))
		return
	}
	end := func(e report.Expiry) string {
		if e.Expires.IsZero() {
			return "-"
		}
		return fmt.Sprintf("%s (%s)", report.Date(e.Expires), report.DaysLeft(e.Expires, t.At))
	}
	rows := t.Rows.Cells(func(c report.Certificate) []string {
		served := end(c.Served)
		if c.Served == c.Stored && served != "-" {
			served = "the same"
		}
		return []string{string(c.Kind), cmp.Or(c.Name, "-"), end(c.Stored), served, cmp.Or(strings.Join(c.Remarks, "; "), "-")}
	})
	printTable(w, []string{"KIND", "NAME", "EXPIRES", "AS SERVED", "REMARKS"}, rows)
	printNotes(w, t.Notes)
}

type issueJSON struct {
	accessJSON
	Expires time.Time           `json:"expires,omitzero"`
	Notes   report.List[string] `json:"notes"`
	outcome
}

func (a *app) issueCommand() *cobra.Command {
	var request engine.IssueRequest
	var validity string
	var noCommonName bool
	object := &issueJSON{}
	cmd := &cobra.Command{
		Use:   "issue NAME",
		Short: "Issue a client's certificate",
		Long: `Issue a key and a certificate for a client, and keep them in the state folder.
With etcd's own authentication on, NAME is the client's user; with it off, any
certificate can read and write everything. Only rotate-ca revokes one.

Nothing is issued if the hosts show that it would not work. With --replace, the
new certificate is made as the old one was, unless flags say otherwise.`,
		Example: `  etcdwiz certs issue kube-apiserver --out pki
  etcdwiz certs issue gateway --no-common-name --validity 90d
  etcdwiz certs issue gateway --replace`,
		Args: needs(1, 1, "name the client, as in 'etcdwiz certs issue kube-apiserver'"),
		PreRun: func(cmd *cobra.Command, _ []string) {
			switch {
			case noCommonName:
				request.CommonName = engine.NoCommonName
			case cmd.Flags().Changed("no-common-name"):
				request.CommonName = engine.WithCommonName
			}
		},
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
			request.Name, request.Validity = args[0], spec.Lifetime(strings.ToLower(validity))
			issued, err := e.Issue(ctx, c, request)
			if err != nil {
				return err
			}
			object.accessJSON, object.Expires, object.Notes = jsonOf(issued.Access), issued.Expires, issued.Notes
			printf(a.unlessJSON(), "The certificate of %s is valid until %s.\n  CA    %s\n  cert  %s\n  key   %s\n",
				request.Name, facts.When(issued.Expires), issued.CACert, issued.Cert, issued.Key)
			printLines(a.unlessJSON(), issued.Notes)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&noCommonName, "no-common-name", false, "leave the name out, for the JSON gateway with authentication on")
	cmd.Flags().StringVar(&request.Out, "out", "", "also write ca.crt, NAME.crt and NAME.key to `DIR`")
	cmd.Flags().StringVar(&validity, "validity", "", "its `LIFETIME`, such as 12h, 90d or 2y (default the old one's, or tls.validity)")
	cmd.Flags().BoolVar(&request.Replace, "replace", false, "issue anew for a name that is taken, and overwrite the files in DIR")
	cmd.Flags().BoolVar(&request.Reset, "reset", false, "with --replace, take nothing over from the old certificate")
	cmd.Flags().BoolVar(&request.Offline, "offline", false, "contact no host, and so do not check that it works")
	return a.withJSON(cmd, object)
}
