package plan_test

import (
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	. "etcdwiz/internal/worldtest"
)

func TestDrain(t *testing.T) {
	drain := &jobs.Drain{Nodes: []string{"etcd2"}}
	drained := func(then ...func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) {
			Drain(w.Hosts[1], false)
			for _, change := range then {
				change(w)
			}
		}
	}
	stopThird := func(w *facts.World) { Stop(w.Hosts[2]) }
	tell(t, []story{
		{name: "one of three", job: drain, want: "2:drain", says: "2 of 3 voting"},
		{name: "not one of two", nodes: 2, job: drain, want: "refused quorum", says: "three or more"},
		{name: "not while another is down", then: stopThird, job: drain, want: "refused quorum", says: "no quorum"},
		{name: "a second of five", nodes: 5, then: stopThird, job: drain, want: "2:drain", says: "3 of 5 voting"},
		{name: "twice", then: drained(), job: drain, says: "Nothing to do"},
		{name: "apply leaves it", then: drained(), says: "as it is"},
		{name: "apply restarts no other", then: drained(option), want: "refused drained 10.0.0.12", says: "etcdwiz restart etcd2"},
		{name: "apply starts another", nodes: 5, then: drained(stopThird), want: "3:start | 3:await | finish"},
		{name: "no new CA", then: drained(), job: &jobs.RotateCA{}, want: "refused drained 10.0.0.12", says: "is drained"},
		{name: "restart does not end it unasked", then: drained(stopThird), job: &jobs.Restart{}, want: "3:start | 3:await"},
		{name: "its name ends it", then: drained(), job: &jobs.Restart{Nodes: drain.Nodes}, want: "2:end-drain 2:start | 2:await"},
	})
}

func TestReboot(t *testing.T) {
	turn := func(node string) string {
		return strings.ReplaceAll("N:drain N:run-command N:reboot-host N:end-drain N:start N:await", "N", node)
	}
	reboot := &jobs.Reboot{Run: "patch"}
	// begun is a round in which these hosts were told to reboot, in the boot "old".
	begun := func(age time.Duration, then func(*facts.World), told ...string) func(*facts.World) {
		return func(w *facts.World) {
			round := facts.Round{ID: "round", Began: Now.Add(-age), Nodes: []string{"etcd1", "etcd2", "etcd3"}, Told: map[string]string{}}
			round.Command = w.RoundFor(reboot).Command
			for _, node := range told {
				round.Told[node] = "old"
			}
			w.Nonce = "next"
			Note(w, func(j *facts.Journal) { j.Round = round })
			then(w)
		}
	}
	nothing := func(*facts.World) {}
	whole := "begin-round | " + turn("2") + " | " + turn("3") + " | " + turn("1")
	tell(t, []story{
		{name: "the leader last", then: func(w *facts.World) { w.Nonce = "first" }, job: reboot, want: whole},
		{name: "not while a member is down", then: func(w *facts.World) { Stop(w.Hosts[2]) }, job: reboot, want: "refused quorum"},
		{name: "no host twice", then: begun(time.Hour, nothing, "etcd2"), job: reboot, want: turn("3") + " | " + turn("1"), says: "do not again: etcd2"},
		{name: "a host that is back is started first", then: begun(time.Hour, func(w *facts.World) { Drain(w.Hosts[2], true) }, "etcd2", "etcd3"),
			job: reboot, want: "3:end-drain 3:start 3:await | " + turn("1")},
		{name: "a host that was told and has not rebooted", then: begun(time.Hour, func(w *facts.World) { Drain(w.Hosts[0], true); w.Hosts[0].BootID = "old" }, "etcd1", "etcd2", "etcd3"),
			job: reboot, want: "1:reboot-host 1:end-drain 1:start 1:await"},
		{name: "killed at the very end", then: begun(time.Hour, func(w *facts.World) { w.Laptop.Begun = &jobs.Reboot{Round: "round"} }, "etcd1", "etcd2", "etcd3"), job: reboot},
		{name: "the next patch day", then: begun(time.Hour, nothing, "etcd1", "etcd2", "etcd3"), job: reboot, want: whole},
		{name: "another command runs everywhere", then: begun(time.Hour, nothing, "etcd2"), job: &jobs.Reboot{Run: "other"}, want: whole},
		{name: "a round lapses", then: begun(48*time.Hour, nothing, "etcd2"), job: reboot, want: whole},
	})
}

func TestRenewWithin(t *testing.T) {
	within := func(days int) jobs.Job {
		return &jobs.Renew{Within: time.Duration(days) * 24 * time.Hour}
	}
	tell(t, []story{
		{name: "not yet", nodes: 1, job: within(30), says: "Nothing to do"},
		{name: "due", nodes: 1, job: within(400), want: "issue-admin | 1:write | 1:await"},
		{name: "the admin's alone", nodes: 1, then: func(w *facts.World) { w.Laptop.Admin = ClientChain(w, "root", 48*time.Hour)[0] }, job: within(30), want: "issue-admin"},
	})
}

func TestAPlanForShowNeedsNoState(t *testing.T) {
	show := func(then func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) {
			LoseState(w)
			then(w)
			w.ShowOnly()
		}
	}
	tell(t, []story{
		{name: "nothing to do", file: WithUsers, then: show(func(*facts.World) {}), says: "without the state folder"},
		{name: "new certificates", nodes: 1, then: show(func(w *facts.World) { w.Cluster.TLS.ExtraSANs = []string{"lb"} }), want: "1:write | finish", says: "needs the CA's key"},
	})
}
