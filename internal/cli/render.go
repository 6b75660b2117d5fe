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
	Files report.List[fileJSON] `json:"files"`
	outcome
}

type fileJSON struct {
	Node    string `json:"node"`
	Path    string `json:"path"`
	Content string `json:"content"`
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
					path := filepath.Join(out, file.Node, filepath.FromSlash(file.Path))
					if err := writeRendered(path, file.Content); err != nil {
						return fmt.Errorf("cannot write to %s: %w", out, err)
					}
					fmt.Fprintln(a.text(), path)
				} else if !a.json {
					fmt.Fprintf(a.stdout, "==> %s:%s <==\n%s\n", file.Node, file.Path, file.Content)
				}
				object.Files = append(object.Files, fileJSON{Node: file.Node, Path: file.Path, Content: string(file.Content)})
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "write the files under `DIR`")
	return a.withJSON(cmd, object)
}

func writeRendered(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return state.WriteFile(path, content, 0o644)
}
