package engine

import (
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/worldtest"
)

// judged is judge, with the preview held to the test's golden file.
func judged(t *testing.T, w facts.World, job jobs.Job, waived []checkname.Name) Preview {
	t.Helper()
	preview := judge(worldtest.Reassess(w), job, waived)
	text := golden.Findings(preview.Findings)
	for _, note := range preview.Notes {
		text += "about the request: " + note + "\n"
	}
	golden.Add(t, text+golden.Plan(preview.Plan))
	return preview
}

// A newcomer that is an existing member's machine would cost that member its data.
func TestNoJobAppliesAFileThatApplyRefuses(t *testing.T) {
	for _, listed := range jobs.All() {
		row := listed.Rules()
		t.Run(string(row.Kind), func(t *testing.T) {
			w := worldtest.Built(worldtest.Cluster(3))
			w.Snapshot = &facts.Snapshot{Revision: 5}
			worldtest.Add(&w, 4).Identity = w.Hosts[0].Identity
			preview := judged(t, w, jobs.New(row.Kind), nil)
			if preview.Plan.AppliesFile() {
				t.Errorf("the plan applies the file: %+v", preview.Plan.Steps)
			}
			refused := slices.ContainsFunc(preview.Findings, func(f facts.Finding) bool { return f.Check == checkname.SameHost })
			if row.Applies != jobs.Never && !refused {
				t.Errorf("same-host does not stop the job: %+v", preview.Findings)
			}
		})
	}
}

func TestAWaiverWithNoEffectSaysSo(t *testing.T) {
	for _, c := range []struct {
		name   string
		job    jobs.Kind
		waived checkname.Name
		want   string
	}{
		{"a check that stops the job", jobs.ApplyKind, checkname.Clock, ""},
		{"a check that stops other jobs", jobs.RestartKind, checkname.Clock, "not stop etcdwiz restart"},
		{"a check that only informs", jobs.ApplyKind, checkname.Fsync, "not stop etcdwiz apply"},
		{"a check that only doctor runs", jobs.ApplyKind, checkname.Quorum, "only doctor"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := worldtest.Built(worldtest.Cluster(3))
			notes := strings.Join(judged(t, w, jobs.New(c.job), []checkname.Name{c.waived}).Notes, " ")
			if !strings.Contains(notes, c.want) || (notes == "") != (c.want == "") {
				t.Errorf("got %q, want %q", notes, c.want)
			}
		})
	}
}
