package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
)

type renderJSON struct {
	Files report.List[engine.File] `json:"files"`
	outcome
}

func (a *app) renderCommand() *cobra.Command {
	var out string
	object := &renderJSON{}
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Show or write the files that each host would get",
		Long: `Print the settings and the unit that each host would get or, with --out, write
them to DIR/NODE/PATH. No host is contacted and no key is created.`,
		Example: `  etcdwiz render
  etcdwiz render --out review`,
		Args: cobra.NoArgs,
		RunE: a.withCluster(func(_ context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
			files, err := e.Render(c)
			if err != nil {
				return err
			}
			for _, file := range files {
				if out != "" {
					if err := a.writeRendered(out, filepath.Join(file.Node, filepath.FromSlash(file.Path)), []byte(file.Content)); err != nil {
						return err
					}
				} else {
					fmt.Fprintf(a.unlessJSON(), "==> %s:%s <==\n%s\n", file.Node, file.Path, file.Content)
				}
				object.Files = append(object.Files, file)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "write the files under `DIR`")
	return a.withJSON(cmd, object)
}

// writeRendered writes a file under dir, and prints its path.
func (a *app) writeRendered(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = state.WriteFile(path, content, 0o644)
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	fmt.Fprintln(a.text(), path)
	return nil
}
