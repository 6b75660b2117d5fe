package plan

import (
	"crypto/x509"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
)

// renew issues every certificate anew. etcd reads its own at each handshake, so nothing restarts.
func (b *builder) renew() error {
	switch {
	case b.journal.CA == "":
		return facts.Refusal(checkname.CA, "", "The cluster has no certificates to renew.", facts.Say("To move it to TLS, remove tls.enabled: false from the file and apply."))
	case b.job.Kubeadm:
		return b.renewKubeadm()
	case b.journal.Rotation != "":
		return facts.Refusal(checkname.Unfinished, "", "A CA rotation is unfinished, and renews every certificate.", facts.FinishJob(jobs.RotateCA))
	}
	r := b.presentRoster()
	if len(r.voters) == 0 {
		return facts.Refusal(checkname.Member, "", "No host that answers holds a member.", askDoctor("Run etcdwiz doctor to see why."))
	}
	if !b.membersAreDue(r) {
		b.renewAdminIfDue()
		return nil
	}
	b.renewing = true
	b.Outcome = "The certificates are renewed. Those of other clients are not; see etcdwiz certs."
	if usesForeignLeaves(r) {
		b.note("The certificates that the members were adopted with may be shared, so they are left as they are. The members move to new files, for which this applies the cluster file, with one restart each.")
		return b.converge()
	}
	b.issueLaptopCredentials()
	b.noteFileOfRenewal(r)
	for _, s := range r.voters {
		c := &change{Seat: s, settings: slices.Clone(s.Host.Configured.Settings)}
		b.compareLeaves(c)
		if s.Host.AdminCert != "" {
			b.compareAdmin(c)
		}
		b.writeFiles(c)
	}
	b.nextStage()
	running := where(r.voters, func(s facts.Seat) bool { return s.Host.Process != nil })
	if len(running) >= facts.Quorum(r.size()) {
		for _, s := range running {
			b.awaitServing(s)
		}
	}
	if unreached := b.unreachedNodes(); len(unreached) > 0 {
		b.note("%s cannot be reached, and keeps its certificates.", facts.Join(unreached))
	}
	return nil
}

// isDue reports whether the job is to renew these certificates now. If not, it words the outcome.
// One that ends with its CA is not due, since a new one would end no later.
func (b *builder) isDue(certs []*x509.Certificate) bool {
	if b.job.Within == 0 || len(certs) == 0 {
		return true
	}
	first := slices.MinFunc(certs, func(x, y *x509.Certificate) int { return x.NotAfter.Compare(y.NotAfter) })
	b.Outcome = "Nothing to do: the first of the certificates ends at " + facts.When(first.NotAfter) + "."
	if first.NotAfter.Sub(b.Now) > b.job.Within {
		return false
	}
	if ca := b.Laptop.CA; ca != nil && !first.NotAfter.Before(ca.NotAfter) {
		b.note("The CA itself ends then. %s", b.Laptop.NewCA())
		return false
	}
	return true
}

// membersAreDue is isDue for the certificates on the members' hosts. One that is missing is due.
func (b *builder) membersAreDue(r *roster) bool {
	var certs []*x509.Certificate
	for _, s := range r.voters {
		list := s.Host.Configured.Settings
		for _, file := range []string{list.Get(settings.ClientPort.Flag("cert-file")), list.Get(settings.PeerPort.Flag("cert-file")), s.Host.AdminCert} {
			chain := s.Host.Files[file].Certs
			if file != "" && len(chain) == 0 {
				return true
			}
			certs = append(certs, chain[:min(1, len(chain))]...)
		}
	}
	return b.isDue(certs)
}

// renewAdminIfDue is for a laptop whose own certificate is older than the members', as in a state export.
func (b *builder) renewAdminIfDue() {
	admin, ca := b.Laptop.Admin, b.Laptop.CA
	if admin != nil && ca != nil && admin.NotAfter.Sub(b.Now) <= b.job.Within && admin.NotAfter.Before(ca.NotAfter) {
		b.step("", "admin cert", "Issue the admin client's certificate", IssueAdmin{})
		b.Outcome = "The admin's certificate is renewed. The members' are not due yet."
	}
}
