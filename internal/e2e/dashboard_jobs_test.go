//go:build lab

package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// TestLabDashboardJobs does an operator's later jobs by keyboard alone, with a client at work.
func TestLabDashboardJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.file.Nodes = r.file.Nodes[:3]
	r.file.Etcd["options"] = keys{"quota-backend-bytes": 16 << 20}
	r.save()
	r.apply()
	term := r.open()
	term.sees("3 of 3 voting")

	enterMendsNoSpace(r, term)
	deadHostIsReplaced(r, term)
	newestBackupIsRestored(r, term)

	r.story("an error is found in a member's log")
	r.On(1, "systemctl kill --signal KILL etcd")
	term.press("1l")
	term.sees("[6 Log]", "etcd1 ", "every level")
	term.press("ee/killed" + enter)
	term.sees("only errors", "status=9/KILL")
	r.awaitHealthy()

	r.story("a shell opens on the selected host")
	term.press("1s")
	term.sees("ops@")
	term.press("touch /tmp/visited; exit" + enter)
	term.sees("[1 Members]")
	r.On(1, "test -e /tmp/visited")

	lostHostsAreReplacedAfterRecovery(r, term)
	newUserConnects(r, term)
}

func enterMendsNoSpace(r *rig, term *terminal) {
	r.story("Enter alone mends NOSPACE")
	r.exec("sh", "-c", `eval "$(etcdwiz env)"; while head -c 700000 /dev/zero | etcdctl put /large; do :; done`).exits(0)
	term.sees("✗ read-only: the alarm NOSPACE stops all writes")
	r.run("status").exits(1).says("read-only")
	term.press("d")
	term.sees("Checked at", "enter defragment")
	term.pressEnterAnew()
	term.sees("Clear the alarm NOSPACE")
	term.pressEnterAnew()
	term.sees("Every member is defragmented")
	r.put("writes", "work")
	term.press(esc)
	term.sees("[2 Findings")
}

func deadHostIsReplaced(r *rig, term *terminal) {
	r.story("a dead host is replaced")
	w := r.writer()
	r.Crash(3)
	term.press("d")
	term.sees("enter replace")
	term.pressEnterAnew()
	term.sees("Which host should take its place?")
	term.press("ops@" + r.Address(4) + enter)
	term.sees("Where do its peers reach the new host?")
	term.pressEnterAnew()
	term.sees("has etcd3 at " + r.Address(4))
	term.pressEnterAnew()
	term.sees("enter dashboard")
	term.press(esc)
	term.sees("[2 Findings")
	r.contains(r.read("cluster.yaml"), r.Address(4))
	w.check("replace")
	w.stop()
}

func newestBackupIsRestored(r *rig, term *terminal) {
	r.story("the newest backup is restored")
	for _, value := range []string{"older", "newest"} {
		r.put("kept", value)
		term.press("b")
		term.sees("SHA-256 is verified")
		term.press(esc)
		term.sees("5 Backups")
	}
	r.put("kept", "a mistake")
	term.press("5")
	term.sees("enter restore")
	term.pressEnterAnew()
	term.sees("go back to the snapshot")
	term.pressEnterAnew()
	term.sees("The live cluster:", "enter restore")
	term.pressEnterAnew()
	term.sees("Type prod")
	term.press("prod" + enter)
	term.sees("is restored")
	r.equal("the key", r.get("kept"), "newest")
	term.press(esc)
	term.sees("before restore")
}

func lostHostsAreReplacedAfterRecovery(r *rig, term *terminal) {
	r.story("the quorum is lost, and regained from the survivor")
	r.Crash(2)
	r.Crash(4)
	term.sees("✗ no quorum")
	term.press(":recover" + enter)
	term.sees("Lost")
	term.pressEnterAnew()
	term.sees("enter recover")
	term.pressEnterAnew()
	for _, word := range []string{"prod", "etcd2", "etcd3"} {
		term.sees("Type " + word)
		term.press(word + enter)
	}
	term.sees("is recovered")

	r.story("both lost members get new hosts")
	r.Add(5)
	r.Add(6)
	term.press(esc)
	term.sees("no SSH to etcd2 and etcd3")
	term.press("d")
	term.sees("enter replace")
	term.pressEnterAnew()
	term.sees("Which hosts should take their places")
	term.press("ops@" + r.Address(5) + "-" + r.Address(6) + enter)
	term.sees("Where do its peers reach")
	term.pressEnterAnew()
	term.sees("enter replace", "Install etcd")
	term.pressEnterAnew()
	term.sees("enter dashboard")
	term.press(esc)
	term.sees("[2 Findings")
	r.must("status").says("3 of 3 voting")
	r.equal("the key", r.get("kept"), "newest")
}

func newUserConnects(r *rig, term *terminal) {
	r.story("a new user's settings work, and its password shows only on request")
	term.resize(160, 45)
	term.press("3a")
	term.sees("Who is the new user")
	term.press("billing\t/billing/\t\t" + right + enter)
	term.sees("gains the user billing")
	term.pressEnterAnew()
	term.sees("How billing connects", "billing:••••")
	password := strings.TrimSpace(r.exec("sh", "-ec", `eval "$(etcdwiz env --client billing)"; echo "${ETCDCTL_USER#*:}"`).exits(0).stdout)
	if password == "" || strings.Contains(term.output(), password) {
		r.t.Fatalf("the password %q was drawn unasked", password)
	}
	term.press("v")
	settings := regexp.MustCompile(`export .*`).FindAllString(term.sees(password), -1)
	r.exec("sh", "-ec", strings.Join(settings, "\n")+"\netcdctl put /billing/open yes").exits(0)
	term.press("q")
	term.exits(0)
	if strings.Contains(term.screen(), password) {
		r.t.Fatalf("the password stays in the terminal:\n%s", term.screen())
	}
}
