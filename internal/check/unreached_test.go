package check_test

import (
	"strings"
	"testing"

	"etcdwiz/internal/checkname"
	. "etcdwiz/internal/worldtest"
)

func TestOnlyAMembersLostHostIsPointedToReplace(t *testing.T) {
	w := Built(Cluster(3))
	Unplug(w.Hosts[1])
	Unplug(Add(&w, 4))
	findings := only(t, w, checkname.SSH)
	if !strings.Contains(findings[0].Fix.String(), "etcdwiz replace etcd2") || strings.Contains(findings[1].Fix.String(), "replace") {
		t.Errorf("got %+v", findings)
	}
}

func TestLostHostsWithoutAQuorumArePointedToRecover(t *testing.T) {
	w := Built(Cluster(3))
	Stop(w.Hosts[0])
	Unplug(w.Hosts[1])
	Unplug(w.Hosts[2])
	if fix := only(t, w, checkname.SSH)[0].Fix.String(); !strings.Contains(fix, "etcdwiz recover") || strings.Contains(fix, "replace") {
		t.Errorf("got %q", fix)
	}
}
