package service

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
)

func TestAUnitIsStoppedByItsOwnName(t *testing.T) {
	for _, c := range []struct{ foundAs, file, want string }{
		{"etcd.service", "/lib/systemd/system/etcd.service", "etcd.service"},
		{"etcd.service", "/etc/systemd/system/etcd3.service", "etcd3.service"},
		{"etcd@main.service", "/etc/systemd/system/etcd@.service", "etcd@main.service"},
	} {
		h := &facts.Host{Service: facts.Service{Name: c.foundAs, Loaded: true, Paths: []string{c.file}}}
		if got, want := Found(spec.Member{}, h).Stop(), (systemd{unit: c.want}).Stop(); got != want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
