package monitor

import (
	"crypto/x509"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}

func three() *tally {
	return newTally(facts.NewWorld(facts.Observation{Cluster: &spec.Cluster{Name: "prod", Nodes: []spec.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}}}))
}

// poll is a sample of member i, in the condition that a letter stands for. Member 0 leads.
func poll(i int, condition rune) sample {
	s := sample{index: i, at: start, host: &facts.Host{Configured: &settings.Config{}}}
	a := facts.Answer{
		Up: true, Serving: true, ID: uint64(i + 1), ClusterID: 7, Leader: 1, Term: 2, Index: 100, Version: "3.6.17", Latency: time.Millisecond,
		Members: []facts.Member{{ID: 1, Name: "a"}, {ID: 2, Name: "b"}, {ID: 3, Name: "c"}},
	}
	switch condition {
	case 'd': // down
		a = facts.Answer{Problem: "connection refused"}
	case 'b': // bare
		a, s.host = facts.Answer{Problem: "connection refused"}, &facts.Host{}
	case 'w': // waiting for its first quorum
		a = facts.Answer{Problem: etcd.ErrSilent.Error()}
	case 'u': // unreachable
		a, s.host, s.unreachable = facts.Answer{}, nil, "No SSH."
	case 'q': // without a quorum
		a.Serving, a.Leader = false, 0
	case 'a': // alarmed
		a.Alarms = []facts.Alarm{{Member: 1, Name: "NOSPACE"}, {Member: 2, Name: "NOSPACE"}}
	case 'e': // expired
		a.Served = []*x509.Certificate{{NotAfter: start.Add(-time.Hour)}}
	case 'L': // elected in a later term
		a.Leader, a.Term = a.ID, 3
	case '1': // a cluster of its own
		a.Leader, a.ClusterID, a.Index, a.Members = a.ID, a.ID, 10*a.ID, a.Members[i:i+1]
	case 'p': // as a package starts it
		a.ID, a.Members = 1, a.Members[:1]
	case '+': // knows a fourth member
		a.Members = append(a.Members, facts.Member{ID: 4, PeerURLs: []string{"https://d:2380"}})
	case 'l': // knows the last member for a learner
		a.Members[2].Learner, a.Learner, a.Serving = true, i == 2, i != 2
	}
	s.answer = a
	return s
}

// rounds polls the members, a letter each: a dot serves, and a blank has not answered.
func rounds(t *tally, all ...string) report.Status {
	for _, round := range all {
		for i, condition := range round {
			if condition != ' ' {
				t.take(poll(i, condition))
			}
		}
	}
	return t.status(start)
}

func TestVerdict(t *testing.T) {
	for round, want := range map[string]string{
		"...": "healthy 3/3, can lose 1",
		"   ": "connecting 0/3, can lose 0",
		".. ": "connecting 2/3, can lose 0",
		"..d": "degraded 2/3, can lose 0",
		"..u": "degraded 2/3, can lose 0",
		"aaa": "read-only 3/3, can lose 1",
		"aad": "read-only 2/3, can lose 0",
		".uu": "degraded 2/3, can lose 0",
		"quu": "no quorum 0/3, can lose 0",
		"q  ": "connecting 0/3, can lose 0",
		"wuu": "unreachable 0/3, can lose 0",
		"ppp": "split 3/3, can lose 0",
		"..e": "degraded 3/3, can lose 1",
		"+++": "degraded 3/4, can lose 0",
		"lll": "healthy 2/2, can lose 0",
		"qdd": "no quorum 0/3, can lose 0",
		"wdu": "no quorum 0/3, can lose 0",
		"duu": "unreachable 0/3, can lose 0",
		"uuu": "unreachable 0/3, can lose 0",
		"111": "split 3/3, can lose 0",
		"..1": "split 3/3, can lose 0",
	} {
		t.Run(round, func(t *testing.T) {
			s := rounds(three(), round)
			equal(t, round, fmt.Sprintf("%s %d/%d, can lose %d", s.Verdict, s.Voting, s.Voters, s.Tolerates), want)
			equal(t, round+" is healthy", s.Healthy, s.Verdict == "healthy")
		})
	}
}

func TestTheHeadlineTellsSSHFromEtcd(t *testing.T) {
	for round, want := range map[string]string{
		".uu": "degraded: no SSH to b and c; at least 2 of 3 voting",
		"..d": "degraded: etcd is down on c; 2 of 3 voting, can lose 0",
		"bbb": "no quorum: no cluster is built; 0 of 3 voting, can lose 0",
		"uuu": "unreachable: etcd may be fine; 3 of 3 cannot be asked",
		"aaa": "read-only: the alarm NOSPACE stops all writes; 3 of 3 voting, can lose 1",
	} {
		s := rounds(three(), round)
		equal(t, round, s.Headline()+"; "+s.Votes(), want)
	}
}

func TestAChangeThatThisLaptopBeganIsUnfinished(t *testing.T) {
	tally := three()
	tally.laptop = facts.Laptop{Journal: facts.Journal{ClusterID: 7}, Begun: &jobs.Restart{}}
	s := rounds(tally, "...")
	equal(t, "headline", s.Headline(), "unfinished: restart has not ended")
	equal(t, "healthy", s.Healthy, true)
	equal(t, "a colleague's view of hosts that do not answer", rounds(three(), "uuu").Unfinished, nil)
}

func TestOldMembersThatServeAgainAreASplit(t *testing.T) {
	tally := three()
	tally.laptop.Journal = facts.Journal{ClusterID: 7}.Succeeded(1, start)
	s := rounds(tally, "1uu", "1..")
	equal(t, "headline", s.Headline(), "split: a second cluster serves old data on b and c")
	equal(t, "the last event", s.Events[len(s.Events)-1].Text, "c is back with the cluster's old data")
}

func TestAWatchGoesOnFromAnEarlierOne(t *testing.T) {
	tally := three()
	tally.continueFrom(rounds(three(), "...", "..d"))
	s := rounds(tally, " L.")
	equal(t, "events", lists.Map(s.Events, func(e report.Event) string { return e.Text }), []string{"c: etcd down", "leader moved from a to b", "c serves again"})
	equal(t, "latencies", len(s.Members[1].Latencies), 3)
}

func TestBareHostsAreSaidToHaveNoCluster(t *testing.T) {
	advisesApply := func(s report.Status) bool {
		return slices.Contains(s.Notices, "There is no cluster on these hosts. etcdwiz apply builds one.")
	}
	for round, want := range map[string]bool{"bbb": true, "bbd": false, "bbu": false, "bb ": false, "bb.": false} {
		equal(t, round, advisesApply(rounds(three(), round)), want)
	}
	reinstalled := three()
	reinstalled.laptop.Journal.ClusterID = 7
	equal(t, "hosts that have lost their cluster", advisesApply(rounds(reinstalled, "bbb")), false)
	adopted := three()
	adopted.cluster.Etcd.Adopted = true
	equal(t, "hosts that have lost an adopted cluster", advisesApply(rounds(adopted, "bbb")), false)
}

func TestALearnerThatIsDownSaysNothingOfTheQuorum(t *testing.T) {
	equal(t, "verdict", rounds(three(), "lll", "uud").Verdict, "unreachable")
}

func TestARowThatStopsAnsweringKeepsItsFigures(t *testing.T) {
	for round, state := range map[string]report.MemberState{"d": report.Down, "u": report.Unreachable, "w": report.NoQuorum} {
		t.Run(round, func(t *testing.T) {
			tally := three()
			m := rounds(tally, "...", round).Members[0]
			if m.State != state || !m.Stale || m.Leader || m.Healthy || m.Problem == "" || m.Index != 100 || m.SeenAt != start {
				t.Errorf("%s: got %+v", state, m)
			}
			equal(t, "latencies", m.Latencies, []time.Duration{time.Millisecond, 0})
			equal(t, "stale once it is back", rounds(tally, ".").Members[0].Stale, false)
			equal(t, "stale though never seen", rounds(three(), round).Members[0].Stale, false)
		})
	}
}

func TestEvents(t *testing.T) {
	for _, c := range []struct {
		name         string
		rounds, want []string
	}{
		{"nothing happens", []string{"...", "..."}, nil},
		{"down, unreachable and back", []string{"...", "..d", "..d", "..u", "..."}, []string{"c: etcd down", "c: SSH unreachable", "c serves again"}},
		{"the leader dies", []string{"...", "dL.", "dL."}, []string{"a: etcd down", "leader moved from a to b"}},
		// The old leader's last answer can arrive after the new one's first.
		{"the old leader answers late", []string{"...", " L", ".L"}, []string{"leader moved from a to b"}},
		{"an alarm comes and goes", []string{"...", "a", "a", "."}, []string{"a: alarms: NOSPACE", "a: alarms: none"}},
		{"each leads a cluster of its own", []string{"111", "111"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, e := range rounds(three(), c.rounds...).Events {
				got = append(got, e.Text)
			}
			equal(t, fmt.Sprint(c.rounds), got, c.want)
		})
	}
}

func TestALoginThatTheOperatorAskedForEndsInAnEvent(t *testing.T) {
	tally := three()
	refused, connecting := sample{index: 1, unreachable: "No.", held: true}, sample{index: 1, connecting: true}
	serving := sample{index: 1, host: &facts.Host{}, answer: facts.Answer{Up: true, Serving: true, ID: 2, Leader: 1}}
	for _, s := range []sample{refused, connecting, refused, connecting, serving} {
		tally.take(s)
	}
	var events []string
	for _, e := range tally.events {
		events = append(events, e.Text)
	}
	name := tally.members[1].Name
	equal(t, "the events", events, []string{name + ": SSH unreachable", name + " serves again"})
}

func TestLeadersAndLag(t *testing.T) {
	rows := func(s report.Status) (text string) {
		for _, m := range s.Members {
			text += fmt.Sprintf("[%t %d]", m.Leader, m.Lag)
		}
		return text
	}
	tally, behind := three(), poll(2, '.')
	behind.answer.Index = 95
	tally.take(behind)
	equal(t, "the later term leads", rows(rounds(tally, ".L")), "[false 0][true 0][false 5]")
	equal(t, "separate clusters", rows(rounds(three(), "111")), "[true 0][true 0][true 0]")
}

func TestQuota(t *testing.T) {
	for _, c := range []struct {
		name           string
		configured     string
		reported, want int64
	}{
		{"the default", "", 0, 2 << 30},
		{"configured", "5", 0, 5},
		{"reported outranks configured", "5", 6, 6},
	} {
		t.Run(c.name, func(t *testing.T) {
			tally, s := three(), poll(0, '.')
			s.host.Configured.Settings.Set("quota-backend-bytes", c.configured)
			s.answer.Quota = c.reported
			tally.take(s)
			equal(t, "quota", tally.status(start).Members[0].Quota, c.want)
		})
	}
}

func TestNotices(t *testing.T) {
	tally, s := three(), poll(0, '+')
	s.host.Record = &facts.Record{Cluster: "prod", Journal: facts.Journal{Unfinished: jobs.BootstrapKind}}
	tally.take(s)
	equal(t, "notices", tally.status(start).Notices, []string{
		"The cluster has members that the file lacks: https://d:2380. They are not asked, so they are not counted as voting. The file may be out of date.",
	})
	equal(t, "the job that finishes it", jobs.KindOf(tally.status(start).Unfinished), jobs.ApplyKind)
}

func TestHistoryIsBoundedAndAReportStaysAsItWas(t *testing.T) {
	tally := three()
	for range keptEvents {
		rounds(tally, ".", "d")
	}
	s := tally.status(start)
	before := fmt.Sprint(s)
	rounds(tally, "a")
	equal(t, "the earlier report", fmt.Sprint(s), before)
	equal(t, "lengths", []int{len(s.Events), len(s.Members[0].Latencies)}, []int{keptEvents, keptLatencies})
}

func TestOnlyAFreshReadingShowsThatAnUnreachableMemberRuns(t *testing.T) {
	for readAfter, want := range map[time.Duration]string{
		0:            "No SSH.",
		2 * interval: "No SSH. Its etcd still answers the other members.",
	} {
		tally := three()
		tally.take(poll(0, 's'), poll(1, 's'), poll(2, 's'))
		caller := poll(0, 's')
		caller.vitals = &facts.Vitals{Latest: facts.Reading{At: start.Add(readAfter), RoundTrips: map[string]time.Duration{"b": time.Millisecond}}}
		tally.take(caller, poll(1, 'u'))
		equal(t, "the problem", tally.judgedMembers(tally.world())[1].Problem, want)
	}
}
