package check

import (
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

func checkArchitecture(w facts.World, r *report) {
	for _, s := range w.Seats() {
		hostProvidesEtcd := s.Source.IsOnHost() || s.Source == spec.FromImage
		if hostProvidesEtcd || slices.Contains(s.Host.Installed, render.Version(s.Member)) {
			continue
		}
		builtFor, arch := w.SourceArch[s.Name], s.Host.Arch
		switch {
		case builtFor != "" && builtFor != arch:
			r.fail(s.Address, "%s is an %s host, but the etcd in %s is built for %s.", s.Address, arch, s.Source, builtFor).
				advise("Give the node an etcd.source built for %s, or use source: %s, which fetches the right one for each host.", arch, spec.Release)
		case arch != "amd64" && arch != "arm64":
			r.fail(s.Address, "%s has a %s processor.", s.Address, arch).advise("Use an amd64 or arm64 host.")
		}
	}
}

// checkProgram looks at the hosts that are to run their own etcd.
func checkProgram(w facts.World, r *report) {
	// first is the first host whose etcd will do. The others must have the same release series.
	var first facts.Seat
	for _, s := range w.Seats() {
		own := s.Host.Own
		willBeInstalled := own == nil && s.Source == spec.Package
		if !s.Source.IsOnHost() || willBeInstalled {
			continue
		}
		if own == nil {
			r.fail(s.Address, "%s has no etcd at %s.", s.Address, render.Program(s.Member, "etcd")).
				advise("Put etcd and etcdctl there, name their folder in etcd.bin-dir, or choose another source.")
			continue
		}
		if !own.Utl && own.Version.Has(settings.EtcdutlAlone) {
			r.warn(s.Address, "%s has no etcdutl beside %s, so no backup can be restored there.", s.Address, own.Path).
				advise("Put the one from the same release there.")
		}
		switch {
		case own.Version.IsZero():
			r.fail(s.Address, "%s on %s does not tell its version.", own.Path, s.Address).advise("Run %s --version there to see why.", own.Path)
		case own.Version.Supported() != nil:
			r.fail(s.Address, "On %s, %v.", s.Address, own.Version.Supported()).advise("Choose another source.")
		case own.Version != render.Version(s.Member):
			r.fail(s.Address, "%s on %s is etcd %s, and the file asks for %s.", own.Path, s.Address, own.Version, s.Version).
				advise("Install that version there, or leave etcd.version out.")
		case !own.Ctl && s.Source == spec.OnHost:
			r.fail(s.Address, "%s has no etcdctl beside %s.", s.Address, own.Path).advise("Put it there; backups and restores need it.")
		case first.Host == nil:
			first = s
		case !w.Journal().Formed() && own.Version.Series() != first.Host.Own.Version.Series():
			r.fail(s.Address, "%s has etcd %s, and %s has %s.", s.Address, own.Version, first.Address, first.Host.Own.Version).
				advise("Found a cluster on one release series; choose a source that gives every host the same.")
		}
	}
}
