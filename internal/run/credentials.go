package run

import (
	"context"
	"crypto/tls"
	"os"
	"slices"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
	"etcdwiz/render"
)

// The pairs in the state folder.
const (
	CAPair    = "ca"
	AdminPair = "admin"
)

// AdminRequest has the common name that etcd's own authentication takes for the user root.
var AdminRequest = pki.Request{CommonName: spec.RootUser, Client: true}

// credentials makes the cluster's certificates, and holds the keys of the CA and of the login tokens.
type credentials struct {
	world  *facts.World
	fleet  *fleet.Fleet
	folder *state.Folder
	// ca is nil until there is one whose key is at hand.
	ca *pki.CA
	// began is when the run began. It tells a new CA's name from the old one's.
	began    time.Time
	tokenKey tokenKey
}

func (c *credentials) createCA(a plan.CreateCA) error {
	name := "etcdwiz " + c.world.Cluster.Name + " CA"
	if len(a.Beside) > 0 {
		// Some TLS libraries try only the first CA of a name.
		name += " " + c.began.UTC().Format("20060102-150405")
	}
	ca, err := pki.NewCA(name, plan.Profile(c.world.Cluster.TLS, c.world.Cluster.TLS.CAValidity), time.Now())
	if err != nil {
		return err
	}
	c.ca = ca
	c.world.Laptop.CA = ca.Certificate
	c.world.Laptop.CAFile = ca.Cert
	if err := c.folder.Retire(CAPair); err != nil {
		return err
	}
	return c.writeClientTrust(plan.WriteClientTrust{Beside: a.Beside})
}

// writeClientTrust writes the CA file that the laptop's clients use.
func (c *credentials) writeClientTrust(a plan.WriteClientTrust) error {
	if !c.world.Laptop.OwnCA {
		file := plan.Trust{Alone: true, Keep: a.Beside}.File(c.world.Laptop)
		return c.folder.SavePair(CAPair, pki.Pair{Cert: file, Key: c.ca.Key})
	}
	if err := c.folder.Retire(CAPair); err != nil {
		return err
	}
	// Unlike etcd, a client that uses OpenSSL needs the chain up to its root.
	return c.folder.SaveCert(CAPair, slices.Concat(c.world.Laptop.CAFile, pki.EncodeCerts(a.Beside...)))
}

// issue makes a certificate with the key type and the lifetime that the file asks for.
func (c *credentials) issue(request pki.Request) (pki.Pair, error) {
	return c.ca.Issue(request, plan.Profile(c.world.Cluster.TLS, c.world.Cluster.TLS.Validity), time.Now())
}

func (c *credentials) issueLeaf(leaf plan.Leaf) (pki.Pair, error) {
	if leaf.Issuer == nil {
		return c.issue(leaf.Request)
	}
	pair, err := c.folder.Pair(state.RetiredName(CAPair, leaf.Issuer))
	if err != nil {
		return pki.Pair{}, err
	}
	former, err := pki.LoadCA(pair)
	if err != nil {
		return pki.Pair{}, err
	}
	return former.Issue(leaf.Request, plan.Profile(c.world.Cluster.TLS, c.world.Cluster.TLS.Validity), time.Now())
}

func (c *credentials) issueAdmin() error {
	pair, err := c.issue(AdminRequest)
	if err != nil {
		return err
	}
	admin, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	c.fleet.Own(admin)
	return c.folder.SavePair(AdminPair, pair)
}

// certificateFiles reads or issues the certificates that a Write asks for. A member's keys go to its host,
// and are kept nowhere else.
func (c *credentials) certificateFiles(seat facts.Seat, w plan.Write) ([]render.File, error) {
	var files []render.File
	for _, copied := range w.Copies {
		content, err := os.ReadFile(copied.From)
		if err != nil {
			return nil, err
		}
		copied.Content = content
		files = append(files, copied.File)
	}
	if w.Trust != nil {
		files = append(files, render.File{Path: render.Paths(seat.Member).CA, Content: w.Trust.File(c.world.Laptop), Mode: render.CertMode})
	}
	for _, leaf := range w.Leaves {
		pair, err := c.issueLeaf(leaf)
		if err != nil {
			return nil, err
		}
		pair.Cert = append(pair.Cert, leaf.Remark...)
		if err := c.folder.SaveMemberCert(facts.MemberPort{Node: seat.Called(), Port: leaf.Port}, pair.Cert); err != nil {
			return nil, err
		}
		files = append(files, pairFiles(pair, leaf.Key, leaf.Cert, seat.User)...)
	}
	return files, nil
}

// issueUser leaves it to a later step to tell the hosts of the certificate.
func (c *credentials) issueUser(user spec.User, records *records) error {
	name, err := state.ClientPair(user.Name)
	if err != nil {
		return err
	}
	pair, err := c.issue(pki.Request{CommonName: user.CommonName(), Client: true})
	if err != nil {
		return err
	}
	if err := c.folder.Retire(name); err != nil {
		return err
	}
	for _, former := range c.world.AllIssued() {
		if former.Name == user.Name {
			records.journal = records.journal.Forgetting(former.Fingerprint())
		}
	}
	records.journal = records.journal.WithIssued(facts.NotedClient{Name: user.Name, Certificate: string(pair.Cert)})
	return c.folder.SavePair(name, pair)
}

func (c *credentials) reissueKubeadm(ctx context.Context, sh hostShell, a plan.ReissueKubeadm) error {
	profile := pki.Profile{Validity: c.world.Cluster.TLS.Validity.Duration()}
	var files []render.File
	for _, old := range a.Pairs {
		pair, err := c.ca.Issue(pki.Like(old.Chain[0]), profile, time.Now())
		if err != nil {
			return err
		}
		files = append(files, pairFiles(pair, old.Key, old.Cert, "")...)
	}
	var s shell.Script
	if a.Trust != nil {
		kubeadm := sh.seat.Host.Kubeadm
		// The CA file lands last, because a second try knows by it that the old key has gone.
		files = append(files, render.File{Path: kubeadm.CAFile(), Content: a.Trust.File(c.world.Laptop), Mode: render.CertMode})
		replaced := append([]string{kubeadm.CAKey()}, plan.PathsOf(files)...)
		s.Append(keepOriginals(render.Paths(sh.seat.Member), replaced))
		s.Add("sync; rm -f %s", kubeadm.CAKey())
	}
	s.Append(put(files...))
	return sh.change(ctx, s.Code())
}

// pairFiles are the files of a key and its certificate or public key. The key is root's if keyOwner is empty.
func pairFiles(pair pki.Pair, keyPath, certPath, keyOwner string) []render.File {
	return []render.File{
		{Path: keyPath, Content: pair.Key, Mode: render.KeyMode, Owner: keyOwner},
		{Path: certPath, Content: pair.Cert, Mode: render.CertMode},
	}
}

// authFiles makes or fetches what a Write asks for because of auth.
func (c *credentials) authFiles(ctx context.Context, seat facts.Seat, w plan.Write) ([]render.File, error) {
	paths := render.Paths(seat.Member)
	var files []render.File
	if w.Admin {
		pair, err := c.issue(AdminRequest)
		if err != nil {
			return nil, err
		}
		files = append(files, pairFiles(pair, paths.Admin.Key, paths.Admin.Cert, "")...)
	}
	if w.TokenKey == nil {
		return files, nil
	}
	pair, err := c.tokenKeyFiles(ctx, seat, *w.TokenKey)
	return append(files, pair...), err
}

func (c *credentials) tokenKeyFiles(ctx context.Context, seat facts.Seat, key plan.TokenKey) ([]render.File, error) {
	private, err := c.sharedTokenKey(ctx, key.Holder)
	if err != nil {
		return nil, err
	}
	public, err := pki.PublicHalf(private)
	paths := render.Paths(seat.Member)
	return pairFiles(pki.Pair{Key: private, Cert: public}, paths.TokenKey, paths.TokenPublicKey, seat.User), err
}

func (c *credentials) replaceTokenKey(ctx context.Context, sh hostShell, a plan.ReplaceTokenKey) error {
	files, err := c.tokenKeyFiles(ctx, sh.seat, a.TokenKey)
	if err != nil {
		return err
	}
	return sh.change(ctx, put(files...))
}

// tokenKey is the key that signs logins. The laptop holds it in memory alone.
type tokenKey struct {
	once sync.Once
	pem  []byte
	err  error
}

// sharedTokenKey reads the key from its holder or, if there is none, makes one. A run does that once.
func (c *credentials) sharedTokenKey(ctx context.Context, holder string) ([]byte, error) {
	key := &c.tokenKey
	key.once.Do(func() {
		s, hasHolder := c.world.SeatOf(holder)
		if !hasHolder {
			key.pem, key.err = pki.NewTokenKey()
			return
		}
		text, err := c.fleet.Run(ctx, s.SSH, shell.Format("cat %s", render.Paths(s.Member).TokenKey))
		key.pem, key.err = []byte(text), err
	})
	return key.pem, key.err
}

// fetchTokenKey gets the key before any step runs, because one of them may uninstall its holder.
func (c *credentials) fetchTokenKey(ctx context.Context, p plan.Plan) error {
	for _, step := range p.Steps {
		write, _ := step.Action.(plan.Write)
		if write.TokenKey != nil && write.TokenKey.Holder != "" {
			_, err := c.sharedTokenKey(ctx, write.TokenKey.Holder)
			return err
		}
	}
	return nil
}
