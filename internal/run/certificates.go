package run

import (
	"crypto/tls"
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
	ca, err := pki.NewCA("etcdwiz "+t.Cluster.Name+" CA", pki.Profile{}, time.Now())
	if err != nil {
		return err
	}
	return t.Folder.SavePair(CAPair, ca.Pair)
}

func (t task) ca() (*pki.CA, error) {
	pair, err := t.Folder.Pair(CAPair)
	if err != nil {
		return nil, err
	}
	return pki.LoadCA(pair)
}

func (t task) issueAdmin() error {
	ca, err := t.ca()
	if err != nil {
		return err
	}
	// With etcd's own authentication on, the common name is the user.
	pair, err := ca.Issue(pki.Request{CommonName: "root", Client: true}, pki.Profile{}, time.Now())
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
	if !w.Trust && len(w.Leaves) == 0 {
		return nil, nil
	}
	ca, err := t.ca()
	if err != nil {
		return nil, err
	}
	var files []render.File
	if w.Trust {
		files = append(files, render.File{Path: render.Paths(t.seat.Member).CA, Content: ca.Cert, Mode: render.CertMode})
	}
	for _, leaf := range w.Leaves {
		pair, err := ca.Issue(leaf.Request, pki.Profile{}, time.Now())
		if err != nil {
			return nil, err
		}
		files = append(files,
			render.File{Path: leaf.Key, Content: pair.Key, Mode: render.KeyMode, Owner: t.seat.User},
			render.File{Path: leaf.Cert, Content: pair.Cert, Mode: render.CertMode})
	}
	return files, nil
}
