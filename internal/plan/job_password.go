package plan

import (
	"cmp"
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

func init() {
	register(func(t tools, options *jobs.NewPassword) planner { return &passwordJob{tools: t, options: options} })
}

// passwordJob gives one user another password.
type passwordJob struct {
	tools
	options *jobs.NewPassword
}

func (j *passwordJob) phases() []phase {
	return []phase{j.world.checkFormed, j.newPassword}
}

func (j *passwordJob) newPassword() error {
	name := j.options.User
	switch {
	case j.world.Users == nil:
		return facts.Refusal(checkname.Auth, "", "etcd's users cannot be read: "+cmp.Or(j.world.UsersProblem, "no member serves")+".", facts.AskDoctor("Run etcdwiz doctor to see why."))
	case !j.world.Users.IsOurs(name) || !j.world.Users.Has(name):
		return facts.Refusal(checkname.Auth, "", "etcd does not have the user "+name+" yet.", facts.RunJob(&jobs.Apply{}))
	}
	j.users.warnThatLoginsEnd()
	j.plan.confirm(fmt.Sprintf("The present password of %s stops working at once.", name))
	j.plan.beginEndingAccess(BeginEndingAccess{PasswordsOf: []string{name}})
	useNext := func(d *delivery) { d.setPassword(NextPassword, unmadePassword) }
	j.clients.beforePasswordChanges(name, useNext)
	j.plan.stepAlone("", "password", "Give "+name+" a new password, and keep it in "+j.world.Laptop.Folder, ReplacePassword{User: name})
	j.clients.afterUsersChanged(j.clients.hostsOf(name), useNext)
	j.users.endOpenWatches(j.world.presentRoster())
	j.plan.Outcome = fmt.Sprintf("%s has a new password. etcdwiz env --client %[1]s prints it. Run etcdwiz state export to keep a copy.", name)
	if len(j.clients.hostsOf(name)) > 0 {
		j.plan.Outcome = name + " has a new password. Run etcdwiz state export to keep a copy."
	}
	return nil
}
