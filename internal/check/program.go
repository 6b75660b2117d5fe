package check

import (
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

func checkArchitecture(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if !awaitsUpload(s) {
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

func checkProgram(w facts.World, r *report) {
	for _, s := range w.Seats() {
		switch {
		case s.Source == spec.FromImage:
			checkImage(s, r)
		case s.Source == spec.Package && s.Host.Own == nil:
			checkPackage(s, r)
		case awaitsUpload(s):
			checkFapolicyd(s, r)
		}
	}
	checkOwnPrograms(w, r)
}

// checkImage can tell only of an image that runs, or that has been copied from.
func checkImage(s facts.Seat, r *report) {
	h, image, copied := s.Host, render.Image(s.Member), render.Program(s.Member, "etcdutl")
	isCopied := h.Files[render.ImageNote(s.Member)].Text == image
	runs := h.Process != nil && h.Container != nil && h.Container.Image == image && strings.HasSuffix(h.Bin, "/usr/local/bin")
	found := slices.Contains(h.Etcdutls, copied) || runs && slices.Contains(h.Etcdutls, h.Bin+"/etcdutl")
	if (isCopied || runs) && !found && render.Version(s.Member).Has(settings.EtcdutlAlone) {
		r.warn(s.Address, "The image %s has no etcdutl, so no backup can be restored on %s.", image, s.Address).
			advise("Put the one from etcd %s at %s there, or name an image that has it in etcd.image.", s.Version, copied)
	}
}

func checkPackage(s facts.Seat, r *report) {
	const otherSource = "or use source: release, which needs nothing of the host."
	offer := s.Host.Package
	switch {
	case offer == nil || offer.Has:
	case !offer.Answered:
		r.warn(s.Address, "The package manager of %s did not say in time whether it has etcd.", s.Address).
			advise("See whether it reaches its repositories, %s", otherSource)
	case offer.Manager == "":
		r.fail(s.Address, "%s has none of apt, dnf and yum.", s.Address).advise("Install etcd there and use source: host, %s", otherSource)
	default:
		d := r.fail(s.Address, "%s on %s finds no etcd package.", offer.Manager, s.Address)
		for _, line := range offer.Said {
			d.evidence("%s", line)
		}
		d.advise("Give it a repository that has one, %s", otherSource)
	}
}

// checkFapolicyd only warns, because the rules may allow the program. The installation tries it as the user.
func checkFapolicyd(s facts.Seat, r *report) {
	uid, known := s.UID()
	if s.Host.Fapolicyd && (!known || uid != 0) {
		r.warn(s.Address, "fapolicyd runs on %s. Its usual rules let the user %s run only programs from packages.", s.Address, s.User).
			advise("Have a rule in /etc/fapolicyd/rules.d allow the programs under %s/, or use source: package.", render.Paths(s.Member).Releases)
	}
}

// checkOwnPrograms looks at the hosts that are to run their own etcd.
func checkOwnPrograms(w facts.World, r *report) {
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
		case !w.Journal.Formed() && own.Version.Series() != first.Host.Own.Version.Series():
			r.fail(s.Address, "%s has etcd %s, and %s has %s.", s.Address, own.Version, first.Address, first.Host.Own.Version).
				advise("Found a cluster on one release series; choose a source that gives every host the same.")
		}
	}
}
