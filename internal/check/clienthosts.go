package check

import (
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// checkClientHosts finds what keeps a listed client's host from taking its files. A host that is down stops nothing.
func checkClientHosts(w facts.World, r *report) {
	for i, h := range w.ClientHosts {
		twin, isShared := lists.Find(w.ClientHosts[:i], func(other *facts.ClientHost) bool {
			return h.Failure == nil && other.Identity == h.Identity && other.RealDir == h.RealDir
		})
		switch {
		case h.IsDown:
			r.warn(h.Host(), "The host of the client %s cannot be reached. %s", h.Name, h.Failure.Summary).
				advise("Bring it back, or take it out of the client's hosts in the file.")
		case h.Failure != nil:
			r.fail(h.Host(), "The host of the client %s cannot be used. %s", h.Name, h.Failure.Summary).fix(h.Failure.Fix)
		case h.Fault != "":
			r.fail(h.Host(), "The client %s cannot get its files. %s", h.Name, h.Fault).advise("%s", h.Remedy)
		case isShared:
			r.fail(h.Host(), "The clients %s and %s would share the folder %s.", twin.ClientHost, h.ClientHost, h.RealDir).advise("Give each its own dir in the file.")
		default:
			reportMembersFiles(w, r, h)
		}
	}
	reportTooOldForKubeadm(w, r)
}

// reportMembersFiles keeps a client's files from replacing those of a member on the same host.
func reportMembersFiles(w facts.World, r *report, h *facts.ClientHost) {
	for _, s := range w.AllSeats() {
		paths := render.Paths(s.Member)
		used := append(s.Host.Settings().Files(), paths.Env, paths.CA)
		file, isUsed := lists.Find(render.ClientPaths(h.ClientHost).Files(), func(file string) bool { return slices.Contains(used, file) })
		if isUsed && s.Host.Identity == h.Identity {
			r.fail(h.Host(), "The client %s would replace %s, which is the member's.", h.ClientHost, file).advise("Give the client another dir in the file.")
		}
	}
}

func reportTooOldForKubeadm(w facts.World, r *report) {
	if w.Cluster == nil || !slices.ContainsFunc(w.Cluster.Clients, func(c spec.Client) bool { return c.Format == spec.KubeadmFormat }) {
		return
	}
	for _, m := range w.Cluster.Members() {
		if version := render.Version(m); !version.IsZero() && version.Compare(settings.OldestForKubeadm) < 0 {
			r.warn("", "kubeadm refuses an external etcd older than %s, and the file has %s.", settings.OldestForKubeadm, version).
				advise("Choose a newer etcd before you run kubeadm init, join or upgrade.")
		}
	}
}

// reportListedClient says why a client's files would not get it in, or are not as etcdwiz wrote them.
func reportListedClient(w facts.World, r *report, h *facts.ClientHost) {
	if h.Failure != nil || h.Fault != "" || !w.Journal.Formed() {
		return
	}
	setup, isSetUp := w.SetupOf(h)
	if !isSetUp {
		r.warn(h.Host(), "The client %s does not have its files yet.", h.ClientHost).fix(runApply("delivers them"))
		return
	}
	fix := runApply("delivers what it lacks, and proves it")
	if cause := WhyLockedOut(w, h); cause != "" {
		r.fail(h.Host(), "The client %s cannot get in: %s.", h.ClientHost, cause).fix(fix)
	} else if cause := whyBehind(w, h, setup); cause != "" {
		r.warn(h.Host(), "The client %s is not up to date: %s.", h.ClientHost, cause).fix(fix)
	}
}

// WhyLockedOut says why the files that etcdwiz has put on a client's host would not get it in. It is empty if no reason is seen.
func WhyLockedOut(w facts.World, h *facts.ClientHost) string {
	if !w.Journal.OwnsClient(h) {
		return ""
	}
	setup := h.Record.Setup
	present := slices.Concat(h.Intact, h.Foreign)
	missing := lists.Where(render.ClientPaths(h.ClientHost).Files(), func(file string) bool {
		return h.Record.Digests[file] != "" && !slices.Contains(present, file)
	})
	distrusted := lists.Where(members(w), func(m member) bool { return h.Trusted != nil && m.IsStrangerTo(h.Trusted) })
	switch {
	case len(missing) > 0:
		return "its host lacks " + facts.Join(missing)
	case setup.UsesTLS() && w.AllRefuse(setup.Chain()):
		return "the members refuse its certificate"
	case len(distrusted) > 0:
		return "its CA file does not vouch for " + facts.Join(hostsOf(distrusted).Nodes())
	case w.Journal.HasEnded(setup.Password):
		return "its password has been replaced"
	case !w.AreMembersEndpoints(h, setup.Endpoints):
		return "none of its endpoints is a member's"
	}
	return ""
}

func whyBehind(w facts.World, h *facts.ClientHost, setup facts.ClientSetup) string {
	manifest, err := render.ParseAPIServerManifest(h.Manifest)
	switch {
	case h.Pending() != facts.NothingPending:
		return "its last delivery has not been finished"
	case len(h.Exposed) > 0:
		return facts.Join(h.Exposed) + " should be readable by " + h.Owner + " alone"
	case slices.ContainsFunc(h.Foreign, func(file string) bool { return h.Record.Digests[file] != "" }):
		return "someone has changed " + facts.Join(h.Foreign)
	case !slices.Equal(setup.Endpoints, render.Endpoints(w.Cluster)):
		return "its endpoints are " + strings.Join(setup.Endpoints, ", ")
	case h.Format.IsKubernetes() && setup.ClusterID != w.Journal.ClusterID:
		return "it has not restarted since the restore or recovery"
	case err == nil && manifest.PointAt(render.ClientAccess(h.ClientHost, setup, ""), false):
		return "the API server's manifest does not use its files and endpoints"
	}
	return ""
}
