package engine

import (
	"reflect"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/worldtest"
)

func TestOnlyAMembersLostHostIsPointedToReplace(t *testing.T) {
	serving := &facts.Host{Node: "etcd1", Address: "a"}
	serving.Etcd.Up, serving.Etcd.Serving, serving.Etcd.Members = true, true, []facts.Member{{Name: "etcd1"}, {Name: "etcd2"}}
	w := facts.World{Hosts: facts.Hosts{serving, {Node: "etcd2", Address: "b"}, {Node: "newcomer", Address: "c"}}}
	findings := facts.Findings{{Check: fleet.CheckSSH, Address: "b"}, {Check: fleet.CheckSSH, Address: "c"}}
	adviseOnLost(w, findings)
	if !strings.Contains(findings[0].Fix, "etcdwiz replace etcd2") || findings[1].Fix != "" {
		t.Errorf("got %+v", findings)
	}
}

func TestLostHostsWithoutAQuorumArePointedToRecover(t *testing.T) {
	w := worldtest.Built(worldtest.Cluster(3))
	worldtest.Stop(w.Hosts[0])
	worldtest.Unplug(w.Hosts[1])
	worldtest.Unplug(w.Hosts[2])
	findings := facts.Findings{{Check: fleet.CheckSSH, Address: w.Hosts[1].Address}}
	adviseOnLost(w, findings)
	if fix := findings[0].Fix; !strings.Contains(fix, "etcdwiz recover") || strings.Contains(fix, "replace") {
		t.Errorf("got %q", fix)
	}
}

func TestWarningsThatARunMendedAreDropped(t *testing.T) {
	mended := facts.Finding{Address: "a", Summary: "a has not moved to TLS yet."}
	slow := facts.Finding{Address: "a", Summary: "The disk is slow."}
	waived := facts.Finding{Address: "b", Summary: "The clock is off.", Waived: true}
	fresh := facts.Finding{Address: "b", Summary: slow.Summary}
	got := stillHolding(facts.Findings{mended, slow, waived}, facts.Findings{fresh, slow})
	if want := (facts.Findings{slow, waived}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
