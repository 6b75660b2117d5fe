//go:build lab

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"etcdwiz/internal/lab"
)

// TestLabScreens goes by keyboard from an empty folder to the dashboard, and through two outages.
// It times the dashboard, so it does not run beside other tests.
func TestLabScreens(t *testing.T) {
	r := newRig(t, 3)
	source := lab.Programs(t, series)
	hosts := fmt.Sprintf("ops@%s, ops@%s\nroot@%s\n", r.Address(1), r.Address(2), r.Address(3))

	r.story("a wizard closed half-way reopens with its answers")
	term := r.open("--etcd-source", source)
	term.complete("Which hosts")
	term.paste(hosts)
	term.complete(r.Address(3)+" ✓ connected", "can lose 1")
	term.press(enter)
	term.complete("● Discovery")
	term.press("\x15kept") // ctrl+u, then a name
	term.sees("Cluster name kept")
	term.press(enter)
	term.sees("● etcd")
	if !colour.MatchString(term.output()) {
		t.Fatal("the wizard has no colour even without NO_COLOR")
	}
	if fixed := fixedColour.FindString(term.output()); fixed != "" {
		t.Fatalf("the wizard draws with %q, which may not show on a light background", fixed)
	}
	r.check(term.cmd.Process.Kill())
	term.exits(-1)
	r.env = append(r.env, "NO_COLOR=1")
	term = r.open()
	term.complete("Your earlier answers are back", "ops@"+r.Address(1), "ops@"+r.Address(2), "root@"+r.Address(3)+" ✓ connected")
	term.press(enter)
	term.sees("● Discovery", "Cluster name kept")
	term.press(enter)
	term.sees("● etcd", source)
	term.press(esc)
	term.sees("● Discovery", "Cluster name kept")
	term.press(ctrlC)
	term.exits(130)

	r.story("from an empty folder, Enter alone leads to the dashboard")
	r.dir = t.TempDir()
	term = r.open("--etcd-source", source)
	term.sees("Which hosts")
	term.paste(hosts)
	term.sees(r.Address(3) + " ✓ connected")
	screens := [][]string{
		{"● Discovery", "Member names"}, {"● etcd", "Data folder", "Peer port"}, {"● Security", "client certificate"},
		{"● Checks", "FSYNC", r.Address(3) + " Debian"}, {"● Review", "Install etcd"}, {"is healthy"}, {"● healthy", "3 of 3 voting, can lose 1", "leader", "FSYNC p99"},
	}
	if len(screens) > 8 {
		t.Fatal("more than 8 presses of Enter")
	}
	for _, wanted := range screens {
		term.press(enter)
		term.complete(wanted...)
		term.survivesResize(wanted...)
	}
	r.contains(r.read("cluster.yaml"), r.Address(1), r.Address(2), r.Address(3))
	r.oneCluster()
	r.settled()

	dashboardShowsOutages(r, term)

	r.story("a member's details and log")
	term.press(enter)
	term.complete("Member ID", r.Address(1)+":2380")
	term.press("l")
	term.complete("info")
	term.press(esc)
	term.sees("MEMBER")
	term.press("q")
	term.exits(0)
	if found := colour.FindString(term.output()); found != "" {
		t.Fatalf("%q was drawn despite NO_COLOR", found)
	}

	r.story("with a cluster in the folder, the dashboard opens")
	r.open().complete("● healthy", "MEMBER")
}

var (
	colour = regexp.MustCompile(`\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7]|10[0-7])(;\d+)*m`)
	// Black, white, backgrounds, and colours that the terminal's theme does not choose.
	fixedColour = regexp.MustCompile(`\x1b\[(\d+;)*(30|37|38|97|4[0-8]|10[0-7])(;\d+)*m`)
)

// complete waits for a screen of 80x24 that has the texts, its header and its keys.
func (term *terminal) complete(wanted ...string) {
	term.rig.t.Helper()
	term.fills(80, 24, wanted...)
}

func (term *terminal) fills(width, height int, wanted ...string) {
	term.rig.t.Helper()
	term.await(func(screen string) error {
		rows := strings.Split(screen, "\n")
		isRule := func(row string) bool {
			return strings.Contains(row, "──") && len([]rune(strings.TrimSpace(row))) == width-2
		}
		if len(rows) < height || strings.TrimSpace(rows[0]) == "" || !slices.ContainsFunc(rows[1:3], isRule) || !isRule(rows[height-2]) || !strings.Contains(rows[height-1], "help") {
			return fmt.Errorf("not a whole screen of %dx%d:\n%s", width, height, screen)
		}
		return lacks(screen, wanted...)
	})
}

func (term *terminal) survivesResize(wanted ...string) {
	term.rig.t.Helper()
	term.resize(40, 10)
	term.sees("too small")
	term.resize(60, 16)
	term.fills(60, 16)
	term.resize(132, 43)
	term.fills(132, 43, wanted...)
	term.resize(80, 24)
	term.complete(wanted...)
}

// showsRole accepts a dashboard in which host k's row has a role. The address gives way to a long one.
func showsRole(r *rig, k int, role string) func(screen string) error {
	return func(screen string) error {
		return lacks(strings.ReplaceAll(screen, r.Address(k), ""), name(k)+" "+role)
	}
}

func dashboardShowsOutages(r *rig, term *terminal) {
	shows := func(what string, since time.Time) {
		r.t.Helper()
		took := time.Since(since).Round(time.Millisecond)
		if r.t.Logf("%s showed after %s", what, took); took > 3*time.Second {
			r.t.Errorf("%s took over 3 s to show", what)
		}
	}

	r.story("the dashboard shows a stopped etcd")
	leader := r.leader()
	follower := leader%r.hosts + 1
	stopped := time.Now()
	r.On(follower, "systemctl stop --no-block etcd")
	term.await(showsRole(r, follower, "✗ etcd down"))
	shows("the stopped member", stopped)
	term.complete("degraded", "2 of 3 voting", "stale")
	r.On(follower, "systemctl start etcd")
	term.sees("● healthy")

	r.story("the dashboard shows that the leader's cable is pulled, and who leads now")
	leader = r.leader()
	r.Cut(leader)
	cut := time.Now()
	term.await(showsRole(r, leader, "! SSH unreachable"))
	shows("the dead member", cut)
	successor := 0
	term.await(func(screen string) error {
		for _, successor = range r.all() {
			if successor != leader && showsRole(r, successor, "● leader")(screen) == nil {
				return nil
			}
		}
		return fmt.Errorf("no new leader in:\n%s", screen)
	})
	// An election can take several rounds, so the clock starts when it is won.
	looking := time.Now()
	won, err := strconv.ParseFloat(r.On(successor, "journalctl -u etcd -o short-unix | grep 'became leader' | tail -1 | cut -d' ' -f1"), 64)
	r.check(err)
	shows("the new leader", time.UnixMilli(int64(won*1000)).Add(time.Since(looking)))
	term.complete("degraded", "leader moved")
	r.Heal(leader)
	term.sees("● healthy", "3 of 3 voting")
}
