package run

import (
	"crypto/tls"
	"os"
	"time"

	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/render"
)

// The pairs in the state folder.
const (
	CAPair    = "ca"
	AdminPair = "admin"
)

func (t task) createCA() error {
	ca, err := pki.NewCA("etcdwiz "+t.Cluster.Name+" CA", plan.Profile(t.Cluster.TLS, t.Cluster.TLS.CAValidity), time.Now())
	if err != nil {
		return err
	}
	t.CA, t.Laptop.CA, t.Laptop.CAFile = ca, ca.Certificate, ca.Cert
	return t.Folder.SavePair(CAPair, ca.Pair)
}

func (t task) issueAdmin() error {
	// With etcd's own authentication on, the common name is the user.
	pair, err := t.CA.Issue(pki.Request{CommonName: "root", Client: true}, plan.Profile(t.Cluster.TLS, t.Cluster.TLS.Validity), time.Now())
	if err != nil {
		return err
	}
	admin, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	t.Fleet.Own(admin)
	return t.Folder.SavePair(AdminPair, pair)
}

// certificates makes the files that a Write only names. A member's keys go to its host and are
// kept nowhere else.
func (t task) certificates(w plan.Write) ([]render.File, error) {
	var files []render.File
	for _, c := range w.Copies {
		var err error
		if c.Content, err = os.ReadFile(c.From); err != nil {
			return nil, err
		}
		files = append(files, c.File)
	}
	if w.Trust {
		files = append(files, render.File{Path: render.Paths(t.seat.Member).CA, Content: t.Laptop.CAFile, Mode: render.CertMode})
	}
	for _, leaf := range w.Leaves {
		pair, err := t.CA.Issue(leaf.Request, plan.Profile(t.Cluster.TLS, t.Cluster.TLS.Validity), time.Now())
		if err != nil {
			return nil, err
		}
		files = append(files,
			render.File{Path: leaf.Key, Content: pair.Key, Mode: render.KeyMode, Owner: t.seat.User},
			render.File{Path: leaf.Cert, Content: pair.Cert, Mode: render.CertMode})
	}
	return files, nil
}
