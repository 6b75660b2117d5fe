package cli

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/demo"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
	"etcdwiz/tui"
)

func (a *app) rootCommand() *cobra.Command {
	var source string
	var skip []string
	cmd := &cobra.Command{
		Use:   "etcdwiz",
		Short: "Turn a few Linux hosts that answer SSH into a secure etcd cluster",
		Long: `Turn a few Linux hosts that answer SSH into a secure etcd cluster.

With no command, etcdwiz opens the wizard if there is no cluster here, offers
to resume unfinished work, and otherwise shows the dashboard.

Without a terminal nothing prompts. Secrets then come from ETCDWIZ_SSH_PASSWORD,
ETCDWIZ_KEY_PASSPHRASE and ETCDWIZ_SUDO_PASSWORD.

Exit status: 0 done or healthy, 1 failed or unhealthy, 2 bad usage or bad file,
130 interrupted.`,
		Example: `  etcdwiz
  etcdwiz --etcd-source ~/Downloads/etcd-v3.6.17-linux-amd64.tar.gz
  etcdwiz demo`,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			if _, err := e.Load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if !a.screen {
				return usagef("The wizard and the dashboard need a terminal. Without one, use 'etcdwiz apply --yes' or 'etcdwiz status'; see 'etcdwiz --help'.")
			}
			return afterScreens(tui.Run(ctx, e, tui.Options{Source: sourceFlag(source), Skip: skip}))
		}),
	}
	cmd.Flags().StringVar(&source, "etcd-source", "", "the wizard's `SOURCE` of etcd: release, package, host, a mirror's URL, an archive or a folder")
	skipFlag(cmd, &skip)
	return cmd
}

// sourceFlag anchors a relative path at the working folder, since in the file it would start
// from the file's.
func sourceFlag(text string) spec.Source {
	if spec.Source(text).IsLocal() && !strings.HasPrefix(text, "~/") && !strings.Contains(text, "://") {
		return spec.Source(absolute(text))
	}
	return spec.Source(text)
}

func (a *app) demoCommand() *cobra.Command {
	var unattended bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the wizard on three sandbox hosts on this machine",
		Long: `Run the wizard against three sandbox hosts on this machine, with real SSH,
etcd and TLS. It needs Linux, but no root and no download, and leaves nothing
behind.`,
		Example: `  etcdwiz demo
  etcdwiz demo --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !unattended && !a.screen {
				return usagef("The demo's wizard needs a terminal. To run it unattended, add --yes")
			}
			return demo.Run(cmd.Context(), unattended, a.stdout)
		},
	}
	cmd.Flags().BoolVarP(&unattended, "yes", "y", false, "run unattended and exit")
	return cmd
}
