package tui

import (
	"context"
	"fmt"
	"testing"
	"time"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

func (f *fake) Certificates(context.Context, *spec.Cluster) (report.Certificates, error) {
	in := func(days int) report.Expiry {
		return report.Expiry{Expires: time.Now().UTC().AddDate(0, 0, days)}
	}
	return report.Certificates{At: time.Now(), Rows: []report.Certificate{
		{Kind: report.ServerCertificate, Name: "etcd1", Stored: in(300), Served: in(-1), Remarks: []string{"serves another than its file"}},
	}}, nil
}

func (f *fake) Issue(_ context.Context, _ *spec.Cluster, r engine.IssueRequest) (engine.Issued, error) {
	if f.issued.Name == r.Name && !r.Replace {
		return engine.Issued{}, facts.Findings{{Severity: facts.Error, Summary: "It has one.", Fix: facts.Say("Choose another name, or add --replace to issue a new one.").OnScreens(`Choose another name, or choose "replace" to issue a new one.`)}}
	}
	f.issued = r
	return engine.Issued{Access: engine.Access{Cert: "clients/" + r.Name + ".crt"}}, nil
}

func TestCertificatesAreListedAndIssued(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("List certificates")
		o.sees("300 d ✗ expired", "etcd1 (server): serves another")
		o.press("esc")
		o.engine.issued.Name = "app"
		o.choose("Issue a certificate")
		o.press("enter")
		o.sees("Give the client a name")
		o.press("app tab right tab 90D enter")
		o.sees(`or choose "replace" to`)
		o.press("esc tab tab right enter")
		o.sees("clients/app.crt")
		o.expect("request", fmt.Sprint(o.engine.issued), fmt.Sprint(engine.IssueRequest{Name: "app", CommonName: engine.NoCommonName, Validity: "90d", Replace: true}))
		o.press("enter")
		o.sees("MEMBER")
	})
}

func TestRenewAsksWhoseOnAnAdoptedCluster(t *testing.T) {
	for _, c := range []struct {
		name, keys string
		want       jobs.Job
	}{
		{"the members'", "enter", &jobs.Renew{}},
		{"kubeadm's", "right enter", &jobs.Renew{Kubeadm: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			story(t, func(o *operator) {
				o.watchFile(commented + "  adopted: true\n")
				o.choose("Renew certificates")
				o.sees("Whose certificates")
				o.press(c.keys)
				o.expect("the job", o.engine.commands(), jobs.Command(c.want))
			})
		})
	}
}
