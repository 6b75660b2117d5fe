package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/hostlist"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/report"
)

type adoptJSON struct {
	File    string              `json:"file"`
	Name    string              `json:"name"`
	Nodes   report.List[string] `json:"nodes"`
	CanSign bool                `json:"can_sign"`
	Notes   report.List[string] `json:"notes"`
	outcome
}

func (a *app) adoptCommand() *cobra.Command {
	var request engine.AdoptRequest
	var yes bool
	object := &adoptJSON{}
	cmd := &cobra.Command{
		Use:   "adopt [USER@HOST...]",
		Short: "Write the cluster file for a cluster that was built some other way",
		Long: `Read a cluster from one of its hosts, find the other members, and write the
cluster file and the state folder. Nothing changes on the hosts.

Run again, it takes into the file what other programs, such as kubeadm, have
changed since.`,
		Example: `  etcdwiz adopt ops@10.0.0.11 --name prod --ca-key ca-key.pem
  etcdwiz adopt root@control-plane-1 --yes`,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) (err error) {
			if len(args) > 0 {
				request.Hosts, err = hostlist.Parse(strings.Join(args, " "))
				if err != nil {
					return usagef("%v", err)
				}
			}
			if yes {
				request.Consent = func(context.Context, string) (bool, error) { return true, nil }
			} else if a.terminal != nil {
				request.Consent = a.terminal.agrees
			}
			adoption, err := e.Adopt(ctx, request)
			if err != nil {
				return err
			}
			object.File, object.Name, object.CanSign, object.Notes = a.file, adoption.Cluster.Name, adoption.CanSign, adoption.Notes
			object.Nodes = adoption.Cluster.NodeNames()
			printf(a.text(), "%s\n", plain.Adopted(a.file, adoption.Cluster))
			printLines(a.text(), append(adoption.Notes, "etcdwiz plan shows what managing it would change."))
			return nil
		}),
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "the cluster's `NAME` (default "+engine.DefaultAdoptedName+")")
	cmd.Flags().StringVar(&request.CAKey, "ca-key", "", "the `FILE` on this machine that holds the CA's key")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "copy the CA's key from a host without asking")
	return a.withJSON(cmd, object)
}
