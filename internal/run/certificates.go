package run

import (
	"crypto/tls"
	"os"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// The pairs in the state folder.
const (
	CAPair    = "ca"
	AdminPair = "admin"
)

// AdminRequest has the common name that etcd's own authentication takes for the user root.
var AdminRequest = pki.Request{CommonName: spec.RootUser, Client: true}

func (t task) createCA(a plan.CreateCA) error {
	name := "etcdwiz " + t.Cluster.Name + " CA"
	if len(a.Beside) > 0 {
		// Some TLS libraries try only the first CA of a name.
		name += " " + t.began.UTC().Format("20060102-150405")
	}
	ca, err := pki.NewCA(name, plan.Profile(t.Cluster.TLS, t.Cluster.TLS.CAValidity), time.Now())
	if err != nil {
		return err
	}
	t.CA = ca
	t.Laptop.CA = ca.Certificate
	t.Laptop.CAFile = ca.Cert
	if err := t.Folder.Retire(CAPair); err != nil {
		return err
	}
	return t.writeClientTrust(plan.WriteClientTrust{Beside: a.Beside})
}

// writeClientTrust writes the CA file that the laptop's clients use.
func (t task) writeClientTrust(a plan.WriteClientTrust) error {
	if !t.Laptop.OwnCA {
		file := plan.Trust{Alone: true, Keep: a.Beside}.File(t.Laptop)
		return t.Folder.SavePair(CAPair, pki.Pair{Cert: file, Key: t.CA.Key})
	}
	if err := t.Folder.Retire(CAPair); err != nil {
		return err
	}
	// Unlike etcd, a client that uses OpenSSL needs the chain up to its root.
	return t.Folder.SaveCert(CAPair, slices.Concat(t.Laptop.CAFile, pki.EncodeCerts(a.Beside...)))
}

// issue makes a certificate with the key type and the lifetime that the file asks for.
func (t task) issue(request pki.Request) (pki.Pair, error) {
	return t.CA.Issue(request, plan.Profile(t.Cluster.TLS, t.Cluster.TLS.Validity), time.Now())
}

func (t task) issueAdmin() error {
	pair, err := t.issue(AdminRequest)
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

// certificateFiles reads or issues the certificates that a Write asks for. A member's keys go to its host,
// and are kept nowhere else.
func (t task) certificateFiles(w plan.Write) ([]render.File, error) {
	var files []render.File
	for _, c := range w.Copies {
		content, err := os.ReadFile(c.From)
		if err != nil {
			return nil, err
		}
		c.Content = content
		files = append(files, c.File)
	}
	if w.Trust != nil {
		files = append(files, render.File{Path: render.Paths(t.seat.Member).CA, Content: w.Trust.File(t.Laptop), Mode: render.CertMode})
	}
	for _, leaf := range w.Leaves {
		pair, err := t.issue(leaf.Request)
		if err != nil {
			return nil, err
		}
		pair.Cert = append(pair.Cert, leaf.Remark...)
		if err := t.Folder.SaveMemberCert(facts.MemberPort{Node: t.seat.Called(), Port: leaf.Port}, pair.Cert); err != nil {
			return nil, err
		}
		files = append(files,
			render.File{Path: leaf.Key, Content: pair.Key, Mode: render.KeyMode, Owner: t.seat.User},
			render.File{Path: leaf.Cert, Content: pair.Cert, Mode: render.CertMode})
	}
	return files, nil
}
