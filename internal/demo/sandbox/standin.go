//go:build linux

package sandbox

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/etcdctl/v3/ctlv3"
	"go.etcd.io/etcd/etcdutl/v3/etcdutl"
	"go.etcd.io/etcd/server/v3/etcdmain"
)

// RunStandIn does the job of the program that this process is named after, if that is one of
// the sandbox's, and exits. Otherwise it returns.
func RunStandIn() {
	switch filepath.Base(os.Args[0]) {
	case "etcd", "salvage": // A recovery runs etcd under the second name.
		etcdmain.Main(os.Args)
	case "etcdctl":
		ctlv3.MustStart()
	case "etcdutl":
		// Its root command cannot be imported, and etcdwiz uses only this part.
		root := &cobra.Command{Use: "etcdutl"}
		root.AddCommand(etcdutl.NewSnapshotCommand())
		if root.Execute() != nil {
			os.Exit(1)
		}
	case sweeperName:
		if err := runSweeper(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		// Linking etcd's commands turns this on for the whole program: "des" would mean "destroy".
		cobra.EnablePrefixMatching = false
		return
	}
	os.Exit(0)
}

// linkSelf makes this binary appear in dir under other names.
func linkSelf(dir string, names ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Symlink(self, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// The small stand-ins are scripts, which start many times faster than this binary.
//
//go:embed bin
var scripts embed.FS

func writeStandIns(dir string) error {
	entries, err := scripts.ReadDir("bin")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := scripts.ReadFile("bin/" + entry.Name())
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(dir, entry.Name()), string(text), 0o755); err != nil {
			return err
		}
	}
	return nil
}
