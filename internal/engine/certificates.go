package engine

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/pki"
	"etcdwiz/internal/report"
	"etcdwiz/internal/run"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

func expiry(chain ...*x509.Certificate) report.Expiry {
	if len(chain) == 0 {
		return report.Expiry{}
	}
	return report.Expiry{Fingerprint: pki.Fingerprint(chain[0]), Expires: chain[0].NotAfter}
}

// servedChains holds what each port of a host presented.
type servedChains map[settings.Port][]*x509.Certificate

// Certificates reads every host and the state folder, if there is one. It needs no quorum.
func (e *Engine) Certificates(ctx context.Context, c *spec.Cluster) (report.Certificates, error) {
	c = e.placed(c)
	members := c.Members()
	hosts, served := make(facts.Hosts, len(members)), make([]servedChains, len(members))
	lists.AtOnce(members, func(i int, m spec.Member) {
		hosts[i], served[i] = observe.Host(ctx, e.fleet, m), servedChains{}
		for _, p := range settings.Ports {
			if process := hosts[i].Process; process != nil {
				served[i][p] = servedChain(ctx, e.fleet, m, process.Settings.Local(p))
			}
		}
	})
	l, err := e.laptop(c)
	table := tabulate(c, l, hosts, served, time.Now())
	if err != nil {
		table.Notes, table.Incomplete = append(table.Notes, facts.Printable(err.Error())), true
	}
	if !c.TLS.On() {
		table.Notes = append(table.Notes, "TLS is off in the cluster file.")
	}
	return table, context.Cause(ctx)
}

// servedChain shakes hands afresh, since a kept connection shows the certificate of its own day.
func servedChain(ctx context.Context, f *fleet.Fleet, m spec.Member, address string) (chain []*x509.Certificate) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	conn, err := f.Dial(ctx, m.SSH, u.Host)
	if err != nil {
		return nil
	}
	// SSH has identified the host, and a bad certificate is just what must be seen. The member's
	// own is presented so that its log gets no complaint.
	secured := tls.Client(conn, &tls.Config{
		ServerName: u.Hostname(), InsecureSkipVerify: true, Certificates: f.Peer(m.SSH, address, nil).Certificates(),
		VerifyConnection: func(state tls.ConnectionState) error { chain = state.PeerCertificates; return nil },
	})
	defer secured.Close()
	_ = secured.HandshakeContext(ctx)
	return chain
}

func tabulate(c *spec.Cluster, l laptop, hosts facts.Hosts, served []servedChains, now time.Time) report.Certificates {
	table := report.Certificates{At: now}
	var trusted []*x509.Certificate
	for i, h := range hosts {
		if h.Failure != nil {
			table.Notes, table.Incomplete = append(table.Notes, h.Node+" could not be read: "+h.Failure.Summary), true
			continue
		}
		for _, p := range []settings.Port{settings.ClientPort, settings.PeerPort} {
			trusted = distinct(trusted, h.TrustedCAs(p))
			if h.Settings().Get(p.Flag("cert-file")) != "" || len(served[i][p]) > 0 {
				table.Rows = append(table.Rows, memberRow(h, p, served[i][p]))
			}
		}
	}
	table.Rows = append(caRows(l, trusted), table.Rows...)
	if l.folder != nil {
		addClients(&table, l, trusted)
	}
	w := facts.NewWorld(facts.Observation{Cluster: c, Hosts: hosts, Laptop: l.Laptop})
	table.Rows = slices.Concat(table.Rows, notedRows(w, table.Rows), kubeadmRows(w))
	remarkOnClientDates(&table, w)
	rotating := func(h *facts.Host) bool { return h.Record != nil && h.Record.Rotation != "" }
	if slices.ContainsFunc(hosts, rotating) {
		table.Notes = append(table.Notes, jobs.RotateCAKind.Reminder())
	}
	return table
}

func distinct(certs, more []*x509.Certificate) []*x509.Certificate {
	for _, cert := range more {
		if !slices.ContainsFunc(certs, cert.Equal) {
			certs = append(certs, cert)
		}
	}
	return certs
}

func caRows(l laptop, trusted []*x509.Certificate) (rows []report.Certificate) {
	local, _ := pki.ParseCerts(l.CAFile)
	for _, ca := range distinct(local, trusted) {
		row := report.Certificate{Kind: report.CACertificate, Name: facts.Printable(ca.Subject.CommonName), Stored: expiry(ca)}
		if l.CanSign && ca.Equal(l.CA) {
			row.Remarks = append(row.Remarks, "key at hand")
		}
		if len(trusted) > 0 && !slices.ContainsFunc(trusted, ca.Equal) {
			row.Remarks = append(row.Remarks, "not trusted by the members")
		}
		rows = append(rows, row)
	}
	return rows
}

func memberRow(h *facts.Host, p settings.Port, served []*x509.Certificate) report.Certificate {
	row := report.Certificate{Kind: report.ServerCertificate, Name: h.Node, Stored: expiry(h.Files[h.Settings().Get(p.Flag("cert-file"))].Certs...), Served: expiry(served...)}
	if p == settings.PeerPort {
		row.Kind = report.PeerCertificate
	}
	if row.Stored.Fingerprint == "" {
		row.Remarks = append(row.Remarks, "no certificate in its file")
	}
	row.Differs = row.Stored.Fingerprint != "" && len(served) > 0 && row.Stored.Fingerprint != row.Served.Fingerprint
	switch {
	case row.Differs:
		row.Remarks = append(row.Remarks, "serves another than its file")
	case h.Process == nil:
		row.Remarks = append(row.Remarks, "etcd is not running")
	case len(served) == 0:
		row.Remarks = append(row.Remarks, "the port presented none")
	}
	return row
}

// notedRows are the clients' certificates that only the hosts' journal has.
func notedRows(w facts.World, others []report.Certificate) (rows []report.Certificate) {
	for _, issued := range w.UnlistedClients() {
		row := report.Certificate{Kind: report.ClientCertificate, Name: issued.Name, Stored: expiry(issued.Chain...), Remarks: []string{"its key is in another state folder"}}
		isShown := slices.ContainsFunc(others, func(other report.Certificate) bool { return other.Stored.Fingerprint == row.Stored.Fingerprint })
		if !isShown && !w.AllRefuse(issued.Chain) {
			rows = append(rows, row)
		}
	}
	for _, setup := range lists.Where(w.ListedSetups(), facts.ClientSetup.UsesTLS) {
		rows = append(rows, report.Certificate{Kind: report.ListedCertificate, Name: setup.String(), Stored: expiry(setup.Chain()...)})
	}
	return rows
}

func kubeadmRows(w facts.World) (rows []report.Certificate) {
	for _, h := range w.Hosts {
		for _, pair := range w.KubeadmClients(h) {
			row := report.Certificate{Kind: report.KubeadmCertificate, Name: h.Node + "/" + string(pair.Role), Stored: expiry(pair.Chain...)}
			switch {
			case h.Refuses(pair.Chain):
				row.Remarks = append(row.Remarks, "not trusted by the members")
			case w.Laptop.CA != nil && !h.Refuses([]*x509.Certificate{w.Laptop.CA}) && !w.Laptop.IsFromCA(pair.Chain[0]):
				row.Remarks = append(row.Remarks, "from an older CA")
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// remarkOnClientDates names the command that renews each client which is due. certs renew alone does not.
func remarkOnClientDates(t *report.Certificates, w facts.World) {
	watched := lists.Map(w.UnlistedClients(), facts.IssuedClient.Fingerprint)
	unwatched := lists.Where(lists.Map(w.Laptop.Clients, facts.IssuedClient.Fingerprint), func(id string) bool { return !slices.Contains(watched, id) })
	for i, row := range t.Rows {
		isDue := !row.Stored.Expires.IsZero() && row.Stored.Expires.Sub(t.At) < pki.RenewWithin
		switch {
		case slices.Contains(row.Remarks, replacedRemark):
		case slices.Contains(unwatched, row.Stored.Fingerprint):
			t.Rows[i].Remarks = append(row.Remarks, "not watched")
		case !isDue:
		case row.Kind == report.ClientCertificate:
			t.Rows[i].Remarks = append(row.Remarks, "renew it with certs issue "+row.Name+" --replace")
		case row.Kind == report.KubeadmCertificate:
			t.Rows[i].Remarks = append(row.Remarks, "renew it with certs renew --kubeadm")
		}
	}
}

const replacedRemark = "replaced, and still valid"

func addClients(t *report.Certificates, l laptop, trusted []*x509.Certificate) {
	add := func(kind report.CertificateKind, name, pairName string, retired bool) {
		pair, err := l.folder.Pair(pairName)
		if errors.Is(err, fs.ErrNotExist) {
			return
		}
		row := report.Certificate{Kind: kind, Name: facts.Printable(name)}
		chain, _ := pki.ParseCerts(pair.Cert)
		row.Stored = expiry(chain...)
		refused := len(chain) > 0 && len(trusted) > 0 && !pki.Trusts(trusted, chain)
		switch {
		case retired && (refused || t.At.After(row.Stored.Expires)):
			return
		case len(chain) == 0:
			row.Remarks = append(row.Remarks, "its file cannot be read")
		case refused:
			row.Remarks = append(row.Remarks, "not trusted by the members")
		case retired:
			row.Remarks = append(row.Remarks, replacedRemark)
		case l.CA != nil && chain[0].CheckSignatureFrom(l.CA) != nil:
			row.Remarks = append(row.Remarks, "from an older CA")
		}
		if len(chain) > 0 && chain[0].Subject.CommonName == "" {
			row.Remarks = append(row.Remarks, "no common name")
		}
		t.Rows = append(t.Rows, row)
	}
	add(report.AdminCertificate, "root", run.AdminPair, false)
	clients, err := l.folder.Clients()
	for _, client := range clients {
		add(report.ClientCertificate, client.Name, client.Pair, client.Retired)
	}
	if err != nil {
		t.Notes, t.Incomplete = append(t.Notes, err.Error()), true
	} else if !l.folder.Exists() && len(trusted) > 0 {
		t.Notes = append(t.Notes, "There is no state folder here, so the admin's certificate is not listed.")
	}
}
