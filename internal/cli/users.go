package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
)

type usersReport struct {
	Enabled bool       `json:"enabled"`
	Users   []userJSON `json:"users"`
	outcome
}

type userJSON struct {
	Name     string          `json:"name"`
	Write    []string        `json:"write"`
	Read     []string        `json:"read"`
	Password bool            `json:"password"`
	Standing engine.Standing `json:"standing"`
}

func (a *app) usersCommand() *cobra.Command {
	report := &usersReport{Users: []userJSON{}}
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
			report.Enabled = list.On
			table := tabwriter.NewWriter(a.text(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, list.Summary())
			if len(list.Users) > 0 {
				fmt.Fprintln(table, "\nUSER\tWRITE\tREAD\tLOGIN\tIN ETCD")
			}
			for _, u := range list.Users {
				fmt.Fprintln(table, strings.Join(u.Columns(), "\t"))
				report.Users = append(report.Users, userJSON{
					Name: u.Name, Write: append([]string{}, u.Write...), Read: append([]string{}, u.Read...), Password: u.Password, Standing: u.Standing,
				})
			}
			return table.Flush()
		}),
	}
	return a.withJSON(cmd, report)
}
