package engine

import (
	"fmt"
	"os"
	"time"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/run"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// Access says how an issued client on this machine reaches the cluster. With no client named, it is for the admin.
func (e *Engine) Access(c *spec.Cluster, client string) (Access, error) {
	if client == "" && !c.TLS.On() {
		return Access{Endpoints: render.Endpoints(c)}, nil
	}
	laptop, err := e.laptop(c)
	if err != nil {
		return Access{}, err
	}
	if client != "" {
		return e.accessOfClient(c, laptop, client)
	}
	a := e.accessWithPair(c, laptop, run.AdminPair)
	if _, err := os.Stat(a.CACert); err != nil || laptop.Admin == nil {
		return a, facts.Findings{{
			Check: checkname.State, Severity: facts.Error, Summary: "There is no client certificate in " + laptop.Folder + ".",
			Fix: facts.Say("Get the state from whoever has it (etcdwiz state import), or run etcdwiz apply if the cluster is not built yet. etcdwiz ctl works without it."),
		}}
	}
	return a, nil
}

func (e *Engine) accessOfClient(c *spec.Cluster, l laptop, client string) (Access, error) {
	name, err := state.ClientPair(client)
	if err != nil {
		return Access{}, &UsageError{err.Error()}
	}
	user, isUser := c.Auth.Users.Find(client)
	if _, err := l.folder.Pair(name); err != nil || !c.TLS.On() {
		fix := facts.Say("Run etcdwiz certs issue " + client + ".")
		if isUser {
			fix = facts.Sayf("Run etcdwiz apply, or get the state from whoever has it (etcdwiz state import). For a further certificate, run etcdwiz certs issue %s.", client)
		}
		return Access{}, facts.Refusal(checkname.State, "", fmt.Sprintf("There is no certificate for %s in %s.", client, l.Folder), fix)
	}
	access := e.accessWithPair(c, l, name)
	if !user.Password {
		return access, nil
	}
	w := facts.NewWorld(facts.Observation{Cluster: c, Laptop: l.Laptop})
	switch w.PasswordOf(client) {
	case facts.Unmade:
		return Access{}, facts.Refusal(checkname.State, "", client+" has no password yet.", facts.RunJob(&jobs.Apply{}))
	case facts.Elsewhere:
		return Access{}, facts.Refusal(checkname.State, "", fmt.Sprintf("The present password of %s is not in %s.", client, l.Folder),
			facts.Say("Get the state from whoever has it (etcdwiz state import), or run etcdwiz users password "+client+". If an import has replaced it, it is under set-aside/ there."))
	}
	access.Login = Login{User: client, Password: l.folder.Passwords()[client]}
	return access, nil
}

func (e *Engine) accessWithPair(c *spec.Cluster, l laptop, pair string) Access {
	a := Access{Endpoints: render.Endpoints(c), Auth: c.Auth.On()}
	a.CACert, _ = l.folder.PairPaths(run.CAPair)
	if l.OwnCA && l.Journal.Rotation == "" {
		a.CACert = e.placed(c).LocalPath(c.TLS.CACert)
	}
	a.Cert, a.Key = l.folder.PairPaths(pair)
	return a
}

// FlawOf says why the members are going to refuse a certificate, as far as its own files tell. It is
// empty if they show no reason.
func FlawOf(a Access, now time.Time) string {
	chain, certErr := readCerts(a.Cert)
	trusted, caErr := readCerts(a.CACert)
	switch {
	case certErr != nil || caErr != nil:
		return ""
	case now.After(chain[0].NotAfter):
		return fmt.Sprintf("The certificate %s expired at %s.", a.Cert, facts.When(chain[0].NotAfter))
	case !pki.Trusts(trusted, chain):
		return fmt.Sprintf("The certificate %s is from a CA that the cluster no longer has.", a.Cert)
	}
	return ""
}
