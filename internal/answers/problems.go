package answers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/hostlist"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// Problems says what is wrong, by the key of cluster.yaml that the answer goes to. The cluster is
// the one made from these answers: the file's own rules judge it, so the wizard has no second set.
func (a *Answers) Problems(c *spec.Cluster) spec.Problems {
	// First come the mistakes that leave no trace in the file.
	problems := a.hostProblems()
	add := func(key, cause string) { problems = append(problems, spec.Problem{Key: key, Cause: cause}) }
	if a.Discovery == string(spec.DNS) && c.Discovery.Domain == "" {
		add("discovery.domain", "Give the domain that will hold the SRV records.")
	}
	if a.Discovery == string(spec.Service) && c.Discovery.URL == "" {
		add("discovery.url", "Give a client URL of another etcd; no public service is used.")
	}
	if a.Security == OwnCA && c.TLS.CACert == "" {
		add("tls.ca-cert", "Give the path of the CA's certificate.")
	}
	if a.Security == OwnCA && c.TLS.CAKey == "" {
		add("tls.ca-key", "Give the path of the CA's key, which signs the members' certificates.")
	}
	if _, err := a.options(); err != nil {
		add("etcd.options", err.Error())
	}
	problems = append(problems, a.sourceProblems()...)
	problems = append(problems, a.purposeProblems(c)...)
	const notPort = "A port is a number from 1 to 65535."
	switch client, peer := port(a.ClientPort), port(a.PeerPort); {
	case client == 0:
		add("etcd.client-port", notPort)
	case peer == 0:
		add("etcd.peer-port", notPort)
	case client == peer:
		add("etcd.peer-port", "Clients and peers each need a port of their own.")
	}

	var ofFile spec.Problems
	err := c.Validate()
	if err == nil {
		err = engine.CheckOptions(c)
	}
	if err != nil && !errors.As(err, &ofFile) {
		add("", err.Error())
	}
	return slices.Concat(problems, ofFile, engine.CheckCA(c))
}

// HostsProblem says what is wrong with the list of hosts alone.
func (a *Answers) HostsProblem() error {
	if _, err := hostlist.Parse(a.Hosts); err != nil {
		return spec.Problems{{Key: "nodes", Cause: err.Error()}}
	}
	return nil
}

func (a *Answers) hostProblems() (problems spec.Problems) {
	add := func(key, cause string) { problems = append(problems, spec.Problem{Key: key, Cause: cause}) }
	hosts, err := hostlist.Parse(a.Hosts)
	switch names := len(Entries(a.MemberNames)); {
	case len(Entries(a.Hosts)) == 0:
		add("nodes", "Type or paste at least one host; three make a cluster that can lose one.")
	case err != nil:
		add("nodes", err.Error())
	case names > 0 && names != len(hosts):
		add("nodes[0].name", fmt.Sprintf("Give one name for each host (%d, not %d), or none for the usual names.", len(hosts), names))
	}
	if names := len(Entries(a.Hostnames)); names > 0 && names != len(hosts) {
		add("nodes[0].hostname", fmt.Sprintf("Give one DNS name for each host (%d, not %d), or none.", len(hosts), names))
	}
	return problems
}

func (a *Answers) sourceProblems() (problems spec.Problems) {
	add := func(key, cause string) { problems = append(problems, spec.Problem{Key: key, Cause: cause}) }
	switch source := a.EtcdSource(); {
	case a.InContainer():
	case a.Source == FromMirror && !source.IsMirror():
		add("etcd.source", "Give the mirror's URL, starting with https:// or http://.")
	case a.Source == FromLocal && !source.IsLocal():
		add("etcd.source", "Give the path of a release .tar.gz, or of a folder that holds etcd's binaries.")
	}
	if a.AsksVersion() {
		version, err := settings.ParseVersion(strings.TrimSpace(a.Version))
		if err == nil {
			err = version.Supported()
		}
		if err != nil {
			add("etcd.version", err.Error())
		}
	}
	return problems
}

func (a *Answers) purposeProblems(c *spec.Cluster) (problems spec.Problems) {
	if unread := hostlist.Read(a.RunsOn).Unread; a.Purpose != "" && len(unread) > 0 {
		problems = append(problems, spec.Problem{Key: "clients", Cause: unread[0].Reason.Error()})
	}
	if Purpose(a.Purpose) != Kubernetes || len(c.Nodes) == 0 {
		return problems
	}
	member := c.Members()[0]
	version, err := settings.ParseVersion(member.Version)
	// Debian 12 and 13, and Ubuntu 24.04, all package an older one.
	if err == nil && version.Compare(settings.OldestForKubeadm) < 0 || member.Source == spec.Package {
		cause := fmt.Sprintf("kubeadm needs etcd %s or later, which few packages are. Go back, and choose a release such as %s.", settings.OldestForKubeadm, settings.DefaultVersion)
		problems = append(problems, spec.Problem{Key: "auth", Cause: cause})
	}
	return problems
}

// SizeAdvice says what a cluster of n members can lose, and whether n is a poor choice.
func SizeAdvice(n int) (advice string, poor bool) {
	tolerates := (n - 1) / 2
	switch {
	case n == 0:
		return "", false
	case n == 1:
		return "One member cannot survive the loss of its host. Three can lose one.", false
	case n == 2:
		return "Two is an even number: a majority is both members, so losing either stops the cluster. Use one or three.", true
	case n%2 == 0:
		return fmt.Sprintf("%d is an even number: a majority is %d, so the cluster can lose %d, no more than with %d members. Use %d or %d.",
			n, n/2+1, tolerates, n-1, n-1, n+1), true
	case n > 7:
		return fmt.Sprintf("%d members can lose %d, but every write waits for %d. Seven is the usual limit.", n, tolerates, n/2+1), true
	}
	return fmt.Sprintf("%d members: the cluster can lose %d and keep serving.", n, tolerates), false
}
