//go:build lab

package release

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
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
