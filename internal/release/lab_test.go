//go:build lab

package release

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func TestLabRealProgramsAgreeWithTheirOwnVersion(t *testing.T) {
	for _, series := range []string{"3.3", "3.4", "3.5", "3.6", "3.7"} {
		t.Run(series, func(t *testing.T) {
			dir := filepath.Join("/var/cache/etcdlab/programs", series)
			said := strings.Fields(string(must(exec.Command(filepath.Join(dir, "etcd"), "--version").Output())))[2]
			if got, err := (Store{}).Inspect(t.Context(), dir); err != nil || got.Version.String() != said || got.Arch != runtime.GOARCH {
				t.Errorf("got %v, %v; etcd says %s", got, err, said)
			}
		})
	}
}

func TestLabTarAcceptsTheMemberPaths(t *testing.T) {
	archive, out := filepath.Join(t.TempDir(), "etcd.tar.gz"), t.TempDir()
	check(exec.Command("tar", "-I", "gzip -1", "-cf", archive, "-C", "/var/cache/etcdlab/programs/3.4", ".").Run())
	bundle := must(Store{}.Get(t.Context(), spec.Source(archive), settings.Version{}, "", nil))
	check(exec.Command("tar", append([]string{"-xzf", archive, "-C", out}, bundle.Programs...)...).Run())
	if got := must(Store{}.Inspect(t.Context(), out)); got != bundle.Info || got.Version.Series() != "3.4" {
		t.Errorf("unpacked %v from %v", got, bundle.Info)
	}
}
