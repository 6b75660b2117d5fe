package tui

import (
	"context"
	"slices"
	"strings"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/report"
	"etcdwiz/internal/spec"
)

func listCertificates(d *dashboard, _ string) {
	showReport(d, "Certificates", certificateLines, d.app.engine.Certificates)
}

func certificateLines(found report.Certificates, width int) []string {
	var rows [][]string
	var remarks []string
	for _, c := range found.Rows {
		until := noValue
		if !c.Stored.Expires.IsZero() {
			until = report.Date(c.Stored.Expires)
		}
		rows = append(rows, []string{string(c.Kind), c.Name, until, daysLeft(c.Stored.Expires, found.At), daysLeft(c.Served.Expires, found.At)})
		if c.Remarks != nil {
			remarks = append(remarks, c.Name+" ("+string(c.Kind)+"): "+strings.Join(c.Remarks, "; ")+".")
		}
	}
	columns := []column{{title: "KIND"}, {title: "NAME", least: 12}, {title: "UNTIL", drop: 1}, {title: "ON DISK", right: true}, {title: "SERVED", right: true}}
	return sections(indented(noteLines(warnMark, found.Notes, width-2)), table(columns, rows, -1, width), indented(noteLines(bulletMark, remarks, width-2)))
}

// renewCertificates asks whose only on an adopted cluster, which is the kind that kubeadm's is.
func renewCertificates(d *dashboard, member string) {
	job := &jobs.Renew{}
	if !d.cluster.Etcd.Adopted {
		d.operate(job.Help().Title, "", job, nil)
		return
	}
	d.openJob(job, member)
}

func issueCertificate(d *dashboard, _ string) { d.askToIssue("", "") }

// issueNamedCertificate takes the name, and whether to replace, from the words of certs issue.
func issueNamedCertificate(d *dashboard, args []string) {
	d.askToIssue(args[0], because(slices.Contains(args, "--replace"), "replace"))
}

func (d *dashboard) askToIssue(name, replace string) {
	var commonName, validity, out string
	c := d.cluster
	d.ask(page{name: "Issue", intro: "Which client is the certificate for?", fields: fixedFields([]field{
		{label: "Name", value: bind(&name), keys: []string{"name"}, placeholder: "such as kube-apiserver", help: "It names the files, and the user under etcd's own authentication."},
		{label: "Common name", value: bind(&commonName), choices: []choice{
			{"", "as usual", "The name, which nearly every client needs. A replacement has what the old certificate had."},
			{string(engine.NoCommonName), "none", "For clients of the JSON gateway, which with authentication on refuses any common name."},
			{string(engine.WithCommonName), "the name", "The name, even if the old certificate had none."},
		}},
		{label: "Lifetime", value: bind(&validity), placeholder: "as the old one, or as the members' certificates", help: "Such as 12h, 90d or 2y."},
		{label: "Copy to", value: bind(&out), complete: pathsFrom(c), placeholder: "nowhere; it stays in the state folder", help: "A folder for the client's three files. A relative path starts at the cluster file's folder."},
		{label: "If it exists", value: bind(&replace), choices: []choice{
			{"", "refuse", "A name that has a certificate is refused, and so is a file that exists."},
			{"replace", "replace", "The new one is made as the old one was. The old one works until it expires or the CA is rotated."},
			{"reset", "replace and reset", "The new one takes nothing over from the old one, and follows the cluster file."},
		}},
	})}, func() error {
		name = strings.TrimSpace(name)
		return required(name, "name", "Give the client a name.")
	}, func() {
		r := engine.IssueRequest{
			Name: name, CommonName: engine.CommonName(commonName), Validity: spec.Lifetime(strings.ToLower(strings.TrimSpace(validity))),
			Out: c.LocalPath(strings.TrimSpace(out)), Replace: replace != "", Reset: replace == "reset",
		}
		draw := func(issued engine.Issued, width int) []string { return issuedLines(r.Name, issued, width) }
		showResult(d, "Issue", draw, func(ctx context.Context, _ engine.Transfer) (engine.Issued, error) {
			return d.app.engine.Issue(ctx, c, r)
		}).writes = true
	})
}

func issuedLines(name string, issued engine.Issued, width int) []string {
	return sections(
		hang("  "+goodMark+" ", clean(name)+" has a certificate until "+report.Date(issued.Expires)+".", width),
		pairs([][]string{
			{"Certificate", clean(issued.Cert)}, {"Key", clean(issued.Key)}, {"CA", clean(issued.CACert)}, {"Endpoints", clean(strings.Join(issued.Endpoints, " "))},
		}, width, faint),
		indented(noteLines(bulletMark, issued.Notes, width-2)))
}
