//go:build linux

package run

import (
	"os/exec"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func TestChownDataSeesEveryFile(t *testing.T) {
	// Only root can give a file away, so one name stands for "not the user's", and chown only reports.
	const host = `mkdir -p data/member/snap log/wal; touch "$1"
find() { command find $(echo "$@" | sed 's/! -user 2379/-name roots/'); }
chown() { echo "$@"; }
`
	const all = "2379:2379 data/.\n2379:2379 log/.\n-R 2379:2379 data/member/.\n-R 2379:2379 log/wal/.\n"
	m := spec.Member{}
	m.DataDir, m.WALDir = "data", "log"
	for file, want := range map[string]string{"data/member/snap/roots": all, "log/wal/roots": all, "data/roots": ""} {
		t.Run(file, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "sh", "-ec", host+string(commonFunctions.Functions()+chownData(m, "2379")), "sh", file)
			cmd.Dir = t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
				t.Errorf("got %q, %v; want %q", out, err, want)
			}
		})
	}
}

func TestANameInAnImageIsNotAUserOfTheHost(t *testing.T) {
	for _, c := range []struct {
		name       string
		container  *settings.Container
		user, want string
	}{
		{"a name on the host", nil, "etcd", "etcd"},
		{"a number in a container", &settings.Container{}, "1001", "1001"},
		{"a name in a container", &settings.Container{}, "etcd", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := foundUser(&facts.Host{Container: c.container, Service: facts.Service{User: c.user}}); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
