package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionJSON struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	outcome
}

// thisBuild has the version that Go took from git: a tag, or else the commit's time and hash.
func thisBuild() *versionJSON {
	build, _ := debug.ReadBuildInfo()
	return &versionJSON{Version: cmp.Or(build.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func (v *versionJSON) String() string {
	return fmt.Sprintf("etcdwiz %s (%s, %s)\n", v.Version, v.Go, v.Platform)
}

func (a *app) versionCommand(object *versionJSON) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "version",
		Short: "Print the version of etcdwiz",
		Example: `  etcdwiz version
  etcdwiz version --json`,
		Args: cobra.NoArgs,
		Run:  func(*cobra.Command, []string) { fmt.Fprint(a.unlessJSON(), object) },
	}, object)
}
