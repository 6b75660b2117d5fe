package engine

import (
	"slices"
	"testing"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/topic"
)

func TestAJobReadsWhatItsPlanAndItsChecksNeed(t *testing.T) {
	toApply := topic.Set{topic.DNS, topic.Packages, topic.Firewalls, topic.Probes, topic.MoveTrials, topic.Users, topic.AuthBeforeUpgrade, topic.LoneKeys, topic.ClientHosts}
	for _, c := range []struct {
		job  jobs.Job
		want topic.Set
	}{
		{&jobs.Apply{}, toApply},
		{&jobs.Renew{}, toApply},
		{&jobs.Restart{}, nil},
		{&jobs.NewPassword{}, topic.Set{topic.Users, topic.ClientHosts}},
		{&jobs.Restore{}, topic.Set{topic.Packages, topic.Firewalls, topic.Probes, topic.MoveTrials, topic.LoneKeys, topic.ClientHosts}},
		{&jobs.Recover{}, topic.Set{topic.Packages, topic.Firewalls, topic.MoveTrials, topic.LogPositions, topic.LoneKeys, topic.ClientHosts}},
	} {
		p := &pass{rules: c.job.Rules()}
		if got := slices.Sorted(slices.Values(p.look().topics)); !slices.Equal(got, c.want) {
			t.Errorf("%s reads %v, want %v", jobs.Command(c.job), got, c.want)
		}
	}
}
