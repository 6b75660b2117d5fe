package plan_test

import (
	"crypto/x509"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

const roll = "2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart"

func askForPeerName(w *facts.World) {
	w.Cluster.Etcd.Options = spec.Options{{Name: settings.AllowedPeerName, Value: "peer"}}
}

func TestClosingThePeerPorts(t *testing.T) {
	const closes = "2:write 3:write 1:write | " + roll + " | finish"
	open := func(then func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) { OpenPeerPorts(w); then(w) }
	}
	withoutKey := func(w *facts.World) { w.Laptop.CanSign = false }
	tell(t, []story{
		{name: "all get the name before one asks for it", then: OpenPeerPorts, want: closes, says: `lacks the common name "etcdwiz-peer:prod"`, never: "--confirm"},
		{name: "a connected client is not at stake", then: open(func(w *facts.World) { Connect(w, "10.0.0.11:2379") }), want: closes, never: "--confirm"},
		{name: "killed once all have the name", then: func(w *facts.World) { Unset(w, settings.AllowedPeerName) }, want: roll + " | finish"},
		{name: "without the CA's key", then: open(withoutKey), says: "with the CA's key"},
		{name: "beside a drained member", then: open(func(w *facts.World) { Drain(w.Hosts[2], false) }), says: "every member in service"},
		{name: "beside one that is out of reach", then: func(w *facts.World) { Unset(w, settings.AllowedPeerName); Unplug(w.Hosts[2]) }, says: "every member in service"},
		{name: "not while a rotation rests", then: func(w *facts.World) { Rest(w, true); OpenPeerPorts(w) }, says: "after the CA rotation"},
		{name: "an adopted cluster is left alone", file: adopted},
		{name: "unless its file asks", file: adopted, then: askForPeerName, want: closes},
		{name: "which needs the key", file: adopted, then: func(w *facts.World) { askForPeerName(w); withoutKey(w) }, want: "refused ca", says: "adopt --ca-key"},
		{name: "another name goes by way of none", then: askForPeerName, want: roll + " | " + closes},
	})
}

// TestNoMemberAsksForANameThatAnotherLacks follows each plan's writes, in a cluster whose peer ports are open.
func TestNoMemberAsksForANameThatAnotherLacks(t *testing.T) {
	for _, c := range []struct {
		name   string
		job    jobs.Job
		then   func(*facts.World)
		closes bool
	}{
		{"a stopped member", &jobs.Apply{}, func(w *facts.World) { Stop(w.Hosts[1]) }, true},
		{"another setting", &jobs.Apply{}, option, true},
		{"a newcomer", &jobs.Apply{}, func(w *facts.World) { Add(w, 4) }, true},
		{"an exchange", &jobs.Apply{}, func(w *facts.World) { Add(w, 4); Drop(w, 3) }, true},
		{"a replacement", &jobs.Replace{Nodes: []string{"etcd2"}}, func(w *facts.World) { Wipe(w.Hosts[1]) }, true},
		{"a rotation", &jobs.RotateCA{}, func(*facts.World) {}, true},
		{"a renewal", &jobs.Renew{}, func(*facts.World) {}, false},
		{"a recovery without the key", &jobs.Recover{}, func(w *facts.World) {
			w.Laptop.CanSign = false
			Stop(w.Hosts[0])
			Wipe(w.Hosts[1])
			Wipe(w.Hosts[2])
		}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := Built(Cluster(3))
			OpenPeerPorts(&w)
			c.then(&w)
			p, err := makePlan(t, w, c.job)
			if err != nil {
				t.Fatal(err)
			}
			lacking := map[string]bool{"etcd1": true, "etcd2": true, "etcd3": true}
			asking := map[string]bool{}
			for _, step := range p.Steps {
				if step.Action == plan.Action(plan.Uninstall{}) {
					delete(lacking, step.Node)
				}
				write, _ := step.Action.(plan.Write)
				for _, leaf := range write.Leaves {
					if leaf.Port == settings.PeerPort && leaf.CommonName == "etcdwiz-peer:prod" {
						delete(lacking, step.Node)
					} else if leaf.Port == settings.PeerPort {
						lacking[step.Node] = true
					}
				}
				for _, file := range write.Files {
					if strings.Contains(string(file.Content), "ALLOWED_CN") {
						asking[step.Node] = true
					}
				}
				if len(asking) > 0 && len(lacking) > 0 {
					t.Fatalf("%v ask for the name that %v lack, in %s", asking, lacking, outline(p))
				}
			}
			if closes := len(asking) == len(w.Cluster.Nodes); closes != c.closes {
				t.Errorf("%v ask for the name, in %s", asking, outline(p))
			}
		})
	}
}

func TestMembersTrustTheSigningCAAlone(t *testing.T) {
	trustsMore := func(w *facts.World) { TrustAnotherCA(w) }
	tell(t, []story{
		{name: "the others go", then: trustsMore, want: roll + " | finish", says: "tls.extra-cas", never: "--confirm"},
		{name: "a connected client is named", then: func(w *facts.World) { trustsMore(w); Connect(w, "10.0.0.11:2379") },
			want: roll + " | finish", says: "cut off 10.0.9.1"},
		{name: "an issued one is not at stake", then: func(w *facts.World) { trustsMore(w); Issue(w, "app", 0) }, want: roll + " | finish", never: "cut off"},
		{name: "the file asks for more", then: func(w *facts.World) {
			other := TrustAnotherCA(w)
			w.Laptop.ExtraCAs = []*x509.Certificate{other.Certificate, w.Laptop.CA}
		}},
	})
}

func TestARecoveryTakesNoTrustAway(t *testing.T) {
	w := Built(Cluster(3))
	TrustAnotherCA(&w)
	Stop(w.Hosts[0])
	Wipe(w.Hosts[1])
	Wipe(w.Hosts[2])
	p, err := makePlan(t, w, &jobs.Recover{})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range p.Steps {
		if write, _ := step.Action.(plan.Write); write.Trust != nil {
			t.Errorf("%s gets another CA file", step.Node)
		}
	}
}
