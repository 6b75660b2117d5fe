package run

import (
	"context"
	"maps"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
)

func (t task) beginEndingAccess(ctx context.Context, a plan.BeginEndingAccess) error {
	j := &t.journal
	j.OpenWatches = true
	j.Auth = j.Auth.Without(a.Removed, a.PasswordsOf)
	for _, name := range a.PasswordsOf {
		password := j.Passwords[name]
		if password != "" && !j.HasEnded(password) {
			j.EndedPasswords = append(slices.Clip(j.EndedPasswords), password)
		}
	}
	j.RemovedUsers = maps.Clone(j.RemovedUsers)
	for _, name := range a.Removed {
		if j.RemovedUsers == nil {
			j.RemovedUsers = map[string]string{}
		}
		j.RemovedUsers[name] = j.CA
	}
	return t.recordOnMembers(ctx)
}

func (t task) finishEndingAccess(ctx context.Context, a plan.FinishEndingAccess) error {
	if len(a.Missing) > 0 {
		return facts.Refusal(checkname.Auth, "",
			"The access has ended for new requests, but a watch that is open still gets every change. A restart ends it, and no member restarts without "+facts.Join(a.Missing)+".",
			facts.Say("Bring every member back into service, or take it out of the file. Then run etcdwiz apply.").RunningJob(&jobs.Apply{}))
	}
	t.journal.OpenWatches = false
	return t.recordOnMembers(ctx)
}

// recordOnMembers writes the journal late in a run. If that applies the file, the members are the file's by then.
func (t task) recordOnMembers(ctx context.Context) error {
	if t.appliesFile {
		return t.record(ctx, t.Seats(), t.nodes(t.Cluster.Members(), nil), nil)
	}
	return t.recordOnOwnHosts(ctx)
}
