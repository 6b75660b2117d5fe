package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/users"
	"etcdwiz/render"
)

// clientFiles are all the files of a client on one host, and the record that describes them.
type clientFiles struct {
	content observe.ClientFiles
	record  facts.ClientRecord
	// manifest is nil unless the host has the API server's, and that is to use this cluster. repointsManifest means that its flags or its volumes change.
	manifest         *render.APIServerManifest
	repointsManifest bool
}

// compose makes the files that a delivery asks for. What it does not ask for is taken from those that the host has.
func (d *deliveries) compose(a plan.Deliver, h *facts.ClientHost, present observe.ClientFiles) (clientFiles, error) {
	paths, journal := render.ClientPaths(a.To), d.records.journal
	var former facts.ClientRecord
	if journal.OwnsClient(h) {
		former = *h.Record
	}
	setup := facts.ClientSetup{
		Client: h.Name, Host: h.Host(), Dir: h.Dir, Format: h.Format, Endpoints: a.Endpoints, Auth: a.Auth,
		UsesProxies: a.Auth && h.Patroni.NeedsProxies(), ClusterID: journal.ClusterID, From: h.From,
		Since: map[string]time.Time{}, First: cmp.Or(former.Setup.First, h.Now.UTC()),
	}
	for _, endpoint := range a.Endpoints {
		setup.Since[endpoint] = cmp.Or(former.Setup.Since[endpoint], h.Now.UTC())
	}
	next := clientFiles{content: observe.ClientFiles{}}
	if setup.UsesTLS() {
		if err := d.composeCertificates(a, h, present, next.content); err != nil {
			return next, err
		}
		trusted, _ := pki.ParseCerts([]byte(next.content[paths.CA]))
		setup.Trusted, setup.Certificate = lists.Map(trusted, pki.Fingerprint), next.content[paths.Cert]
	}
	password, err := d.password(a, present[paths.Settings])
	if err != nil {
		return next, err
	}
	if password != "" {
		setup.Password = users.Fingerprint(password)
	}
	access := render.ClientAccess(a.To, setup, password)
	next.content[paths.Settings], err = render.ClientSettings(h.Format, access, setup.UsesProxies)
	if err != nil {
		return next, err
	}
	if h.Manifest != "" {
		// The host was read without a fault, so its manifest parses.
		manifest, _ := render.ParseAPIServerManifest(h.Manifest)
		if a.TakesOver || d.world.AreOwnEndpoints(h, manifest.Servers()) {
			next.manifest, next.repointsManifest = manifest, manifest.PointAt(access, former.Setup.Auth)
		}
	}
	isTakenOver := next.repointsManifest || h.Record != nil && !journal.OwnsClient(h)
	isRunning := len(d.world.OwnApplications(h)) > 0 || len(d.world.StrandedPatronis(h, a.Endpoints)) > 0 || isTakenOver && len(h.Applications) > 0

	next.record = facts.ClientRecord{
		Format: facts.RecordFormat, Cluster: d.world.Cluster.Name, Lineage: journal.Lineage, Setup: setup, Patroni: h.Patroni,
		Digests: map[string]string{}, Changed: former.Changed, Pending: facts.ProofPending,
		WasRunning: former.WasRunning || isRunning, ReplacesFilesInUse: former.ReplacesFilesInUse || isRunning && former.Pending == facts.NothingPending,
	}
	for file, content := range next.content {
		next.record.Digests[file] = observe.FileDigest(content)
	}
	hasStaleCache := h.Format.IsKubernetes() && former.Setup.ClusterID != setup.ClusterID
	if !maps.Equal(next.record.Digests, former.Digests) || len(next.differing(present)) > 0 || hasStaleCache {
		next.record.Pending, next.record.Changed = facts.ReloadPending, h.Now
	} else if former.Pending == facts.ReloadPending || next.repointsManifest {
		next.record.Pending = facts.ReloadPending
	}
	return next, nil
}

// differing lists the files whose content is not that of the present ones.
func (f clientFiles) differing(present observe.ClientFiles) []string {
	return lists.Where(slices.Sorted(maps.Keys(f.content)), func(file string) bool { return f.content[file] != present[file] })
}

func (d *deliveries) composeCertificates(a plan.Deliver, h *facts.ClientHost, present, next observe.ClientFiles) error {
	paths := render.ClientPaths(a.To)
	if a.Trust != nil {
		next[paths.CA] = string(pki.EncodeCerts(a.Trust.Certificates(d.world.Laptop, h.Trusted)...))
	}
	if a.Certificate != nil {
		pair, err := d.credentials.issue(*a.Certificate)
		if err != nil {
			return err
		}
		next[paths.Cert], next[paths.Key] = string(pair.Cert), string(pair.Key)
	}
	for _, file := range []string{paths.CA, paths.Cert, paths.Key} {
		if next[file] != "" {
			continue
		}
		if !slices.Contains(h.Intact, file) {
			return fmt.Errorf("%s is missing, or is not the one that etcdwiz wrote", file)
		}
		next[file] = present[file]
	}
	return nil
}

// password is the one that the client's settings are to hold. settings are its present ones.
func (d *deliveries) password(a plan.Deliver, settings string) (string, error) {
	user := a.To.Name
	switch a.Password {
	case plan.PresentPassword:
		passwords, err := d.users.passwordsFor([]string{user})
		return passwords[user], err
	case plan.NextPassword:
		return d.users.nextPassword(user)
	case plan.SamePassword:
		password := render.PasswordIn(a.To.Format, settings)
		isOutdated := d.world.PasswordOf(user) == facts.Elsewhere && users.Fingerprint(password) != d.records.journal.Passwords[user]
		if password == "" || isOutdated {
			return "", fmt.Errorf("the present password is neither on that host nor in %s; get it with etcdwiz state import", d.world.Laptop.Folder)
		}
		return password, nil
	}
	return "", nil
}
