package tui

import (
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/spec"
)

// firewallFields ask whether etcdwiz keeps the firewalls' rules, and for whom.
func firewallFields(f *answers.Firewall, hasTLS bool) []field {
	unlisted := "none"
	if hasTLS {
		unlisted = "anyone, with a certificate"
	}
	return []field{
		{
			label: "Firewall", value: bind(&f.KeepRules), keys: []string{"firewall.enabled"},
			choices: []choice{
				{"", "leave it alone", "No rule is added or removed."},
				{answers.Yes, "keep etcd's rules", "Where firewalld or ufw runs, the peer port opens for the members, and the client port for them and the clients."},
			},
		},
		{
			label: "Clients", value: bind(&f.FirewallClients), keys: []string{"firewall.clients*"}, list: true, hidden: f.KeepRules != answers.Yes,
			placeholder: unlisted, help: "Who may reach the client port besides the members: addresses and ranges such as 10.0.1.0/24, or none.",
		},
	}
}

func changeFirewall(d *dashboard, _ string) {
	f := answers.FirewallOf(d.cluster)
	set := func(c *spec.Cluster) error {
		f.SetFirewall(c)
		return nil
	}
	d.ask(page{name: "Firewall", intro: "Should etcdwiz keep the firewalls' rules for etcd's ports?", fields: func() []field {
		return firewallFields(&f, d.cluster.TLS.On())
	}}, func() error { return d.trial(set) }, func() {
		c := *d.cluster
		f.SetFirewall(&c)
		what := "leaves the firewalls alone"
		if c.Firewall.On() {
			what = "has the firewalls let in " + admitted(c.Firewall)
		}
		d.change("Firewall", what, set)
	})
}

// admitted words who may reach the client port.
func admitted(f spec.Firewall) string {
	switch {
	case f.Clients == nil:
		return "the members, and any client"
	case len(f.Clients) == 0:
		return "the members alone"
	}
	return "the members, and clients from " + strings.Join(f.Clients, ", ")
}
