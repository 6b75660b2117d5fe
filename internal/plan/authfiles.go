package plan

import (
	"path"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/pki"
	"etcdwiz/render"
)

// With auth, each host has two more secrets: the key that signs logins, which all members share, and an
// admin certificate of its own, for its backups and for operators without the state folder.

// signsTokens reports whether the member is to use etcdwiz's key. The operator's options may name another.
func (c *change) signsTokens() bool {
	return slices.Contains(c.settings.Files(), render.Paths(c.Member).TokenKey)
}

func (cr *credentials) compareTokenKey(c *change) {
	paths := render.Paths(c.Member)
	if !c.signsTokens() || cr.written[hostFile{c.Name, paths.TokenKey}] != "" {
		return
	}
	if cr.newTokenKey != nil {
		c.write.TokenKey = cr.newTokenKey
		c.written = append(c.written, path.Base(paths.TokenKey))
		return
	}
	shared, holder := cr.world.SharedTokenKey()
	private, public := c.Host.Files[paths.TokenKey], c.Host.Files[paths.TokenPublicKey]
	isShared := shared != "" && private.KeyID == shared && pki.PublicKeyID([]byte(public.Text)) == shared
	isReadable := c.hasRightAccess(private, render.File{Mode: render.KeyMode, Owner: c.User}) && public.Mode == render.CertMode
	if isShared && isReadable {
		return
	}
	c.write.TokenKey = &TokenKey{Holder: holder.Name}
	c.written = append(c.written, path.Base(paths.TokenKey))
	if private.Exists {
		c.diff += paths.TokenKey + ": is not the key that the members share, or has another mode or owner\n"
	}
}

// leaveTokenKey takes the key for logins out of a change.
func (c *change) leaveTokenKey() {
	c.write.TokenKey = nil
	c.written = lists.Where(c.written, func(name string) bool { return name != path.Base(render.Paths(c.Member).TokenKey) })
}

// replaceTokenKey ends every login to the old cluster. The founders must be stopped.
// Each gets the new key just before its new data, so those with that data have it already.
func (rf *refounder) replaceTokenKey(founders, withNewData []facts.Seat) {
	var key TokenKey
	for _, s := range withNewData {
		if s.Host.TokenKeyID != "" {
			key.Holder = s.Name
		}
	}
	rf.certs.newTokenKey = &key
	for _, s := range founders {
		if !rf.members.compareToFile(s).signsTokens() {
			continue
		}
		if !isAmong(s.Name, withNewData) {
			rf.plan.step(s.Name, "token key", "Write a new key for signing logins", ReplaceTokenKey{TokenKey: key})
		}
		rf.certs.written[hostFile{s.Name, render.Paths(s.Member).TokenKey}] = "placed"
	}
}

// wantsAdmin reports whether the host is to have an admin certificate. A restore or a recovery does not
// give up a host for lack of one.
func (cr *credentials) wantsAdmin(c *change) bool {
	if cr.plan.refounds && !cr.canIssue() {
		return false
	}
	return c.Host.AdminCert != "" || c.Auth && !cr.plan.KeepsSettings
}

func (cr *credentials) compareAdmin(c *change) {
	pair := render.Paths(c.Member).Admin
	if cr.written[hostFile{c.Name, pair.Cert}] != "" {
		return
	}
	fault := cr.adminFault(c.Host.Files[pair.Cert], c.Host.Files[pair.Key])
	if fault == "" {
		return
	}
	c.write.Admin = true
	c.written = append(c.written, path.Base(pair.Cert))
	if c.Host.AdminCert != "" {
		c.diff += pair.Cert + ": " + fault + "; a new one is issued\n"
	}
}

func (cr *credentials) adminFault(certs, key facts.File) string {
	switch {
	case len(certs.Certs) == 0:
		return "there is none"
	case key.KeyID != pki.KeyID(certs.Certs[0].PublicKey):
		return "its key is missing or does not match"
	case key.Mode != render.KeyMode:
		return "its key has another mode"
	}
	return cr.issuedFault(certs.Certs[0])
}

// removeAuthFiles comes last when auth leaves the file, since those files show that it was there.
func removeAuthFiles(w *forecast, d *draft, seats []facts.Seat) {
	if w.Cluster.Auth.On() {
		return
	}
	d.nextStage()
	for _, s := range seats {
		hasAny := slices.ContainsFunc(render.Paths(s.Member).AuthFiles(), func(file string) bool { return s.Host.Files[file].Exists })
		if hasAny {
			d.step(s.Name, "auth files", "Remove its admin certificate and the key that signed logins", RemoveAuthFiles{})
		}
	}
	d.nextStage()
}
