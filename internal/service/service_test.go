package service

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func TestAUnitIsStoppedByItsOwnName(t *testing.T) {
	for _, c := range []struct{ name, foundAs, file, want string }{
		{"its own name", "etcd.service", "/lib/systemd/system/etcd.service", "etcd.service"},
		{"an alias", "etcd.service", "/etc/systemd/system/etcd3.service", "etcd3.service"},
		{"an instance of a template", "etcd@main.service", "/etc/systemd/system/etcd@.service", "etcd@main.service"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := &facts.Host{Service: facts.Service{Name: c.foundAs, Loaded: true, Paths: []string{c.file}}}
			if got, want := Found(spec.Member{}, h).Stop(), (systemd{unit: c.want}).Stop(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
