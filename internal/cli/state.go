package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/report"
	"etcdwiz/internal/sealing"
	"etcdwiz/internal/spec"
)

const (
	statePassphrase = "ETCDWIZ_STATE_PASSPHRASE"
	keyPassphrase   = "ETCDWIZ_KEY_PASSPHRASE"
)

type stateJSON struct {
	Summary string              `json:"summary"`
	Notes   report.List[string] `json:"notes"`
	outcome
}

func (a *app) stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Export or import the state folder, encrypted",
		Example: `  etcdwiz state export prod.age
  etcdwiz state import prod.age`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("Use 'etcdwiz state export FILE' or 'etcdwiz state import FILE'.")
		},
	}
	cmd.AddCommand(a.exportCommand(), a.importCommand())
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	var request engine.ExportRequest
	object := &stateJSON{}
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Write the CA, the journal and the cluster file to one encrypted file",
		Long: `Write the cluster file and the state folder, less its logs and snapshots, to a
tar archive encrypted with age. Whoever can open it can issue certificates.

The passphrase is asked for, or comes from ` + statePassphrase + `.`,
		Example: `  etcdwiz state export prod.age
  etcdwiz state export prod.age --recipient colleague.pub`,
		Args: needs(1, 1, "name the file to write, as in 'etcdwiz state export prod.age'"),
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, args []string) error {
			request.Path, request.Passphrase = args[0], takeSecret(statePassphrase)
			err := e.CanExport(c, request)
			if err == nil && request.Passphrase == "" && len(request.Recipients) == 0 {
				request.Passphrase, err = a.newPassphrase(ctx)
			}
			if err != nil {
				return err
			}
			result, err := e.ExportState(c, request)
			if err == nil {
				a.tell(object, result)
			}
			return err
		}),
	}
	cmd.Flags().StringArrayVarP(&request.Recipients, "recipient", "r", nil, "encrypt to an age or SSH public `KEY`, or a file of them, with no passphrase; repeatable")
	cmd.Flags().BoolVar(&request.Overwrite, "force", false, "overwrite FILE")
	return a.withJSON(cmd, object)
}

func (a *app) newPassphrase(ctx context.Context) (string, error) {
	first, err := a.secretFrom(ctx, statePassphrase, "", "Passphrase for the export: ")
	if err != nil || first == "" {
		return first, err
	}
	second, err := a.terminal.secret(ctx, "The same again: ")
	if err == nil && first != second {
		err = errors.New("The two passphrases differ, so nothing was exported.")
	}
	return first, err
}

// secretFrom returns a variable's value, and asks if that is empty.
func (a *app) secretFrom(ctx context.Context, variable, value, prompt string) (string, error) {
	switch {
	case value != "":
		return value, nil
	case a.terminal == nil:
		return "", usagef("There is no terminal to ask on. To give the passphrase, set %s", variable)
	}
	return a.terminal.secret(ctx, prompt)
}

// keys open what age has encrypted. A passphrase comes from its variable, or is asked for.
func (a *app) keys(ctx context.Context, identities []string) sealing.Keys {
	return sealing.Keys{
		Identities: identities,
		Passphrase: func() (string, error) {
			return a.secretFrom(ctx, statePassphrase, takeSecret(statePassphrase), "Passphrase of the encrypted file: ")
		},
		KeyPassphrase: func(path string) (string, error) {
			return a.secretFrom(ctx, keyPassphrase, a.keyPassphrase, "Passphrase of "+path+": ")
		},
	}
}

func identityFlag(cmd *cobra.Command, identities *[]string) {
	cmd.Flags().StringArrayVarP(identities, "identity", "i", nil, "the `FILE` of an age or SSH private key; repeatable")
}

func (a *app) importCommand() *cobra.Command {
	var identities []string
	var confirmed string
	object := &stateJSON{}
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Fill the state folder from an export",
		Long: `Fill the state folder from an export, and restore the cluster file if there is
none. What the folder held is set aside in it. No host is contacted.

The passphrase is asked for, or comes from ` + statePassphrase + `.`,
		Example: `  etcdwiz state import prod.age
  etcdwiz state import prod.age --identity ~/.ssh/id_ed25519`,
		Args: needs(1, 1, "name the exported file, as in 'etcdwiz state import prod.age'"),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			result, err := e.ImportState(engine.ImportRequest{
				Path:    args[0],
				Keys:    a.keys(ctx, identities),
				Confirm: func(cluster, stake string) error { return a.confirmImport(ctx, confirmed, cluster, stake) },
			})
			a.tell(object, result)
			return err
		}),
	}
	identityFlag(cmd, &identities)
	cmd.Flags().StringVar(&confirmed, string(jobs.ConfirmFlag), "", "the cluster's `NAME`, if the state folder holds another CA")
	return a.withJSON(cmd, object)
}

func (a *app) confirmImport(ctx context.Context, typed, cluster, stake string) (err error) {
	switch {
	case typed != "":
	case a.terminal == nil:
		return usagef("%s\nThere is no terminal to ask on. To go on, add --%s %s", stake, jobs.ConfirmFlag, cluster)
	default:
		typed, err = a.terminal.askToType(ctx, stake, cluster)
	}
	if err == nil && typed != cluster {
		err = fmt.Errorf("%q is not %q, so nothing was imported.", typed, cluster)
	}
	return err
}

func (a *app) tell(object *stateJSON, result engine.Result) {
	object.Summary, object.Notes = result.Summary, result.Notes
	printLines(a.text(), append([]string{result.Summary}, result.Notes...))
}
