//go:build linux

package demo

import (
	"testing"

	"etcdwiz/internal/report"
)

func TestServesWithout(t *testing.T) {
	for _, test := range []struct {
		name       string
		stopped    report.MemberState
		voting     int
		unseen     int
		etcd2Leads bool
		want       bool
	}{
		{"it is down and another leads", report.Down, 2, 0, true, true},
		{"its host has not answered yet", report.Connecting, 2, 0, true, false},
		{"nobody leads", report.Down, 2, 0, false, false},
		{"the third has not answered yet", report.Down, 1, 0, true, false},
		{"the third is only presumed to vote", report.Down, 2, 1, true, false},
	} {
		status := report.Status{Voters: 3, Voting: test.voting, Unseen: test.unseen, Members: []report.Member{
			{Name: "etcd1", State: test.stopped},
			{Name: "etcd2", State: report.Serving, Leader: test.etcd2Leads},
		}}
		if got := servesWithout(status, "etcd1"); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}
