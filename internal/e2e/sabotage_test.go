//go:build lab

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// fault is one of the sabotage script's, and what doctor must make of it.
type fault struct {
	name string
	// checks are those of all findings, in order. The first one's summary holds says.
	checks, says string
	// warns means that the cluster works in spite of the fault.
	warns bool
	// byHand is for a fix that needs an edit or a decision, and so has no commands. It does on the
	// host what the words ask for.
	byHand string
	// isSafe means that doctor --fix mends it.
	isSafe bool
}

// status is doctor's exit status with the fault.
func (f fault) status() int {
	if f.warns {
		return 0
	}
	return 1
}

const (
	goodCertificates = "cp -a /root/ssl/. /etc/etcd/ssl; systemctl --no-block restart etcd"
	restartUnit      = "systemctl daemon-reload; systemctl reset-failed etcd; systemctl --no-block restart etcd"
)

// sabotage is a list of faults that run on one cluster, which is mended between them.
type sabotage struct {
	style, series string
	faults        []fault
}

var sabotages = []sabotage{
	{"flags", "3.4", []fault{
		{name: "loopback-only", checks: "advertise", says: "listens on loopback only", isSafe: true},
		{name: "env-and-flag", checks: "settings", says: "both as a flag and as the variable ETCD_NAME", isSafe: true},
		{name: "foreign-ca", checks: "trust", says: "same name, other key", byHand: goodCertificates},
	}},
	{"env", "3.6", []fault{
		{name: "plain-loopback", checks: "exposure", says: "http://127.0.0.1:2379", warns: true,
			byHand: "sed -i 's#http://127.0.0.1#https://127.0.0.1#' /etc/etcd/etcd.conf; systemctl --no-block restart etcd"},
		{name: "literal-quotes", checks: "settings", says: "literal quotes", isSafe: true},
		{name: "no-space", checks: "alarm", says: "NOSPACE"},
		{name: "missing-san", checks: "names", says: "lacks 10.77.0.13", byHand: goodCertificates},
	}},
	{"yaml", "3.6", []fault{
		{name: "yaml-peer-keys", checks: "settings", says: "ignores peer-cert-file", isSafe: true},
		{name: "server-only-usage", checks: "usage", says: "clientAuth", byHand: goodCertificates},
	}},
	{"env", "3.4", []fault{
		{name: "exposed-keys", checks: "exposure exposure", says: "The CA's key", warns: true, byHand: "rm /etc/etcd/ssl/ca-key.pem; chmod o-rwx /etc/etcd/ssl/etcd-key.pem"},
		{name: "expired", checks: "expiry", says: "expired at", byHand: goodCertificates},
		{name: "firewall", checks: "network", says: "firewall blocks port 2380", byHand: "nft delete table inet f"},
		{name: "stale-data", checks: "cluster-id", says: "belongs to another cluster"},
		{name: "name-mismatch", checks: "bootstrap", says: "is called node3"},
	}},
	{"env", "3.6", []fault{
		{name: "missing-workdir", checks: "member", says: "WorkingDirectory=/srv/gone", isSafe: true},
		{name: "half-set-tokens", checks: "member", says: "over its setting auth-token", isSafe: true},
		{name: "few-files", checks: "limits", says: "limit of open files", isSafe: true},
		{name: "locked-database", checks: "locked", says: "holds the lock on /var/lib/etcd/member/snap/db", byHand: "systemctl stop reader"},
		{name: "changed-value", checks: "diverged", says: "differs from the other members'"},
		{name: "unmounted-volume", checks: "volume", says: "is not mounted"},
	}},
	{"env", "3.6", []fault{{name: "small-mtu", checks: "packets", says: "MTU", byHand: "ip link set eth0 mtu 1280; systemctl --no-block restart etcd"}}},
	{"env", "3.6", []fault{{name: "lossy-sender", checks: "packets", says: "that 10.77.0.13 sends", byHand: "nft delete table inet f; systemctl --no-block restart etcd"}}},
}

// furtherSabotages are tried in the sweep only.
var furtherSabotages = []sabotage{
	{"env", "3.6", []fault{
		{name: "useless-cipher", checks: "member", says: "over its setting cipher-suites", isSafe: true},
		{name: "short-start-timeout", checks: "member", says: "its start timed out", byHand: "sed -i /^TimeoutStartSec/d /etc/systemd/system/etcd.service; " + restartUnit},
		{name: "other-allowed-name", checks: "peer-calls", says: "turns away calls", byHand: "sed -i /ALLOWED_CN/d /etc/etcd/etcd.conf; systemctl kill -s KILL etcd; " + restartUnit},
		{name: "metrics-port-taken", checks: "port", says: "Port 2381", byHand: "systemctl stop squatter; " + restartUnit},
		{name: "root-owned-log", checks: "access", says: "has no access to /var/lib/etcd/member/wal/", isSafe: true},
	}},
	{"env", "3.6", []fault{
		{name: "listed-at-client-port", checks: "membership", says: "at https://10.77.0.13:2379"},
		{name: "damaged-log", checks: "member", says: "is damaged"},
		{name: "older-data", checks: "member", says: "as an older copy does"},
	}},
	{"yaml", "3.6", []fault{
		{name: "yaml-text-for-list", checks: "settings", says: "cipher-suites must be a list", byHand: "sed -i /^cipher-suites/d /etc/etcd/etcd.yml; " + restartUnit},
	}},
}

func TestLabDoctorSabotage(t *testing.T) {
	t.Parallel()
	for _, s := range sabotages {
		// Mending the last fault is left to the sweep.
		s.try(t, s.series, len(s.faults)-1)
	}
	tried := []string{"forced-new-cluster"}
	for _, s := range slices.Concat(sabotages, furtherSabotages) {
		for _, f := range s.faults {
			tried = append(tried, f.name)
		}
	}
	list, err := exec.Command("../lab/scripts/sabotage", "list").Output()
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(tried)
	if all := strings.Fields(string(list)); !slices.Equal(tried, slices.Sorted(slices.Values(all))) {
		t.Errorf("the tests have %v, and the script has %v", tried, all)
	}
}

func TestSweepDoctorSabotageOn34(t *testing.T) { tryAndMendAll(t, sabotages, "3.4") }

func TestSweepDoctorSabotageOn36(t *testing.T) { tryAndMendAll(t, sabotages, "3.6") }

func TestSweepDoctorFurtherSabotage(t *testing.T) {
	tryAndMendAll(t, furtherSabotages, "3.6")
	t.Run("forced-new-cluster", forcedNewCluster)
}

func tryAndMendAll(t *testing.T, all []sabotage, series string) {
	for _, s := range all {
		s.try(t, series, len(s.faults))
	}
}

// try has doctor name each fault, and mends the first toMend of them.
func (s sabotage) try(t *testing.T, series string, toMend int) {
	t.Run(s.style+"-"+s.faults[0].name+"-"+series, func(t *testing.T) {
		t.Parallel()
		r, programs := newRig(t, 3), lab.Programs(t, series)
		r.Script("handmade", s.style, programs)
		examineHealthy(r)
		for _, k := range r.all() {
			r.On(k, "cp -a /etc/etcd/ssl /root/ssl")
		}
		for i, f := range s.faults {
			r.story(f.name)
			address := r.Script("sabotage", f.name, programs, "keep")
			findings := diagnoseFault(r, f, address)
			if i < toMend {
				mendFault(r, f, findings)
			}
		}
	})
}

// forcedNewCluster is a fault with findings on every host, since one member has dropped the other two.
func forcedNewCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.Script("handmade", "env", lab.Programs(t, series))
	address := r.Script("sabotage", "forced-new-cluster", lab.Programs(t, series), "keep")
	r.eventually("the dropped members have stopped", func() error {
		return lacks(checksOf(findingsOf(r.doctorHosts())), "force-new-cluster membership membership")
	})
	r.equal("the host", findingsOf(r.doctorHosts())[0].Address, address)

	left := findingsOf(r.doctorHosts("--fix", "--yes").exits(1))
	r.equal("what --fix leaves", checksOf(left), "membership membership")
	r.contains(left[0].String(), "may hold writes that the cluster lacks", "run doctor again for the next")
	runCommands(r, left[0])
	r.eventually("one member is left to mend", func() error {
		left = findingsOf(r.doctorHosts())
		if got := checksOf(left); got != "membership quorum" {
			return fmt.Errorf("doctor finds %s", got)
		}
		return nil
	})
	runCommands(r, left[0])
	awaitHealed(r, "forced-new-cluster")
}

// examineHealthy wants no finding on a hand-made cluster, and no trace of the visit.
func examineHealthy(r *rig) {
	r.t.Helper()
	keyFiles := func() string {
		all := r.exec("sh", "-c", `grep -rls "PRIVATE KEY" . "$HOME" | sort`).stdout
		for _, k := range r.all() {
			all += r.On(k, `grep -rls "PRIVATE KEY" /tmp /var/tmp /dev/shm /home /root | sort`)
		}
		return all
	}
	before := keyFiles()
	r.untouched(func() {
		if findings := findingsOf(r.doctorHosts().exits(0)); len(findings) > 0 {
			r.t.Errorf("a healthy cluster has findings: %v", findings)
		}
	})
	r.equal("files with keys", keyFiles(), before)
	r.equal("the working folder", r.exec("ls", "-A").stdout, "")
}

func diagnoseFault(r *rig, f fault, address string) []finding {
	r.t.Helper()
	res := r.doctorHosts()
	findings := findingsOf(res)
	r.t.Log(f.name, findings)
	severity := "error"
	if f.warns {
		severity = "warning"
	}
	if len(findings) == 0 {
		r.t.Fatalf("%s went unnoticed", f.name)
	}
	if first := findings[0]; checksOf(findings) != f.checks || first.Severity != severity || res.status != f.status() || !strings.Contains(first.Summary, f.says) || len(first.Evidence) == 0 {
		r.t.Errorf("%s: want the checks %q, first a %s with evidence that says %q; got %q and status %d", f.name, f.checks, severity, f.says, checksOf(findings), res.status)
	}
	if slices.ContainsFunc(findings, func(found finding) bool { return found.Address != address }) {
		r.t.Errorf("%s: a finding blames another host than %s", f.name, address)
	}
	if hasCommands := len(findings[0].Commands) > 0; hasCommands != (f.byHand == "") {
		r.t.Errorf("%s: want commands exactly if nothing is left to do by hand; got %q", f.name, findings[0].Commands)
	}
	return findings
}

// onHostAt runs a script as root on the host that has the address.
func onHostAt(r *rig, address, script string) {
	r.t.Helper()
	for _, k := range r.all() {
		if r.Address(k) == address {
			r.On(k, script)
			return
		}
	}
	r.t.Fatalf("no host has the address %q, for: %s", address, script)
}

// mendFault has doctor --fix do what is safe, follows the fixes for the rest, and waits until all is well.
func mendFault(r *rig, f fault, findings []finding) {
	r.t.Helper()
	// Without --yes, it stops at any step that it has.
	asked := r.doctorHosts("--fix")
	if f.isSafe {
		asked.exits(2).says("add --yes")
		r.doctorHosts("--fix", "--yes").exits(0)
	} else {
		asked.exits(f.status()).says("Nothing more is safe")
	}
	switch {
	case f.isSafe:
	case f.byHand != "":
		onHostAt(r, findings[0].Address, f.byHand)
	default:
		for i, found := range findings {
			if i == 0 || found.Severity == "error" {
				runCommands(r, found)
			}
		}
	}
	awaitHealed(r, f.name)
}

func runCommands(r *rig, found finding) {
	r.t.Helper()
	for _, c := range found.Commands {
		onHostAt(r, c.Address, c.Command)
	}
}

// awaitHealed waits until all members of a hand-made cluster serve, and then wants no finding.
func awaitHealed(r *rig, fault string) {
	r.t.Helper()
	r.eventually(fault+" has healed", func() error {
		for _, k := range r.all() {
			if _, err := r.Try(k, `! systemctl list-jobs | grep etcd && cd /etc/etcd/ssl &&
				etcdctl --cacert ca.pem --cert etcd.pem --key etcd-key.pem --endpoints https://`+r.Address(k)+`:2379 --dial-timeout 1s --command-timeout 1s put healed yes`); err != nil {
				return err
			}
		}
		return nil
	})
	if res := r.doctorHosts(); res.status != 0 || len(findingsOf(res)) > 0 {
		r.t.Errorf("%s has healed, and doctor says: %v", fault, findingsOf(res))
	}
}
