package check

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/users"
	"etcdwiz/render"
)

// checkAuth compares etcd's users, and what the hosts have for them, with the file.
func checkAuth(w facts.World, r *report) {
	if !w.KeepsUsers() || !w.Journal.Formed() {
		return
	}
	reportUsers(w, r)
	if !w.Cluster.Auth.On() || !w.HadAuth() {
		return
	}
	reportEndedAccess(w, r)
	reportNoCompactionUnderAuth(w, r)
	sharedKey, _ := w.SharedTokenKey()
	for _, m := range members(w) {
		node, _ := w.Cluster.Member(m.Node)
		signsTokens := slices.Contains(m.list.Files(), render.Paths(node).TokenKey)
		if signsTokens && (m.TokenKeyID == "" || m.TokenKeyID != sharedKey) {
			r.fail(m.Address, "%s on %s is not the key that the members share, so logins made elsewhere fail there, or etcd does not start.", render.Paths(node).TokenKey, m.Address).
				fix(runApply("copies it from another member"))
		}
		reportHostAdmin(w, r, m)
	}
}

func reportUsers(w facts.World, r *report) {
	if w.UsersProblem != "" {
		r.warn("", "etcd's users were not checked, because they cannot be read: %s.", w.UsersProblem).fix(facts.ActAsRoot)
	}
	if w.Users == nil {
		return
	}
	changes := users.Changes(*w.Users, w.WantedUsers())
	if len(changes) == 0 {
		return
	}
	var d *draft
	if w.Cluster.Auth.On() && !w.Users.On {
		d = r.add(errorIf(w.HadAuth()), "", "Authentication is off, so every certificate may use every key. The file asks for it.")
	} else {
		d = r.warn("", "etcd's users are not as the file says.")
	}
	for _, change := range changes[:min(len(changes), mostChangesShown)] {
		d.evidence("to change: %s", change)
	}
	d.fix(runApply("brings them to the file"))
}

// reportEndedAccess names the ways in that outlast a change of the users.
func reportEndedAccess(w facts.World, r *report) {
	if w.Journal.OpenWatches {
		r.fail("", "Access was taken away, and not every member has restarted since, so a watch from before may still get every change.").
			fix(runApply("restarts them one at a time"))
	}
	for _, user := range w.Cluster.Auth.Users {
		hasPassword := user.Password && w.Journal.Passwords[user.Name] != ""
		if hasPassword && len(w.CertificatesNaming(user.Name)) > 0 {
			r.warn("", "%s logs in with a password, but an older certificate bears its name and gets in without.", user.Name).
				advise("Give the user another name in the file and apply, or run etcdwiz certs rotate-ca.")
		}
	}
}

// mostChangesShown keeps a finding short. The plan has them all.
const mostChangesShown = 8

func reportHostAdmin(w facts.World, r *report, m member) {
	certs := m.Files[m.AdminCert].Certs
	if len(certs) == 0 {
		r.warn(m.Address, "%s has no admin certificate, which its backups need under authentication.", m.Address).fix(runApply("issues one"))
		return
	}
	// The member's own certificate has a finding if it ends as soon, and apply renews both.
	if own := m.ServerChain(); len(own) > 0 && own[0].NotAfter.Before(certs[0].NotAfter.Add(day)) {
		return
	}
	what := fmt.Sprintf("The certificate %s on %s", m.AdminCert, m.Address)
	if d := reportDates(r, m.Address, what, certs[0], w.Now, warningWindow(w, certs[0], true)); d != nil {
		d.withEffect(noEffect).fix(runApply("issues a new one"))
	}
}
