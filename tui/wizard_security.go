package tui

import (
	"slices"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/spec"
)

func (w *wizard) securityFields() []field {
	a := &w.answers
	algorithms := []choice{{label: spec.Algorithms[0]}}
	for _, name := range spec.Algorithms[1:] {
		algorithms = append(algorithms, choice{value: name, label: name})
	}
	subject := func(label, key string, answer *string) field {
		return field{
			label: label, value: bind(answer), keys: []string{"tls.subject." + key}, rare: true,
			placeholder: "none", help: "Part of the subject of the certificates.",
		}
	}
	details := []field{
		{
			label: "CA certificate", value: bind(&a.CACert), keys: []string{"tls.ca-cert"}, hidden: a.Security != answers.OwnCA,
			placeholder: "a PEM file on this machine", complete: pathsFrom(w.base), help: "A root, or an intermediate. A relative path starts at the cluster file's folder.",
		},
		{
			label: "CA key", value: bind(&a.CAKey), keys: []string{"tls.ca-key"}, hidden: a.Security != answers.OwnCA,
			placeholder: "a PEM file on this machine", complete: pathsFrom(w.base), help: "PKCS#1, PKCS#8 or SEC 1. It is read where it lies, and copied nowhere.",
		},
		{
			label: "Algorithm", value: bind(&a.Algorithm), keys: []string{"tls.algorithm"}, rare: true, choices: algorithms,
			help: "For the keys that etcdwiz makes.",
		},
		{
			label: "Lifetime", value: bind(&a.Validity), keys: []string{"tls.validity"}, rare: true,
			placeholder: "1y", help: "Of the members' certificates and yours, such as 8760h, 90d or 2y.",
		},
		{
			label: "CA lifetime", value: bind(&a.CAValidity), keys: []string{"tls.ca-validity"}, rare: true, hidden: a.Security == answers.OwnCA,
			placeholder: "10y", help: "Of the new certificate authority.",
		},
		{
			label: "Extra SANs", value: bind(&a.ExtraSANs), keys: []string{"tls.extra-sans*"}, rare: true, list: true,
			placeholder: "none", help: "More names and addresses for every server certificate, such as a load balancer's.",
		},
		subject("Organization", "organization", &a.Subject.Organization),
		subject("Unit", "organizational-unit", &a.Subject.Unit),
		subject("Country", "country", &a.Subject.Country),
		subject("Province", "province", &a.Subject.Province),
		subject("Locality", "locality", &a.Subject.Locality),
	}
	for i := range details {
		details[i].hidden = details[i].hidden || a.Security == answers.NoTLS
	}
	// The rare fields stand after the usual ones.
	firstRare := slices.IndexFunc(details, func(f field) bool { return f.rare })
	details = slices.Insert(details, firstRare, purposeField(a), runsOnField(a))
	for _, f := range firewallFields(&a.Firewall, a.Security != answers.NoTLS) {
		f.rare = true
		details = append(details, f)
	}
	return append([]field{{
		label: "Certificates", value: bind(&a.Security),
		choices: []choice{
			{answers.NewCA, "TLS, new CA", "Both ports require a client certificate, and there is no plain listener."},
			{answers.OwnCA, "TLS, your own CA", "Your CA or intermediate signs the certificates, here on this machine."},
			{answers.NoTLS, "no TLS", "Only for a network on which you trust everyone."},
		},
	}}, details...)
}

// securityLines say what the answers come to.
func (w *wizard) securityLines(width int) []string {
	a := &w.answers
	if a.Security == answers.NoTLS {
		return hang("  "+warnMark+" ", "Without TLS, whoever can reach the ports can read and change everything in the cluster. The dashboard and status will keep saying so.", width)
	}
	if w.form.expanded {
		return nil
	}
	authority := "ECDSA P-256, for ten years. Its key stays on this machine."
	if a.Security == answers.OwnCA {
		authority = "Yours. The hosts get its certificate, never its key."
	}
	confined := "in a hardened systemd unit."
	if a.InContainer() {
		confined = "in a read-only container."
	}
	return pairs([][]string{
		{"Authority", authority},
		{"Each member", "A server and a peer certificate of its own, for one year."},
		{"You", "An admin client certificate, for one year."},
		{"On the hosts", "etcd runs as an unprivileged user, " + confined},
	}, width, faint)
}

func purposeField(a *answers.Answers) field {
	return field{
		label: "Used by", value: bind(&a.Purpose), keys: []string{"auth*"},
		choices: []choice{
			{string(answers.OtherPurpose), "something else", "Any client with a certificate may use every key. The dashboard can add users later."},
			{string(answers.Kubernetes), "Kubernetes", "A quota of 8 GiB, compaction and hourly backups."},
			{string(answers.Patroni), "Patroni", "A user with a password, compaction and backups."},
		},
	}
}

func runsOnField(a *answers.Answers) field {
	purpose := answers.Purpose(a.Purpose)
	return field{
		label: "Runs on", value: bind(&a.RunsOn), keys: []string{"clients*"}, list: true, hidden: purpose == answers.OtherPurpose,
		placeholder: "leave empty to connect it by hand",
		help:        "Its hosts, as [user@]host[:port]. They get its files in " + purpose.Client().Dir + ", and every later job keeps those right.",
	}
}
