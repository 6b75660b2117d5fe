package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/users"
	"etcdwiz/render"
)

// checkAuthPossible refuses auth for members on which it would not hold, or would lock etcdwiz out.
func (b *builder) checkAuthPossible() error {
	if !b.Cluster.Auth.On() {
		return nil
	}
	for _, s := range b.Seats() {
		list, version := Settings(b.World, s), render.Version(s.Member)
		switch {
		case !version.Has(settings.SafeGateway):
			return facts.Refusal(checkname.Auth, s.Address, fmt.Sprintf("With authentication on, etcd %s lets clients of its JSON gateway pass for the member.", version),
				facts.Say("Upgrade to 3.3.11 or later first, and then add auth."))
		case list.Get("client-cert-auth") != "true" || !strings.HasPrefix(list.LocalURL(), "https://"):
			return facts.Refusal(checkname.Auth, s.Address, s.Name+" does not ask every client for a certificate, so authentication would lock etcdwiz out.",
				facts.Say("Take client-cert-auth and any plain listen-client-urls out of its options, so that etcdwiz's own settings hold."))
		}
	}
	return nil
}

// turnAuthOff comes before the members restart without their shared key, which would end every login.
func (b *builder) turnAuthOff(*roster) error {
	if b.Cluster.Auth.On() || !b.HadAuth() {
		return nil
	}
	if b.Users == nil {
		return b.checkUsersCanWait()
	}
	if b.Users.On {
		b.confirm("auth is no longer in the file, so authentication is turned off. Every certificate from the cluster's CA may then read and write every key.")
		if removed := b.RemovedWithCertificate(); len(removed) > 0 {
			b.confirm(fmt.Sprintf("That includes the old certificates of %s. Only etcdwiz certs rotate-ca ends those.", facts.Printable(facts.Join(removed))))
		}
	}
	b.changeUsers(users.Changes(*b.Users, b.WantedUsers()))
	return nil
}

// keepUsers brings the users of a cluster that has formed to the file.
func (b *builder) keepUsers(r *roster) error {
	if !b.Cluster.Auth.On() {
		if b.journal.OpenWatches {
			b.stepAlone("", "watches", "Note on the hosts that no user's watch is left to end", FinishEndingAccess{})
		}
		return nil
	}
	b.issueUserCertificates()
	if b.Users == nil {
		return b.checkUsersCanWait()
	}
	if others := b.Users.Others(b.Cluster.Auth.Users); len(others) > 0 {
		b.note("etcd has users that the file does not list and etcdwiz has not made. They are left alone: %s.", facts.Printable(facts.Join(others)))
	}
	b.notePasswordsElsewhere()
	changes := users.Changes(*b.Users, b.WantedUsers())
	if err := b.guardOldCertificates(); err != nil {
		return err
	}
	b.confirmLostAccess(changes)
	strandsPatroni := len(changes) > 0 && len(b.PatroniKeepingLogins()) > 0
	needsRestarts := strandsPatroni || users.EndsReading(*b.Users, b.Cluster.Auth.Users, changes)
	if needsRestarts {
		deleted := users.Named(changes, users.DeleteUser)
		b.beginEndingAccess(BeginEndingAccess{
			Removed:     where(deleted, b.LogsInByCertificate),
			PasswordsOf: slices.Concat(deleted, users.Named(changes, users.VoidPassword)),
		})
	}
	b.changeUsers(changes)
	if needsRestarts || b.journal.OpenWatches {
		b.endOpenWatches(r)
	}
	return nil
}

// checkUsersCanWait is for users that could not be read. apply plans again once the steps so far have
// run. Any other job would then begin anew, so it leaves the users as they are.
func (b *builder) checkUsersCanWait() error {
	switch {
	case b.job.Kind != jobs.Apply && b.Cluster.Auth.On():
		b.note("etcd's users cannot be read now, so they are left as they are. Run etcdwiz apply afterwards.")
	case b.job.Kind != jobs.Apply:
		return facts.Refusal(checkname.Auth, "", "auth is no longer in the file, and etcd's users cannot be read now.", facts.Say("Put auth back for this job, and take it out afterwards."))
	case len(b.Steps) > 0:
		b.note("etcd's users are compared with the file once they can be read.")
		b.More = true
	default:
		return facts.Refusal(checkname.Auth, "", "etcd's users cannot be read: "+cmp.Or(b.UsersProblem, "no member serves")+".", facts.ActAsRoot)
	}
	return nil
}

// foundUsers gives a new cluster its users.
func (b *builder) foundUsers() {
	if !b.Cluster.Auth.On() {
		return
	}
	b.issueUserCertificates()
	b.changeUsers(users.Changes(users.State{}, b.WantedUsers()))
}

// issueUserCertificates gives each listed user a certificate that fits its way of logging in.
func (b *builder) issueUserCertificates() {
	// The state folder may be a colleague's, or from before a rotation. Only apply insists on the CA.
	if !b.canIssue() && b.job.Kind != jobs.Apply {
		return
	}
	b.nextStage()
	for _, user := range b.Cluster.Auth.Users {
		if b.lacksCertificate(user) {
			b.step("", "user cert", "Issue the certificate of the user "+user.Name, IssueUser{User: user})
		}
	}
	b.nextStage()
}

func (b *builder) lacksCertificate(user spec.User) bool {
	if b.Laptop.Borrowed {
		return b.Users == nil || !b.Users.IsOurs(user.Name)
	}
	i := slices.IndexFunc(b.Laptop.Clients, func(c facts.IssuedClient) bool { return c.Name == user.Name })
	if i < 0 {
		return true
	}
	cert := b.Laptop.Clients[i].Chain[0]
	oldCACounts := b.journal.Rotation != "" && !b.rotationEnds
	return cert.Subject.CommonName != user.CommonName() || !oldCACounts && !b.Laptop.IsFromCA(cert)
}

func (b *builder) notePasswordsElsewhere() {
	if b.Laptop.Borrowed {
		return
	}
	for _, name := range b.PasswordsElsewhere() {
		b.note("The present password of %s is not in this state folder, so it is left as it is. Get it with etcdwiz state import, or replace it with etcdwiz users password %[1]s.", name)
	}
}

// confirmLostAccess names the users that lose their way in.
func (b *builder) confirmLostAccess(changes []users.Change) {
	if !b.Users.On {
		// barriers names whom turning it on cuts off.
		return
	}
	if names := users.Named(changes, users.DeleteUser); len(names) > 0 {
		b.confirm(fmt.Sprintf("This cuts off %s, which the file no longer lists.", facts.Printable(facts.Join(names))))
	}
	if names := users.Named(changes, users.VoidPassword); len(names) > 0 {
		b.confirm(fmt.Sprintf("The password of %s stops working.", facts.Join(names)))
	}
	if lost := users.LostGrants(*b.Users, b.Cluster.Auth.Users); len(lost) > 0 {
		b.confirm(facts.Printable("This takes access away: " + strings.Join(lost, "; ") + "."))
	}
	takenOver := where(users.Named(changes, users.AddRole), b.Users.Has)
	if len(takenOver) > 0 {
		b.confirm(fmt.Sprintf("etcd has the user %s already. It loses all that the file does not give it, and with password: true its password too.", facts.Join(takenOver)))
	}
	if b.HasLogins() && len(changes) > 0 {
		b.warnThatLoginsEnd()
	}
}

func (b *builder) warnThatLoginsEnd() {
	b.note("etcd ends every login when any user changes. Clients with a password must log in again, which Patroni does at once from 3.2.0 on.")
	if folders := b.PatroniKeepingLogins(); len(folders) > 0 {
		b.confirm(fmt.Sprintf("Patroni under %s may be older than 3.2.0. It then loses etcd until the members have restarted, and its primary steps down meanwhile unless you run patronictl pause first.", facts.Join(folders)))
	}
}

// changeUsers adds the step, if there is anything to change or to record.
func (b *builder) changeUsers(changes []users.Change) {
	if len(changes) == 0 && b.passwordsAreRecorded() {
		return
	}
	b.noteNewPasswords()
	var diff strings.Builder
	for _, change := range changes {
		fmt.Fprintln(&diff, change)
	}
	summary := "Bring etcd's users to the file"
	switch {
	case len(changes) == 0:
		summary = "Note on the hosts which users there are"
	case len(users.Named(changes, users.TurnOn)) > 0:
		summary += ", and turn authentication on"
	case !b.Cluster.Auth.On():
		summary = "Turn authentication off, and remove the users that etcdwiz has made"
	}
	b.nextStage()
	b.step("", "users", summary, SetUsers{}).Diff = facts.Printable(diff.String())
	b.nextStage()
}

func (b *builder) noteNewPasswords() {
	unmade := where(b.WantedUsers().WithPassword, func(name string) bool { return b.PasswordOf(name) == facts.Unmade })
	if len(unmade) > 0 {
		b.note("%s", noteOnNewPasswords(unmade))
	}
}

func noteOnNewPasswords(users []string) string {
	return "A password is made for " + facts.Join(users) + ", and only this state folder will have it. Run etcdwiz state export afterwards to keep it."
}

// passwordsAreRecorded is false after a run that was cut short between etcd and the journal.
func (b *builder) passwordsAreRecorded() bool {
	if !b.AuthIsRecorded() {
		return false
	}
	if !b.Cluster.Auth.On() {
		return true
	}
	for name := range b.journal.Passwords {
		if user, _ := b.Cluster.Auth.Users.Find(name); !user.Password {
			return false
		}
	}
	return !slices.ContainsFunc(b.WantedUsers().WithPassword, func(name string) bool {
		recorded := b.journal.Passwords[name]
		return recorded != b.Laptop.Passwords[name] || b.journal.HasEnded(recorded)
	})
}

// authBarrier stops the clients that are no user once authentication is on.
func (b *builder) authBarrier(observed facts.World) []barrier {
	setsUsers := slices.ContainsFunc(b.Steps, func(s Step) bool {
		_, sets := s.Action.(SetUsers)
		return sets
	})
	wasOn := observed.HadAuth()
	if observed.Users != nil {
		wasOn = observed.Users.On
	}
	if !setsUsers || wasOn || !b.Cluster.Auth.On() || !observed.Journal().Formed() {
		return nil
	}
	var others []string
	if observed.Users != nil {
		others = observed.Users.Others(b.Cluster.Auth.Users)
	}
	return []barrier{{reason: "Authentication is turned on, so only etcd's users get in.", hinders: func(c client) bool {
		if c.chain == nil {
			return true
		}
		name := c.chain[0].Subject.CommonName
		_, isListed := b.Cluster.Auth.Users.Find(name)
		return !isListed && name != spec.RootUser && !slices.Contains(others, name)
	}}}
}

// newPassword gives one user another password.
func (b *builder) newPassword() error {
	name := b.job.User
	switch {
	case b.Users == nil:
		return facts.Refusal(checkname.Auth, "", "etcd's users cannot be read: "+cmp.Or(b.UsersProblem, "no member serves")+".", askDoctor("Run etcdwiz doctor to see why."))
	case !b.Users.IsOurs(name) || !b.Users.Has(name):
		return facts.Refusal(checkname.Auth, "", "etcd does not have the user "+name+" yet.", facts.RunJob(jobs.Apply))
	}
	b.warnThatLoginsEnd()
	b.confirm(fmt.Sprintf("The present password of %s stops working at once.", name))
	b.beginEndingAccess(BeginEndingAccess{PasswordsOf: []string{name}})
	b.stepAlone("", "password", "Give "+name+" a new password, and keep it in "+b.Laptop.Folder, ReplacePassword{User: name})
	b.endOpenWatches(b.presentRoster())
	b.Outcome = fmt.Sprintf("%s has a new password. etcdwiz env --client %[1]s prints it. Run etcdwiz state export to keep a copy.", name)
	return nil
}
