package plan_test

import (
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

// atStake is what the plan of a job says when it wants a word typed.
func atStake(t *testing.T, w facts.World, kind jobs.Kind) (text string) {
	t.Helper()
	p, err := makePlan(t, w, jobs.New(kind))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range p.Confirmations {
		text += c.Text
	}
	return text
}

func TestARenewalFromAStaleFile(t *testing.T) {
	acme, other := spec.Subject{Organization: "Acme"}, spec.Subject{Organization: "Other"}
	lb := []string{"lb.corp"}
	for name, c := range byKey(map[string]struct {
		// The present certificates were made from the colleague's section.
		colleagues, own spec.TLS
		then            func(*facts.World)
		// change is empty if the renewal must ask nothing.
		change string
	}{
		"the same section":          {colleagues: spec.TLS{Validity: "90d", Subject: acme, ExtraSANs: lb}, own: spec.TLS{Validity: "90d", Subject: acme, ExtraSANs: lb}},
		"another setting":           {then: option},
		"a missing node":            {then: func(w *facts.World) { Drop(w, 3) }},
		"a name that is kept":       {colleagues: spec.TLS{ExtraSANs: lb}},
		"a subject that is kept":    {colleagues: spec.TLS{Subject: acme}},
		"an algorithm that is kept": {colleagues: spec.TLS{Algorithm: "ecdsa-p384"}},
		"the CA's validity":         {own: spec.TLS{CAValidity: "900d"}},
		"a dropped name":            {own: spec.TLS{ExtraSANs: lb}, change: "the name lb.corp"},
		"an old subject":            {colleagues: spec.TLS{Subject: other}, own: spec.TLS{Subject: acme}, change: "the subject O=Acme"},
		"an old algorithm":          {colleagues: spec.TLS{Algorithm: "ecdsa-p384"}, own: spec.TLS{Algorithm: "ecdsa-p256"}, change: "an ecdsa-p256 key"},
		"an old validity":           {own: spec.TLS{Validity: "90d"}, change: "another validity"},
		"the usual validity":        {colleagues: spec.TLS{Validity: "90d"}, change: "another validity"},
		"an old address":            {then: func(w *facts.World) { w.Cluster.Nodes[0].Address = "10.0.1.1" }, change: "the address 10.0.1.1"},
		"a member that has moved to another host": {then: func(w *facts.World) {
			Drop(w, 3)
			w.Departed[0].Name += facts.Former
			Add(w, 3)
		}},
	}) {
		t.Run(name, func(t *testing.T) {
			cluster := Cluster(3)
			cluster.TLS = c.colleagues
			w := certify(t, cluster).World
			w.Cluster.TLS = c.own
			if c.then != nil {
				c.then(&w)
			}
			if text := atStake(t, w, jobs.RenewKind); text != "" {
				t.Errorf("with a file that is not stale, the plan asks: %s", text)
			}
			colleagueApplied(&w)
			text := atStake(t, w, jobs.RenewKind)
			_, change, _ := strings.Cut(strings.TrimSuffix(text, "."), "certificates get ")
			if change != c.change || (text == "") != (c.change == "") {
				t.Errorf("the plan asks %q, and the change is %q", text, c.change)
			}
		})
	}
}

func TestARestoreNamesWhatAStaleFileDoesToCertificates(t *testing.T) {
	w := certify(t, Cluster(3)).World
	snapshot(&w)
	colleagueApplied(&w)
	w.Cluster.TLS.ExtraSANs = []string{"lb.corp"}
	if text := atStake(t, w, jobs.RestoreKind); !strings.Contains(text, "the name lb.corp") {
		t.Errorf("the plan asks %q", text)
	}
}

func TestARenewalNotesTheFileThatChangesCertificates(t *testing.T) {
	const writes = "1:write 2:write 3:write | 1:await 2:await 3:await"
	for name, c := range byKey(map[string]struct {
		edit  spec.TLS
		stale bool
		want  string
	}{
		"another validity":            {edit: spec.TLS{Validity: "90d", ExtraSANs: []string{"lb.corp"}}, want: "issue-admin | note-file | " + writes},
		"a name less":                 {want: "issue-admin | note-file | " + writes},
		"not for an edit elsewhere":   {edit: spec.TLS{ExtraSANs: []string{"lb.corp"}}, want: "issue-admin | " + writes},
		"not for a file that's stale": {edit: spec.TLS{Validity: "90d"}, stale: true, want: "issue-admin | " + writes},
	}) {
		t.Run(name, func(t *testing.T) {
			cluster := Cluster(3)
			cluster.TLS.ExtraSANs = []string{"lb.corp"}
			w := certify(t, cluster).World
			w.Cluster.TLS = c.edit
			colleagueApplied(&w)
			if !c.stale {
				w.Laptop.Seen = []string{Reassess(w).Journal.File}
			}
			if got := outline(sure(makePlan(t, w, &jobs.Renew{}))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
