package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/report"
)

func (t *tally) say(at time.Time, format string, args ...any) {
	t.events = appendLatest(t.events, keptEvents, report.Event{At: at, Text: fmt.Sprintf(format, args...)})
}

// noticeChanges records what has changed about the members since the last sample.
func (t *tally) noticeChanges(at time.Time, members []report.Member) {
	for _, m := range members {
		if m.State != report.Connecting {
			t.noticeMember(at, t.known[m.Name], m)
			t.known[m.Name] = m
		}
	}
}

func (t *tally) noticeMember(at time.Time, before, now report.Member) {
	say := func(format string, args ...any) { t.say(at, format, args...) }
	switch {
	case now.State == before.State || before.State == "" && now.State == report.Serving:
	case now.State == report.Serving:
		say("%s serves again", now.Name)
	case now.State == report.GivenUp:
		say("%s is back with the cluster's old data", now.Name)
	default:
		say("%s: %s", now.Name, now.State)
	}
	hasAnswered := !now.SeenAt.IsZero()
	if hasAnswered && !slices.Equal(before.Alarms, now.Alarms) {
		say("%s: alarms: %s", now.Name, cmp.Or(strings.Join(now.Alarms, ", "), "none"))
	}
	if hasAnswered && before.Version != "" && before.Version != now.Version {
		say("%s now runs etcd %s", now.Name, now.Version)
	}
	if now.Leader && now.State == report.Serving && now.Name != t.leader {
		t.noticeLeader(at, now)
	}
}

func (t *tally) noticeLeader(at time.Time, leader report.Member) {
	old, hadLeader := lists.Find(t.members, func(m report.Member) bool { return m.Name == t.leader })
	// A deposed leader's late answer is no election, and nor is another cluster's leader.
	if old.Leader && (old.Term >= leader.Term || old.ClusterID != leader.ClusterID) {
		return
	}
	if hadLeader {
		t.say(at, "leader moved from %s to %s", t.leader, leader.Name)
	}
	t.leader = leader.Name
}

// continueFrom takes over the events and the graphs of an earlier watch.
func (t *tally) continueFrom(earlier report.Status) {
	t.events, t.load = earlier.Events, earlier.Load
	for i := range t.members {
		m := &t.members[i]
		old, _ := earlier.Member(m.Name)
		m.Latencies, m.Fsyncs = old.Latencies, old.Fsyncs
		if old.State != report.Connecting {
			t.known[m.Name] = old
		}
		if old.Leader {
			t.leader = old.Name
		}
	}
}
