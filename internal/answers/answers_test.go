package answers

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"etcdwiz/internal/spec"
)

func build(a Answers) *spec.Cluster {
	return a.Cluster(&spec.Cluster{}, func(host spec.SSH) Found {
		if host.Host == "alias" {
			return Found{Address: "10.0.0.3"}
		}
		return Found{}
	})
}

func typical() Answers {
	a := Defaults(&spec.Cluster{})
	a.Hosts = "ops@10.0.0.1, ops@[2001:db8::2]:2222; ops@alias"
	return a
}

func TestDefaultsMakeAShortValidFile(t *testing.T) {
	a := typical()
	want := &spec.Cluster{
		Version: 1, Name: "etcd", SSH: spec.SSH{User: "ops"},
		Nodes: []spec.Node{
			{Name: "etcd1", Address: "10.0.0.1"},
			{Name: "etcd2", Address: "2001:db8::2", SSH: spec.SSH{Port: 2222}},
			{Name: "etcd3", Address: "10.0.0.3", SSH: spec.SSH{Host: "alias"}},
		},
		Discovery: spec.Discovery{Mode: spec.Static},
		Etcd:      spec.Etcd{Version: a.Version, Source: spec.Release},
	}
	got := build(a)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if problems := a.Problems(got); len(problems) > 0 {
		t.Error(problems)
	}
}

// The engine keeps a connection by its target, so the wizard must dial what the file will say.
func TestTargetsAreThoseOfTheFile(t *testing.T) {
	a := typical()
	a.SSHKey, a.Jump = " keys/id ", "me@bastion"
	hosts := a.Listed()
	for i, m := range build(a).Members() {
		if got := a.Target(&spec.Cluster{}, hosts[i]); got != m.SSH {
			t.Errorf("dials %+v, and the file says %+v", got, m.SSH)
		}
	}
}

func TestProblemsNameTheKey(t *testing.T) {
	for _, test := range []struct {
		key, cause string
		change     func(*Answers)
	}{
		{"nodes", "at least one", func(a *Answers) { a.Hosts = " ,\n" }},
		{"nodes", "twice", func(a *Answers) { a.Hosts = "a a" }},
		{"name", "", func(a *Answers) { a.Name = "two words" }},
		{"nodes[0].name", "3, not 2", func(a *Answers) { a.MemberNames = "a,b" }},
		{"nodes[2].address", "duplicate", func(a *Answers) {
			a.SetAddress(spec.SSH{User: "ops", Host: "alias"}, Address{Choice: OtherAddress, Other: "10.0.0.1"})
		}},
		{"etcd.source", "URL", func(a *Answers) { a.Source, a.Mirror = FromMirror, "mirror.example" }},
		{"etcd.source", "path", func(a *Answers) { a.Source = FromLocal }},
		{"etcd.version", "three numbers", func(a *Answers) { a.Version = "3.6" }},
		{"etcd.version", "older", func(a *Answers) { a.Version = "2.3.8" }},
		{"auth", "kubeadm needs", func(a *Answers) { a.Purpose, a.Version = string(Kubernetes), "3.5.23" }},
		{"clients", "range", func(a *Answers) { a.Purpose, a.RunsOn = string(Patroni), "db[3-1]" }},
		{"etcd.data-dir", "", func(a *Answers) { a.DataDir = "data" }},
		{"nodes[0].hostname", "3, not 1", func(a *Answers) { a.Hostnames = "a.corp" }},
		{"discovery.domain", "Give the domain", func(a *Answers) { a.Discovery = "dns" }},
		{"discovery.url", "no public service", func(a *Answers) { a.Discovery = "service" }},
		{"tls.ca-key", "path", func(a *Answers) { a.Security, a.CACert = OwnCA, "ca.pem" }},
		{"tls.validity", "lifetime", func(a *Answers) { a.Validity = "soon" }},
		{"etcd.options.heartbeat-interval", "five times", func(a *Answers) { a.Options = "heartbeat-interval=500" }},
		{"etcd.options", "name=value", func(a *Answers) { a.Options = "log-level debug" }},
		{"etcd.client-port", "65535", func(a *Answers) { a.ClientPort = "65536" }},
		{"etcd.peer-port", "of their own", func(a *Answers) { a.PeerPort = "2379" }},
	} {
		t.Run(test.key+" "+test.cause, func(t *testing.T) {
			a := typical()
			test.change(&a)
			if got := a.Problems(build(a)); len(got) == 0 || got[0].Key != test.key || !strings.Contains(got[0].Cause, test.cause) {
				t.Errorf("want %s: %s; got %v", test.key, test.cause, got)
			}
		})
	}
}

func TestADraftKeepsUnfinishedAnswers(t *testing.T) {
	a := typical()
	a.PeerPort, a.Name = "23x", ""
	a.SetAddress(spec.SSH{Host: "alias"}, Address{Choice: OtherAddress, Other: "10.0."})
	data, err := a.Encode()
	if err != nil {
		t.Fatal(err)
	}
	got := Defaults(&spec.Cluster{})
	if err := got.Restore(data); err != nil || !reflect.DeepEqual(got, a) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []string{"", `{"format":1,"name":"x","hosts":3}`, `{"format":2,"name":"x"}`} {
		t.Run(fmt.Sprintf("%q", bad), func(t *testing.T) {
			if err := got.Restore([]byte(bad)); err == nil || !reflect.DeepEqual(got, a) {
				t.Errorf("%q gave %+v, %v", bad, got, err)
			}
		})
	}
}

func TestAnswersToChoicesNotTakenStayOutOfTheFile(t *testing.T) {
	a := typical()
	want := build(a)
	a.Rendezvous = Rendezvous{Domain: "corp", ServiceName: "x", ServiceURL: "http://a:1", ServiceKey: "k"}
	a.CACert, a.CAKey, a.BinDir = "ca.pem", "ca.key", "/opt/bin"
	a.SetAddress(spec.SSH{User: "ops", Host: "alias"}, Address{Listen: "10.9.9.9"})
	if got := build(a); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestSizeAdvice(t *testing.T) {
	for n, want := range map[int]string{1: "cannot survive", 2: "even", 3: "lose 1", 4: "lose 1, no more than with 3", 7: "lose 3", 9: "Seven"} {
		t.Run(fmt.Sprint(n, " members"), func(t *testing.T) {
			if advice, poor := SizeAdvice(n); !strings.Contains(advice, want) || poor != (n%2 == 0 || n > 7) {
				t.Errorf("%d: %q, %v", n, advice, poor)
			}
		})
	}
}

func TestPresetsListTheirProgram(t *testing.T) {
	for _, test := range []struct {
		purpose      Purpose
		runsOn, want string
	}{
		{Kubernetes, "", "auth false []"},
		{Kubernetes, "cp[1-2]", "auth false [kube-apiserver on cp1 kube-apiserver on cp2]"},
		{Patroni, "", "auth true []"},
		{Patroni, "pg@db1, db2", "auth true [patroni on db1 patroni on db2]"},
		{OtherPurpose, "left over", "auth false []"},
	} {
		a := typical()
		a.Purpose, a.RunsOn = string(test.purpose), test.runsOn
		c := build(a)
		got := fmt.Sprint("auth ", c.Auth.On(), c.ClientHosts())
		if got != test.want || len(a.Problems(c)) > 0 || PurposeOf(c) != test.purpose {
			t.Errorf("%q on %q: got %s for %q, with the problems %v", test.purpose, test.runsOn, got, PurposeOf(c), a.Problems(c))
		}
	}
}
