package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

type monitoringJSON struct {
	Files report.List[string] `json:"files"`
	outcome
}

func (a *app) monitoringCommand() *cobra.Command {
	var out string
	object := &monitoringJSON{}
	cmd := &cobra.Command{
		Use:   "monitoring --out DIR",
		Short: "Write a Prometheus scrape file and alert rules",
		Long: `Write prometheus.yml and alerts.yml for this cluster. The rules have the limits of
the warnings in status, and each names the command to run next. The cluster file
needs the key metrics. No host is contacted.`,
		Example: `  etcdwiz monitoring --out monitoring`,
		Args:    cobra.NoArgs,
		RunE: a.withCluster(func(_ context.Context, _ *engine.Engine, c *spec.Cluster, _ []string) error {
			if out == "" {
				return usagef("Name the folder for the two files with --out.")
			}
			if c.Metrics.ListenPort() == 0 {
				return usagef("The members have no port for Prometheus. Add \"metrics: {port: %d, from: [ITS_ADDRESS]}\" to %s, and run etcdwiz apply.", spec.DefaultMetricsPort, a.file)
			}
			files, err := render.Monitoring(c)
			if err != nil {
				return err
			}
			if err := checkReplaceable(out, files); err != nil {
				return err
			}
			for _, file := range files {
				if err := a.writeRendered(out, file.Path, file.Content); err != nil {
					return err
				}
				object.Files = append(object.Files, filepath.Join(out, file.Path))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "write the files into `DIR`")
	return a.withJSON(cmd, object)
}

// checkReplaceable keeps the operator's own prometheus.yml from being written over.
func checkReplaceable(dir string, files []render.File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		heading, _, _ := bytes.Cut(file.Content, []byte("\n"))
		if old, err := os.ReadFile(path); err == nil && !bytes.Contains(old, heading) {
			return usagef("%s exists, and etcdwiz did not write it. Name another folder, and copy what you need from there.", path)
		}
	}
	return nil
}
