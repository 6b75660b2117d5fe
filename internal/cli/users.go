package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

type usersJSON struct {
	report.Users
	outcome
}

func (a *app) usersCommand() *cobra.Command {
	object := &usersJSON{}
	cmd := &cobra.Command{
		Use:   "users",
		Short: "List etcd's users; change a password",
		Long: `List the users under auth.users in the cluster file, and any others that etcd
has. To add or remove one, change the file and apply.`,
		Example: `  etcdwiz users
  etcdwiz users --json`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			list, err := e.Users(ctx, c)
			if err != nil {
				return err
			}
			object.Users = list
			printUsers(a.text(), list)
			return nil
		}),
	}
	return a.withJSON(cmd, object)
}

func printUsers(w io.Writer, list report.Users) {
	fmt.Fprintln(w, list.Summary())
	if len(list.Rows) > 0 {
		fmt.Fprintln(w)
		printTable(w, []string{"USER", "WRITE", "READ", "LOGIN", "IN ETCD"}, list.Rows.Cells(report.User.Cells))
	}
}
