package plan

import (
	"crypto/x509"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// change is the difference between what a member should have and what it has, on disk and running.
type change struct {
	facts.Seat
	settings         settings.List
	prepare, install bool
	write            Write
	// written names what write holds, and diff shows it.
	written []string
	diff    string
	// restart says why the running process is out of date; empty if it is not.
	restart string
}

// Settings is what a member should run with. Bootstrap settings are never drift once it has data.
func Settings(w facts.World, s facts.Seat) settings.List {
	bootstrap := render.Founding(w.Cluster, render.Token(w.Cluster))
	if s.Store().HasData() && s.Host.Configured != nil {
		kept := s.Host.Configured.Settings.Filter(settings.IsBootstrap)
		if state := kept.Get("initial-cluster-state"); state == "new" || state == "existing" {
			bootstrap = kept
		}
	}
	return render.Settings(w.Cluster, s.Member, bootstrap)
}

// compare works out what it takes for a member to run with the given settings.
func (b *builder) compare(s facts.Seat, wanted settings.List) *change {
	h := s.Host
	c := &change{
		Seat: s, settings: wanted,
		prepare: h.Account == nil || !s.Store().HasData() && !h.Files[render.Paths(s.Member).FirstStart].Exists,
		install: !slices.Contains(h.Installed, render.Version(s.Member)),
	}
	c.compareFiles()
	if wanted.Get("trusted-ca-file") != "" {
		b.compareCertificates(c)
	}
	if !s.Store().HasData() && !h.Files[render.Paths(s.Member).FirstStart].Exists {
		c.write.FirstStart = true
	}
	if h.Process != nil {
		c.restart = c.staleness()
	}
	return c
}

func (c *change) compareFiles() {
	files := render.Files(c.Member, c.settings)
	for _, file := range files {
		have := c.Host.Files[file.Path]
		diff := udiff.Unified(file.Path, file.Path, have.Text, string(file.Content))
		if diff == "" && !c.permits(have, file) {
			diff = fmt.Sprintf("%s: mode %04o, owner %d:%d is set back to %04o\n", file.Path, have.Mode, have.UID, have.GID, file.Mode)
		}
		if diff != "" {
			c.write.Files = append(c.write.Files, file)
			c.written = append(c.written, path.Base(file.Path))
			// A new host's files would bury the plan; render and the review screen show them.
			if have.Exists || c.Store().HasData() {
				c.diff += facts.Printable(diff)
			}
		}
	}
	paths := render.Paths(c.Member)
	for _, p := range []string{paths.Env, paths.YAML} {
		text := c.Host.Files[p].Text
		if strings.HasPrefix(text, render.Header) && !slices.ContainsFunc(files, func(f render.File) bool { return f.Path == p }) {
			c.write.Remove = append(c.write.Remove, p)
			c.diff += facts.Printable(udiff.Unified(p, "/dev/null", text, ""))
		}
	}
}

// permits reports whether a file has the mode and owner that it should.
func (c *change) permits(have facts.File, want render.File) bool {
	account := c.Host.Account
	return have.Mode == want.Mode && (want.Owner == "" || account != nil && have.UID == account.UID) &&
		(want.Group == "" || account != nil && have.GID == account.GID)
}

// Leaves are the certificates that a member should hold.
func Leaves(s facts.Seat) []Leaf {
	paths := render.Paths(s.Member)
	request := pki.Request{CommonName: s.Name, Hosts: render.Names(s.Member), Server: true, Client: true}
	return []Leaf{{paths.Server, request}, {paths.Peer, request}}
}

func (b *builder) compareCertificates(c *change) {
	caPath := render.Paths(c.Member).CA
	if have := c.Host.Files[caPath]; b.Laptop.CA == nil || have.Text != string(b.Laptop.CAFile) || have.Mode != render.CertMode {
		c.write.Trust = true
		c.written = append(c.written, path.Base(caPath))
		if have.Exists {
			c.diff += caPath + ": is not the cluster's CA file, or has another mode\n"
		}
	}
	for _, leaf := range Leaves(c.Seat) {
		if fault := b.leafFault(c, leaf); fault != "" {
			c.write.Leaves = append(c.write.Leaves, leaf)
			c.written = append(c.written, path.Base(leaf.Cert))
			if c.Store().HasData() {
				c.diff += fmt.Sprintf("%s: %s; a new one is issued for %s\n", leaf.Cert, fault, strings.Join(leaf.Hosts, ", "))
			}
		}
	}
}

// renewWithin is how near its end a certificate must be for apply to replace it.
const renewWithin = 30 * 24 * time.Hour

func (b *builder) leafFault(c *change, leaf Leaf) string {
	certs, key := c.Host.Files[leaf.Cert], c.Host.Files[leaf.Key]
	if len(certs.Certs) == 0 {
		return "there is none"
	}
	cert := certs.Certs[0]
	if key.KeyID != pki.KeyID(cert.PublicKey) {
		return "its key is missing or does not match"
	}
	if certs.Mode != render.CertMode || !c.permits(key, render.File{Mode: render.KeyMode, Owner: c.User}) {
		return "it or its key has another mode or owner"
	}
	if unmet := leaf.Unmet(cert); len(unmet) > 0 {
		return "it lacks " + facts.Join(unmet)
	}
	return b.issuedFault(cert)
}

// issuedFault says why a certificate should be replaced, judging by its issuer and dates alone.
func (b *builder) issuedFault(cert *x509.Certificate) string {
	ca := b.Laptop.CA
	switch left := cert.NotAfter.Sub(b.Now); {
	case ca == nil || cert.CheckSignatureFrom(ca) != nil:
		return "another CA signed it"
	// A certificate that is short-lived on purpose, or ends with its CA, is not renewed at every apply.
	case left < min(renewWithin, cert.NotAfter.Sub(cert.NotBefore)/3) && cert.NotAfter.Before(ca.NotAfter):
		return "it is valid only until " + facts.When(cert.NotAfter)
	}
	return ""
}

// startDoubt covers the coarseness of a process's start time.
const startDoubt = 100 * time.Millisecond

func (c *change) staleness() string {
	h, paths := c.Host, render.Paths(c.Member)
	if v := render.Version(c.Member); h.Process.Version != v {
		return "to run etcd " + v.String()
	}
	// Where the files are right already, a drop-in of the operator's may rightly alter their effect.
	next := c.settings
	if len(c.write.Files) == 0 && h.Configured != nil {
		next = h.Configured.Settings
	}
	lasting := func(name string) bool { return !settings.IsBootstrap(name) }
	if names := next.Filter(lasting).Differences(h.Process.Settings.Filter(lasting)); len(names) > 0 {
		if len(names) > 3 {
			return "to change " + facts.Count(len(names), "setting")
		}
		return "to change " + facts.Join(names)
	}
	// What etcd read from these files at its start cannot be seen from outside.
	for _, p := range []string{paths.Unit, h.Process.File, h.Process.Settings.Get("trusted-ca-file")} {
		rewritten := slices.ContainsFunc(c.write.Files, func(f render.File) bool { return f.Path == p }) || p == paths.CA && c.write.Trust
		if rewritten || h.Files[p].Modified.After(h.Process.Started.Add(startDoubt)) {
			return "to take up " + path.Base(p)
		}
	}
	return ""
}

// writes reports whether anything on the host's disk, or in its service manager, must change.
func (c *change) writes() bool {
	return len(c.written) > 0 || len(c.write.Remove) > 0 || c.write.FirstStart || !c.Host.Service.Enabled || c.Host.Service.NeedsReload
}

// stock adds the steps that a running member does not notice.
func (b *builder) stock(c *change) {
	if c.prepare {
		b.step(c.Name, "prepare", fmt.Sprintf("Create the user %s and the folder %s", c.User, c.DataDir), Prepare{})
	}
	if c.install {
		b.step(c.Name, "install", "Install etcd "+c.Version, Install{})
	}
}

func (b *builder) writeFiles(c *change) {
	if !c.writes() {
		return
	}
	summary := "Reload " + render.UnitName + " and enable it at boot"
	if len(c.written) > 0 {
		summary = "Write " + facts.Join(c.written)
	} else if len(c.write.Remove) > 0 {
		summary = "Remove " + facts.Join(c.write.Remove)
	}
	b.step(c.Name, "write files", summary, c.write).Diff = c.diff
}

// credentials adds the steps that give the laptop a CA and a client certificate.
func (b *builder) credentials() {
	if !b.Cluster.TLS.On() {
		return
	}
	if b.Laptop.CA == nil {
		b.step("", "create CA", "Create the certificate authority in "+b.Laptop.Folder, CreateCA{})
	}
	if b.Laptop.Admin == nil || b.issuedFault(b.Laptop.Admin) != "" {
		b.step("", "admin cert", "Issue the admin client's certificate", IssueAdmin{})
	}
	b.then()
}

// startTogether brings up members that do not serve. None can be ready before a quorum is, so
// all are started before any is waited for.
func (b *builder) startTogether(changes []*change) {
	for _, c := range changes {
		b.stock(c)
		b.writeFiles(c)
	}
	b.then()
	for _, c := range changes {
		if start := (Start{URL: c.settings.LocalURL()}); c.Host.Process == nil {
			b.step(c.Name, "start", "Start etcd", start)
		} else if c.restart != "" {
			b.step(c.Name, "start", "Restart etcd, which does not serve, "+c.restart, start)
		}
	}
	b.then()
	for _, c := range changes {
		b.step(c.Name, "serve", "Wait until it serves a linearizable read", Await{})
	}
	b.then()
}

func (b *builder) finish() {
	b.alone("", "verify", "Confirm one cluster ID and one leader, and note that on the hosts", Finish{})
}
