package check

import (
	"crypto/x509"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// These are the parts of checkExposure for private keys on a member's host.

func reportCAKeys(r *report, m member) {
	for _, file := range slices.Sorted(maps.Keys(m.Probe.Keys)) {
		if !isCAKey(m, file) {
			continue
		}
		d := r.warn(m.Address, "The CA's key lies on %s, in %s: whoever gets that file can issue certificates for the cluster.", m.Address, file)
		if slices.Contains(m.Probe.Public, file) {
			d.evidence("any user of the host can read it, so take the CA for compromised")
		}
		d.advise("Keep a copy somewhere safe, and leave the key where it is: %s. If nothing but etcdwiz is to issue certificates from now on, %s moves an adopted cluster to a CA whose key is on no host.",
			whoNeeds(file), jobs.RotateCAKind.Command())
	}
}

// caKeyUsers are the installers that keep a CA's key on the hosts, by the folder where they do.
var caKeyUsers = []struct{ folder, need string }{
	{"/etc/ssl/etcd/ssl/", "without it Kubespray makes a new CA, over the old one, the next time that a node needs a certificate"},
	{"/etc/kubernetes/pki/", "kubeadm signs with it whenever it renews certificates or adds a control plane"},
	{"/etc/kubernetes/ssl/", "the installer of Kubernetes, such as RKE or Kubespray, signs with it"},
	{"/var/lib/rancher/", "k3s and RKE2 sign with it as they start"},
	{"/var/lib/k0s/", "k0s signs with it as it starts"},
}

// whoNeeds says why a CA's key must stay. No key is known to be unused.
func whoNeeds(file string) string {
	for _, user := range caKeyUsers {
		if strings.HasPrefix(file, user.folder) {
			return user.need
		}
	}
	return "whatever installed the cluster may still sign with it, and some installers make a new CA if it is gone"
}

var caKeyName = regexp.MustCompile(`(?i)(^|[-_.])ca([-_.]?key|.*\.key$)`)

// isCAKey goes by the key's ID or, if the host could not work that out, by the file's name.
func isCAKey(m member, file string) bool {
	id := m.Probe.Keys[file]
	if id == "" {
		return caKeyName.MatchString(path.Base(file))
	}
	cas := slices.Concat(m.tls(settings.PeerPort).trustedCAs(), m.tls(settings.ClientPort).trustedCAs())
	return slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return ca.IsCA && pki.KeyID(ca.PublicKey) == id })
}

func reportReadableKeys(r *report, m member) {
	files := sortedUnique(m.Probe.Public)
	if len(files) == 0 {
		return
	}
	d := r.warn(m.Address, "Any user of %s can read the private keys in %s.", m.Address, facts.Join(files))
	for _, name := range files {
		if file := m.Files[name]; file.Exists {
			d.evidence("%s has mode %04o", name, file.Mode)
		}
	}
	if m.Claimed && !slices.ContainsFunc(files, mayServeClients) {
		d.fix(facts.Say("Keep them to etcd's user."), onHost(m.Host, "chown %s %s; chmod 600 %[2]s", m.serviceUser(), files).Undoable(facts.Undo{Modes: files}))
		return
	}
	// Nothing shows which programs read a file now and then.
	fix := facts.ByHand("A client on this host may read them too, and would be locked out. Give each such client a key of its own, or a place in the file's group. Then close them to all others:")
	isForMember := func(file string) bool { return slices.Contains(m.list.Files(), file) }
	if own := lists.Where(files, isForMember); len(own) > 0 && m.serviceUser() != "root" {
		fix = fix.Then(onHost(m.Host, "chown %s %s", m.serviceUser(), own))
	}
	d.fix(fix, onHost(m.Host, "chmod o-rwx %s", files))
}

// mayServeClients is false only for the keys that etcdwiz has made for the members' dealings with each other.
func mayServeClients(key string) bool {
	for _, adopted := range []bool{false, true} {
		paths := render.Paths(spec.Member{Etcd: spec.Etcd{Adopted: adopted}})
		if key == paths.Peer.Key || key == paths.TokenKey {
			return false
		}
	}
	return true
}
