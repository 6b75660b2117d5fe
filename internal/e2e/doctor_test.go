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

const goodCertificates = "cp -a /root/ssl/. /etc/etcd/ssl; systemctl --no-block restart etcd"

// Each list runs on one cluster, which is mended between faults.
var sabotages = []struct {
	style, series string
	faults        []fault
}{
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
		{name: "exposed-keys", checks: "exposure exposure", says: "The CA's key", warns: true, byHand: "rm /etc/etcd/ssl/ca-key.pem; chmod 600 /etc/etcd/ssl/etcd-key.pem"},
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

func TestLabDoctorSabotage(t *testing.T) {
	t.Parallel()
	doctorSabotage(t, false)
}

func TestSweepDoctorSabotage(t *testing.T) { doctorSabotage(t, true) }

// doctorSabotage tries each fault on one release series, or in the sweep on two.
func doctorSabotage(t *testing.T, sweep bool) {
	var tried []string
	for _, s := range sabotages {
		for _, f := range s.faults {
			tried = append(tried, f.name)
		}
		for _, version := range []string{"3.4", "3.6"} {
			if version != s.series && !sweep {
				continue
			}
			t.Run(s.style+"-"+s.faults[0].name+"-"+version, func(t *testing.T) {
				t.Parallel()
				r, programs := newRig(t, 3), lab.Programs(t, version)
				r.Script("handmade", s.style, programs)
				r.examineHealthy()
				for _, k := range r.all() {
					r.On(k, "cp -a /etc/etcd/ssl /root/ssl")
				}
				for i, f := range s.faults {
					r.story(f.name)
					address := r.Script("sabotage", f.name, programs, "keep")
					findings := r.diagnose(f, address)
					if i < len(s.faults)-1 || sweep {
						r.mend(f, findings)
					}
				}
			})
		}
	}
	list, err := exec.Command("../lab/scripts/sabotage", "list").Output()
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(tried)
	if all := strings.Fields(string(list)); !slices.Equal(tried, slices.Sorted(slices.Values(all))) {
		t.Errorf("tried %v, and the script has %v", tried, all)
	}
}

// doctorHosts runs doctor with no cluster file.
func (r *rig) doctorHosts(flags ...string) result {
	r.t.Helper()
	args := append([]string{"doctor", "--json"}, flags...)
	for _, k := range r.all() {
		args = append(args, "ops@"+r.Address(k))
	}
	return r.run(args...)
}

// findingsOf leaves out the warnings that depend on the machine's load, or on how often the test has restarted members.
// TestLabRisks covers those.
func findingsOf(res result) []finding {
	res.rig.t.Helper()
	return slices.DeleteFunc(decode[report](res).Findings, func(f finding) bool {
		return slices.Contains([]string{"fsync", "slow-disk", "slow-link", "elections"}, f.Check)
	})
}

func (f finding) String() string {
	return fmt.Sprintf("\n%s [%s] %s: %s\n  %s\n  fix: %s", f.Severity, f.Check, f.Address, f.Summary, strings.Join(f.Evidence, "\n  "), f.Fix)
}

func checksOf(findings []finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Check)
	}
	return strings.Join(names, " ")
}

// examineHealthy wants no finding on a hand-made cluster, and no trace of the visit.
func (r *rig) examineHealthy() {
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

func (r *rig) diagnose(f fault, address string) []finding {
	r.t.Helper()
	res := r.doctorHosts()
	findings := findingsOf(res)
	r.t.Log(f.name, findings)
	severity, status := "error", 1
	if f.warns {
		severity, status = "warning", 0
	}
	if len(findings) == 0 {
		r.t.Fatalf("%s went unnoticed", f.name)
	}
	if first := findings[0]; checksOf(findings) != f.checks || first.Severity != severity || res.status != status || !strings.Contains(first.Summary, f.says) || len(first.Evidence) == 0 {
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
func (r *rig) onHostAt(address, script string) {
	r.t.Helper()
	for _, k := range r.all() {
		if r.Address(k) == address {
			r.On(k, script)
			return
		}
	}
	r.t.Fatalf("no host has the address %q, for: %s", address, script)
}

// mend follows the fixes, and waits until all members serve and doctor finds no error.
func (r *rig) mend(f fault, findings []finding) {
	r.t.Helper()
	switch {
	case f.isSafe:
		r.doctorHosts("--fix").exits(2).says("add --yes")
		r.doctorHosts("--fix", "--yes").exits(0)
	case f.byHand != "":
		r.onHostAt(findings[0].Address, f.byHand)
	default:
		// Without --yes, it would stop at any step that it had.
		r.doctorHosts("--fix").exits(1).says("Nothing more is safe")
		for i, found := range findings {
			if i > 0 && found.Severity != "error" {
				continue
			}
			for _, c := range found.Commands {
				r.onHostAt(c.Address, c.Command)
			}
		}
	}
	r.eventually(f.name+" has healed", func() error {
		for _, k := range r.all() {
			if _, err := r.Try(k, `! systemctl list-jobs | grep etcd && cd /etc/etcd/ssl &&
				etcdctl --cacert ca.pem --cert etcd.pem --key etcd-key.pem --endpoints https://`+r.Address(k)+`:2379 --dial-timeout 1s --command-timeout 1s put healed yes`); err != nil {
				return err
			}
		}
		return nil
	})
	if res := r.doctorHosts(); res.status != 0 || len(findingsOf(res)) > 0 {
		r.t.Errorf("%s has healed, and doctor says: %v", f.name, findingsOf(res))
	}
}

func TestLabPreflight(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.file.Nodes[2].Address, r.file.Nodes[2].SSH = "10.77.0.99", keys{"host": r.Address(3)}
	r.save()
	r.On(1, "nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; add rule inet f in tcp dport 2380 drop'")
	r.On(1, "mkdir /var/lib/etcd; mount -t tmpfs -o size=1m none /var/lib/etcd")
	r.On(2, "systemd-run --unit squatter systemd-socket-activate --accept -l 2379 true; until ss -Hltn | grep -q :2379; do sleep 0.1; done")
	r.On(2, "mkdir -p /var/lib/etcd/member/wal; echo old >/var/lib/etcd/member/wal/0000000000000000-0000000000000000.wal")

	r.story("all failures come together, and nothing is installed")
	r.untouched(func() {
		findings := findingsOf(r.run("apply", "--yes", "--json").exits(1))
		t.Log(findings)
		var errors []string
		for _, f := range findings {
			errors = append(errors, f.Severity+" "+f.Check+" "+f.Address)
		}
		r.equal("the findings", strings.Join(errors, "\n"), strings.Join([]string{
			"error old-data 10.77.0.12", "error disk-space 10.77.0.11", "error mount 10.77.0.11",
			"error address 10.77.0.99", "error port 10.77.0.12", "error network 10.77.0.11",
		}, "\n"))
	})

	r.story("a firewall that rejects is told from a port that is still closed")
	const reject = "nft 'add table inet f; flush table inet f; add chain inet f in { type filter hook input priority 0; }; add rule inet f in ip saddr 10.77.0.13 tcp dport 2380 reject with tcp reset'"
	r.file.Nodes[2] = r.node(3)
	r.save()
	r.On(1, reject+"; umount /var/lib/etcd")
	r.On(2, "rm -r /var/lib/etcd")
	r.run("apply", "--yes").exits(1).says("A firewall blocks port 2380 of 10.77.0.11 from 10.77.0.13.")

	r.story("a waived check still shows")
	r.On(1, "nft delete table inet f")
	t.Log(r.run("plan", "--skip-check", "port").says("Port 2379 on 10.77.0.12 is taken", "waived"))

	r.story("a failed apply names the cause")
	findings := findingsOf(r.run("apply", "--yes", "--json", "--skip-check", "port").exits(1))
	t.Log(findings)
	cause := findings[max(0, slices.IndexFunc(findings, func(f finding) bool { return f.Severity == "error" }))]
	r.equal("the first error", cause.Severity+" "+cause.Check+" "+cause.Address, "error port 10.77.0.12")

	r.story("a cluster that etcdwiz built has no finding")
	r.On(2, "systemctl stop squatter")
	r.apply()
	r.untouched(func() {
		for _, res := range []result{r.must("doctor", "--json"), r.doctorHosts().exits(0)} {
			r.equal("the checks in "+res.String(), checksOf(findingsOf(res)), "")
		}
	})

	r.story("a firewall that rejects the calls to a running member")
	r.On(1, reject)
	r.run("doctor").exits(1).says("A firewall blocks port 2380 of 10.77.0.11 from 10.77.0.13.")
}

func TestLabDoctorMendsItsOwnCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.save()
	r.apply()
	w := r.writer()
	r.On(1, "chmod 644 /etc/etcd/pki/peer.key")
	r.On(2, "echo ETCD_HEARTBEAT_INTERVAL=often >>/etc/etcd/etcd.env; systemctl stop etcd")

	r.story("a file with edits of its own is not applied")
	r.file.Etcd["options"] = keys{"snapshot-count": 5000}
	r.save()
	r.run("doctor", "--fix", "--yes").exits(1).says("Nothing more is safe", "Run etcdwiz apply")
	r.contains(r.On(1, "stat -c %a /etc/etcd/pki/peer.key; cat /var/lib/etcdwiz/mended/*/modes"), "600 644 etcd:etcd /etc/etcd/pki/peer.key")

	r.story("one key on the dashboard mends the rest")
	delete(r.file.Etcd, "options")
	r.save()
	term := r.open()
	term.sees("degraded")
	term.press("d")
	term.sees("heartbeat-interval", "f fix")
	term.press("f")
	term.sees("Write etcd.env", "enter fix")
	r.eventually("the plan is accepted and run", func() error {
		// An Enter that comes at once is taken for one that was held down.
		term.press(enter)
		return lacks(r.run("status").stdout, "3 of 3 voting")
	})
	r.must("history").says("doctor --fix etcd1 done")
	w.check("doctor --fix")
}
