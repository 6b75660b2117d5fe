package tui

import (
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/answers"
	"etcdwiz/internal/spec"
)

// page is one step of the wizard. Only name and intro are required.
type page struct {
	name, intro string
	fields      func() []field
	// aside is what stands under the fields.
	aside func(width int) []string
	keys  func() []binding
	// opened runs when the page is reached going forward, and submitted on Enter with valid answers.
	opened, submitted func()
	// gate holds the operator back while work in the background is under way, or has failed.
	gate func() gate
}

type gate int

const (
	gateOpen gate = iota
	gateWaiting
	gateShut
)

func (w *wizard) buildPages() []page {
	return []page{
		{
			name: "Hosts", intro: "Which hosts should run etcd?",
			fields: w.hostFields, aside: w.hosts.view, submitted: w.hosts.submit, gate: w.hosts.gate,
		},
		{
			name: "Discovery", intro: "What are the members called, and how do they find each other?",
			fields: w.discoveryFields,
		},
		{
			name: "etcd", intro: "Which etcd, and where does it keep its data?",
			fields: w.etcdFields, aside: w.source.view, opened: w.source.read, submitted: w.source.read, gate: w.source.gate,
		},
		{
			name: "Security", intro: "How is the cluster protected?",
			fields: w.securityFields, aside: certificateLines,
		},
		{
			name: "Checks", intro: "Are the hosts ready? Nothing is installed yet.",
			aside: w.checks.view, keys: w.checks.keys, opened: w.checks.start, gate: w.checks.gate,
		},
	}
}

func (w *wizard) hostFields() []field {
	a := &w.answers
	return []field{
		{
			label: "Hosts", value: bind(&a.Hosts), keys: []string{"nodes", "nodes[*].ssh*", "ssh.user", "ssh.port"},
			list: true, edited: w.hosts.edited,
			placeholder: "ops@10.0.0.11 ops@10.0.0.12 ops@10.0.0.13",
			help:        "Type or paste [user@]host[:port]: IP addresses, names or ssh aliases.",
		},
		{
			label: "SSH key", value: bind(&a.SSHKey), keys: []string{"ssh.key"},
			placeholder: "as ssh would: the agent, ~/.ssh/config, ~/.ssh/id_*",
			help:        "A private key file on this machine, for all hosts.",
		},
		{
			label: "Jump host", value: bind(&a.Jump), keys: []string{"ssh.jump"},
			placeholder: "none, unless ~/.ssh/config names one",
			help:        "A [user@]host[:port] to reach the hosts through.",
		},
	}
}

func (w *wizard) discoveryFields() []field {
	a := &w.answers
	hosts, _ := spec.ParseHosts(a.Hosts)
	usual := make([]string, len(hosts))
	for i := range usual {
		usual[i] = new(answers.Answers).MemberName(i)
	}
	fields := []field{
		{
			label: "Cluster name", value: bind(&a.Name), keys: []string{"name"},
			help: "It names the certificate authority and the state folder, and is what you type to confirm a dangerous job.",
		},
		{
			label: "Member names", value: bind(&a.MemberNames), keys: []string{"nodes[*].name"}, list: true,
			placeholder: strings.Join(usual, " "),
			help:        "One name for each host, in the same order.",
		},
		{
			label: "Discovery", value: bind(&a.Discovery), keys: []string{"discovery.mode"},
			choices: []choice{{string(spec.Static), "static", "Each member's settings list all the members. It needs no DNS records and no other service."}},
		},
	}
	for i, host := range hosts {
		fields = append(fields, w.addressFields(i, host)...)
	}
	return fields
}

// addressFields offers the addresses that were found on a host, the likeliest first.
func (w *wizard) addressFields(i int, host spec.SSH) []field {
	a := &w.answers
	chosen, survey := a.AddressOf(host), w.hosts.found(host)
	var choices []choice
	for _, address := range slices.Concat([]string{survey.Address}, survey.Addresses, []string{chosen.Choice}) {
		if c := (choice{value: address, label: clean(address)}); address != "" && address != answers.OtherAddress && !slices.Contains(choices, c) {
			choices = append(choices, c)
		}
	}
	if choices == nil {
		choices = []choice{{value: host.Host, label: host.Host}}
	}
	part := func(of *string) value {
		return value{func() string { return *of }, func(text string) { *of = text; a.SetAddress(host, chosen) }}
	}
	pick := field{
		label: clean(a.MemberName(i)) + " address", value: part(&chosen.Choice),
		choices: append(choices, choice{value: answers.OtherAddress, label: "other"}),
		help:    fmt.Sprintf("Where peers and clients reach the member on %s. It goes into the member's certificates.", host),
	}
	other := field{
		value: part(&chosen.Other), hidden: chosen.Choice != answers.OtherAddress,
		placeholder: "an IP address or a host name", help: pick.help,
	}
	if keys := []string{fmt.Sprintf("nodes[%d].address", i)}; other.hidden {
		pick.keys = keys
	} else {
		other.keys = keys
	}
	return []field{pick, other}
}

func (w *wizard) etcdFields() []field {
	a := &w.answers
	return []field{
		{
			label: "Source", value: bind(&a.Source),
			choices: []choice{
				{answers.FromRelease, "official release", "Downloaded once to this machine, checked against SHA256SUMS, and sent to the hosts. They need no internet access."},
				{answers.FromMirror, "mirror", "A server of your own that is laid out like etcd's release downloads."},
				{answers.FromLocal, "local file", "A release archive or a folder of binaries on this machine. Nothing is downloaded."},
			},
		},
		{
			label: "Mirror URL", value: bind(&a.Mirror), keys: []string{"etcd.source"}, hidden: a.Source != answers.FromMirror,
			placeholder: "https://mirror.example/etcd",
			help:        "The URL above the folders of the versions.",
		},
		{
			label: "Path", value: bind(&a.LocalPath), keys: []string{"etcd.source"}, hidden: a.Source != answers.FromLocal,
			placeholder: "a release .tar.gz, or a folder of binaries",
			help:        "The version is read from it. A relative path starts at the cluster file's folder.",
		},
		{
			label: "Version", value: bind(&a.Version), keys: []string{"etcd.version"}, hidden: a.Source == answers.FromLocal,
			help: "An etcd release, with all three numbers.",
		},
		{
			label: "Data folder", value: bind(&a.DataDir), keys: []string{"etcd.data-dir"},
			placeholder: spec.DefaultDataDir,
			help:        "On each host. Every write waits for this disk, so choose the fastest one.",
		},
		{
			label: "Client port", value: bind(&a.ClientPort), keys: []string{"etcd.client-port"},
			help: "Applications connect here. This machine does not need it: it reaches etcd through SSH.",
		},
		{
			label: "Peer port", value: bind(&a.PeerPort), keys: []string{"etcd.peer-port"},
			help: "Members talk to each other here, so it must be open between all the hosts.",
		},
	}
}

func (w *wizard) securityFields() []field {
	return []field{{
		label: "Certificates", value: bind(&w.answers.Security), keys: []string{"tls*"},
		choices: []choice{{answers.NewCA, "TLS, with a new certificate authority", "Both ports require a client certificate, and there is no plain listener."}},
	}}
}

func certificateLines(width int) []string {
	return pairs([][]string{
		{"Authority", "ECDSA P-256, for ten years. Its key stays on this machine."},
		{"Each member", "A server and a peer certificate of its own, for one year."},
		{"You", "An admin client certificate, for one year."},
		{"On the hosts", "etcd runs as an unprivileged user, in a hardened systemd unit."},
	}, width, faint)
}
