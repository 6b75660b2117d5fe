package plan

import (
	"fmt"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

func init() {
	register(func(t tools, options *jobs.Forget) planner { return &forgetJob{tools: t, options: options} })
	register(func(t tools, options *jobs.NoteIssued) planner { return &noteIssuedJob{tools: t, options: options} })
}

// forgetJob stops watching a client's issued certificates.
type forgetJob struct {
	tools
	options *jobs.Forget
}

func (j *forgetJob) phases() []phase {
	return []phase{j.world.checkFormed, j.world.checkOneHostTakesNote, j.forget}
}

func (j *forgetJob) forget() error {
	name := j.options.Client
	issued := issuedFor(name, j.world.UnlistedClients())
	if len(issued) == 0 {
		return facts.Refusal(checkname.Certificate, "", fmt.Sprintf("No issued certificate is being watched under the name %q.", name),
			facts.Say("etcdwiz clients lists the known clients. To retire one that cluster.yaml lists, take it out of that file."))
	}
	what := facts.Count(len(issued), "issued certificate") + " of " + name
	j.plan.stepAlone("", "forget", "Stop watching "+what, NoteClients{Forgotten: lists.Map(issued, facts.IssuedClient.Fingerprint)})
	j.plan.Outcome = "etcdwiz no longer watches " + what + ". Nothing was revoked."
	if _, isListed := j.world.Cluster.ListedClient(name); isListed {
		j.plan.Outcome += " The hosts that the file lists for it are served as before."
	}
	return nil
}

func issuedFor(name string, clients []facts.IssuedClient) []facts.IssuedClient {
	return lists.Where(clients, func(c facts.IssuedClient) bool { return c.Name == name })
}

// checkOneHostTakesNote refuses if only the laptop would hear of a change to the journal.
func (w *forecast) checkOneHostTakesNote() error {
	if len(w.Hosts.Claimed()) == 0 {
		return refuseWithoutMember()
	}
	return nil
}

func refuseWithoutMember() error {
	return facts.Refusal(checkname.Member, "", "No host that answers holds a member.", facts.AskDoctor("Run etcdwiz doctor to see why."))
}

// noteIssuedJob tells the hosts of the client's newest certificate in the state folder.
type noteIssuedJob struct {
	tools
	options *jobs.NoteIssued
}

func (j *noteIssuedJob) phases() []phase {
	return []phase{j.world.checkFormed, j.world.checkOneHostTakesNote, always(j.note)}
}

func (j *noteIssuedJob) note() {
	name := j.options.Client
	own := issuedFor(name, j.world.Laptop.Clients)
	if len(own) == 0 {
		j.plan.complete("Nothing to do: the state folder has no certificate for " + name + ".")
		return
	}
	newest := own[len(own)-1]
	action := NoteClients{Issued: new(newest.Noted())}
	_, action.Issued.IsBesideListed = j.world.Cluster.ListedClient(name)
	for _, other := range issuedFor(name, j.world.AllIssued()) {
		if j.options.Replaces && other.Fingerprint() != newest.Fingerprint() {
			action.Forgotten = append(action.Forgotten, other.Fingerprint())
		}
	}
	j.plan.noteClients(action)
	j.plan.Outcome = "The hosts know of " + name + "."
}
