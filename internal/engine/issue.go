package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"etcdwiz/internal/check"
	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// IssueRequest asks for a client's certificate. What it leaves open is as in the certificate that it
// replaces or, for a new name, as the cluster file says.
type IssueRequest struct {
	// Name is the client's. As a common name, it is its user under etcd's own authentication.
	Name       string
	CommonName CommonName
	Validity   spec.Lifetime
	// Out is a folder that gets copies of the client's three files.
	Out string
	// Replace allows a name that is taken. The former certificate is kept beside the new.
	Replace bool
	// Reset takes nothing over from the former certificate.
	Reset bool
	// Offline contacts no host.
	Offline bool
}

// CommonName says whether a certificate bears the client's name. Empty leaves that open.
type CommonName string

const (
	WithCommonName CommonName = "name"
	// NoCommonName is for clients of the JSON gateway, which with authentication on refuses any.
	NoCommonName CommonName = "none"
)

// Issued is a new client certificate. Its paths are those under Out, if that was given.
type Issued struct {
	Access
	Expires time.Time
	Notes   []string
}

// Issue signs a client certificate and keeps it in the state folder, unless the hosts show that it would not work.
// It then tells the hosts of it, so that colleagues watch it too.
func (e *Engine) Issue(ctx context.Context, c *spec.Cluster, r IssueRequest) (Issued, error) {
	issued, err := e.signAndKeep(ctx, c, r)
	if err != nil || r.Offline {
		return issued, err
	}
	if _, err := e.Do(ctx, c, Request{Job: &jobs.NoteIssued{Client: r.Name, Replaces: r.Replace}}); err != nil {
		issued.Notes = append(issued.Notes, facts.OneLine(fmt.Sprintf("The hosts will hear of it at the next apply. %v", err)))
	}
	return issued, nil
}

func (e *Engine) signAndKeep(ctx context.Context, c *spec.Cluster, r IssueRequest) (Issued, error) {
	name, err := state.ClientPair(r.Name)
	if err != nil {
		return Issued{}, &UsageError{err.Error()}
	}
	if r.Validity != "" && r.Validity.Duration() == 0 {
		return Issued{}, &UsageError{fmt.Sprintf("%q is not a lifetime; write hours, days or years, such as 12h, 90d or 2y", r.Validity)}
	}
	l, err := e.laptop(c)
	if err != nil {
		return Issued{}, err
	}
	if err := l.canIssue(c, time.Now()); err != nil {
		return Issued{}, err
	}
	lock, err := l.folder.Lock()
	if err != nil {
		return Issued{}, err
	}
	defer lock.Release()

	issued := Issued{Access: e.accessWithPair(c, l, name)}
	former, err := l.folder.Pair(name)
	isTaken := !errors.Is(err, fs.ErrNotExist)
	if isTaken && !r.Replace {
		return Issued{}, facts.Refusal(checkname.Certificate, "", fmt.Sprintf("%s has a certificate already: %s.", r.Name, issued.Cert), facts.Say("Choose another name, or add --replace to issue a new one.").
			OnScreens(`Choose another name, or choose "replace" to issue a new one.`))
	}
	request, profile := r.recipe(c.TLS, former)
	user, isUser := c.Auth.Users.Find(r.Name)
	if isUser && r.CommonName == "" {
		request.CommonName = user.CommonName()
	}
	if user.Password && request.CommonName != "" {
		return Issued{}, facts.Refusal(checkname.Auth, "", r.Name+" logs in with a password, and a certificate that bears its name would get in without.",
			facts.Say("Issue it without a common name, or take password: true off the user and apply."))
	}
	pair, err := l.signer.Issue(request, profile, time.Now())
	if err != nil {
		return Issued{}, err
	}
	chain, err := pki.ParseCerts(pair.Cert)
	if err != nil {
		return Issued{}, err
	}
	issued.Expires = chain[0].NotAfter
	issued.Notes = r.notes(l, chain[0], isTaken)
	if c.Auth.On() && !isUser && r.Name != spec.RootUser {
		issued.Notes = append(issued.Notes, "auth.users does not list "+r.Name+", so etcd denies it every key unless it has such a user from elsewhere.")
	}
	if !r.Offline {
		doubts, err := e.tryOnHosts(ctx, c, chain, issued.CACert)
		if err != nil {
			return Issued{}, err
		}
		issued.Notes = append(issued.Notes, doubts...)
	}
	copies, err := r.copies(&issued.Access, pair)
	if err != nil {
		return Issued{}, err
	}
	return issued, l.keepClient(name, pair, copies)
}

// recipe is how the certificate is to be made. former is the one that it replaces, or empty.
func (r IssueRequest) recipe(t spec.TLS, former pki.Pair) (pki.Request, pki.Profile) {
	request, profile := pki.Request{CommonName: r.Name, Client: true}, plan.Profile(t, t.Validity)
	if chain, err := pki.ParseCerts(former.Cert); err == nil && !r.Reset {
		request, profile = pki.Like(chain[0]), pki.Profile{Validity: pki.ValidityOf(chain[0], profile.Validity)}
	}
	switch r.CommonName {
	case WithCommonName:
		request.CommonName = r.Name
	case NoCommonName:
		request.CommonName = ""
	}
	profile.Validity = cmp.Or(r.Validity.Duration(), profile.Validity)
	return request, profile
}

func (r IssueRequest) notes(l laptop, cert *x509.Certificate, replaces bool) []string {
	var notes []string
	if replaces {
		notes = append(notes, "The former certificate of "+r.Name+" works until it expires or the CA is rotated.")
	}
	if cert.Subject.CommonName == "" && r.CommonName == "" {
		notes = append(notes, "Like the former, the new one has no common name.")
	}
	if cert.NotAfter.Equal(l.CA.NotAfter) {
		notes = append(notes, "It ends with the CA.")
	}
	if l.Journal.Rotation != "" {
		notes = append(notes, "It comes from the new CA, and the CA file holds the old one too. "+jobs.RotateCAKind.Reminder())
	}
	if r.Offline {
		notes = append(notes, "It was not checked against the members.")
	}
	return notes
}

// tryOnHosts holds a client's certificate and CA file against what the members have now.
func (e *Engine) tryOnHosts(ctx context.Context, c *spec.Cluster, chain []*x509.Certificate, caFile string) (doubts []string, err error) {
	trusted, err := readCerts(caFile)
	if err != nil {
		return nil, err
	}
	w, _, err := e.look(ctx, c)
	if err != nil {
		return nil, err
	}
	return check.Admission(w, chain, trusted)
}

// keepClient saves a pair under its name, and then its copies.
func (l laptop) keepClient(name string, pair pki.Pair, copies []render.File) error {
	if err := l.folder.Retire(name); err != nil {
		return err
	}
	if err := l.folder.SavePair(name, pair); err != nil {
		return err
	}
	for _, file := range copies {
		if err := state.WriteFile(file.Path, file.Content, file.Mode); err != nil {
			return err
		}
	}
	return nil
}

// copies readies the folder Out, points access there, and returns the files that it is to get.
func (r IssueRequest) copies(access *Access, pair pki.Pair) ([]render.File, error) {
	if r.Out == "" {
		return nil, nil
	}
	// The operator's own CA file may hold its key too.
	trusted, err := readCerts(access.CACert)
	if err != nil {
		return nil, err
	}
	access.CACert, access.Cert, access.Key = filepath.Join(r.Out, "ca.crt"), filepath.Join(r.Out, r.Name+".crt"), filepath.Join(r.Out, r.Name+".key")
	files := []render.File{
		{Path: access.Key, Content: pair.Key, Mode: 0o600}, {Path: access.Cert, Content: pair.Cert, Mode: 0o644},
		{Path: access.CACert, Content: pki.EncodeCerts(trusted...), Mode: 0o644},
	}
	for _, file := range files {
		if have, err := os.ReadFile(file.Path); err == nil && !r.Replace && !bytes.Equal(have, file.Content) {
			return nil, facts.Refusal(checkname.Certificate, "", file.Path+" exists already.", facts.Say("Choose another folder, or add --replace to overwrite it.").
				OnScreens(`Choose another folder, or choose "replace" to overwrite it.`))
		}
	}
	return files, os.MkdirAll(r.Out, 0o700)
}

func (l laptop) canIssue(c *spec.Cluster, now time.Time) error {
	switch {
	case !c.TLS.On():
		return facts.Refusal(checkname.CA, "", "The cluster has no TLS, so clients need no certificate.", facts.Say("To move it to TLS, remove tls.enabled: false from the file and apply."))
	case !l.CanSign && l.OwnCA:
		return facts.Refusal(checkname.CA, "", "The CA's key is not at hand.", facts.Say("Check that tls.ca-key, beside tls.ca-cert, names its file on this machine."))
	case !l.CanSign:
		return facts.Refusal(checkname.CA, "", "The CA's key is not in "+l.Folder+".",
			facts.Say("Get the state from whoever has it (etcdwiz state import). If the key is lost, run etcdwiz certs rotate-ca; if the cluster is not built yet, etcdwiz apply."))
	case l.Journal.CA != "" && l.Journal.CA != pki.Fingerprint(l.CA):
		return facts.Refusal(checkname.CA, "", "The CA on this machine is not the cluster's.", facts.Say("Run etcdwiz certs rotate-ca to move the cluster to it, or get the present state (etcdwiz state import)."))
	case now.After(l.CA.NotAfter):
		return facts.Refusal(checkname.CA, "", "The CA expired at "+facts.When(l.CA.NotAfter)+".", l.NewCA())
	}
	return nil
}
