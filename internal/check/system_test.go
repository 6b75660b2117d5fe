package check_test

import (
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

func TestAHostIsAskedOnlyForWhatItsMemberNeeds(t *testing.T) {
	lacks := func(program string, and func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) { w.Hosts[1].Missing = []string{program}; and(w) }
	}
	asItIs := func(*facts.World) {}
	expectOf(t, checkname.System, Bare(Cluster(3)), []fault{
		{"find", lacks("find", asItIs), "error 10.0.0.12", "lacks find"},
		{"gzip for a release", lacks("gzip", asItIs), "error 10.0.0.12", "lacks gzip"},
		{"gzip for a folder", lacks("gzip", func(w *facts.World) { w.FromFolder = []string{"etcd2"} }), "", ""},
		{"gzip for a package", lacks("gzip", func(w *facts.World) { w.Cluster.Etcd.Source = spec.Package }), "", ""},
		{"useradd", lacks("useradd", asItIs), "error 10.0.0.12", "lacks useradd"},
		{"useradd with the account there", lacks("useradd", func(w *facts.World) { w.Hosts[1].Account = &facts.Account{} }), "", ""},
	})
	expectOf(t, checkname.System, Built(Cluster(3)), []fault{{"gzip with etcd installed", lacks("gzip", asItIs), "", ""}})
}

func TestWhereTheProgramsAreToComeFrom(t *testing.T) {
	offers := func(offer facts.Offer) func(*facts.World) {
		return func(w *facts.World) { w.Cluster.Etcd.Source, w.Hosts[1].Package = spec.Package, &offer }
	}
	copiedFrom := func(version string, hasEtcdutl bool) func(*facts.World) {
		return func(w *facts.World) {
			w.Cluster.Etcd.Runtime, w.Cluster.Etcd.Version = spec.Docker, version
			s := w.Seats()[1]
			s.Host.Files[render.ImageNote(s.Member)] = facts.File{Exists: true, Text: render.Image(s.Member)}
			if hasEtcdutl {
				s.Host.Etcdutls = []string{render.Program(s.Member, "etcdutl")}
			}
		}
	}
	runs := func(etcdutls ...string) func(*facts.World) {
		return func(w *facts.World) {
			w.Cluster.Etcd.Runtime, w.Cluster.Etcd.Version = spec.StaticPod, "3.6.4"
			s := w.Seats()[1]
			s.Host.Process, s.Host.Container = &facts.Process{}, &settings.Container{Image: render.Image(s.Member)}
			s.Host.Bin, s.Host.Etcdutls = "/proc/7/root/usr/local/bin", etcdutls
		}
	}
	expectOf(t, checkname.Program, Bare(Cluster(3)), []fault{
		{"a package", offers(facts.Offer{Answered: true, Manager: "dnf", Has: true}), "", ""},
		{"no package", offers(facts.Offer{Answered: true, Manager: "dnf", Said: []string{"No matching Packages"}}), "error 10.0.0.12", "No matching Packages"},
		{"no package manager", offers(facts.Offer{Answered: true}), "error 10.0.0.12", "none of apt"},
		{"a slow package manager", offers(facts.Offer{}), "warning 10.0.0.12", "in time"},
		{"an image with etcdutl", copiedFrom("3.6.4", true), "", ""},
		{"an image without", copiedFrom("3.6.4", false), "warning 10.0.0.12", "/opt/etcdwiz/3.6.4/bin/etcdutl"},
		{"an image that needs none", copiedFrom("3.5.21", false), "", ""},
		{"an adopted pod with etcdutl", runs("/proc/7/root/usr/local/bin/etcdutl"), "", ""},
		{"an adopted pod beside a guest that has it", runs("/proc/8/root/usr/local/bin/etcdutl"), "warning 10.0.0.12", "no etcdutl"},
		{"fapolicyd", func(w *facts.World) { w.Hosts[1].Fapolicyd = true }, "warning 10.0.0.12", "/opt/etcdwiz/"},
		{"fapolicyd and root", func(w *facts.World) { w.Hosts[1].Fapolicyd, w.Cluster.Etcd.User = true, "root" }, "", ""},
	})
}
