package engine

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/worldtest"
)

func TestWhatAJobDownloads(t *testing.T) {
	const amd64, arm64 = "release 3.6.17 amd64", "release 3.6.17 arm64"
	addNode := func(w *facts.World) { worldtest.Add(w, 4) }
	upgrade := func(w *facts.World) { w.Cluster.Etcd.Version = "3.6.18" }
	for _, c := range []struct {
		name   string
		start  func(*spec.Cluster) facts.World
		change func(*facts.World)
		job    jobs.Kind
		want   []string
	}{
		{"one archive for all hosts", worldtest.Bare, func(*facts.World) {}, jobs.ApplyKind, []string{amd64}},
		{"one for each architecture", worldtest.Bare, func(w *facts.World) { w.Hosts[1].Arch = "arm64" }, jobs.ApplyKind, []string{amd64, arm64}},
		{"a node's own mirror", worldtest.Bare, func(w *facts.World) { w.Cluster.Nodes[2].Etcd.Source = "https://mirror.example" }, jobs.ApplyKind,
			[]string{amd64, "https://mirror.example 3.6.17 amd64"}},
		{"what follows a package's installation", worldtest.Bare, func(w *facts.World) { w.Cluster.Nodes[0].Etcd.Source = spec.Package }, jobs.ApplyKind, []string{amd64}},
		{"nothing for a folder", worldtest.Bare, func(w *facts.World) { w.Cluster.Etcd.Source = "/programs" }, jobs.ApplyKind, nil},
		{"nothing for a setting", worldtest.Built, func(w *facts.World) { w.Cluster.Etcd.ConfigStyle = spec.YAMLStyle }, jobs.ApplyKind, nil},
		{"a newcomer", worldtest.Built, addNode, jobs.ApplyKind, []string{amd64}},
		{"an upgrade", worldtest.Built, upgrade, jobs.ApplyKind, []string{"release 3.6.18 amd64"}},
		{"nothing for upkeep before an upgrade", worldtest.Built, upgrade, jobs.DefragKind, nil},
		{"nothing for a recovery on the same hosts", worldtest.Built, canRecover, jobs.RecoverKind, nil},
		{"a newcomer in a recovery", worldtest.Built, func(w *facts.World) { canRecover(w); addNode(w) }, jobs.RecoverKind, []string{amd64}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := c.start(worldtest.Cluster(3))
			c.change(&w)
			preview := judged(t, w, jobs.New(c.job), nil)
			if len(preview.Plan.Steps) == 0 {
				t.Fatalf("there is no plan: %+v", preview.Findings)
			}
			var got []string
			for _, d := range downloads(toInstall(w, c.job.Rules(), preview.Plan)) {
				got = append(got, fmt.Sprint(d.source, " ", d.version, " ", d.arch))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// canRecover leaves one stopped member with its data. The other hosts keep only their programs.
func canRecover(w *facts.World) {
	worldtest.Stop(w.Hosts[0])
	w.Hosts[0].Position.Commit = 10
	for _, h := range w.Hosts[1:] {
		worldtest.Wipe(h)
		h.Installed = w.Hosts[0].Installed
	}
}

func TestAMissingFolderStopsAJobBeforeItsFirstPart(t *testing.T) {
	w := worldtest.Bare(worldtest.Cluster(3))
	w.Cluster.Nodes[0].Etcd.Source, w.Cluster.Nodes[1].Etcd.Source = spec.Package, "/gone"
	w.Snapshot = &facts.Snapshot{Revision: 5}
	p := pass{Request: Request{Job: &jobs.Restore{}}, rules: jobs.RestoreKind.Rules(), world: &w}
	p.sources.unusable = map[string]spec.Problem{"etcd2": {Key: "etcd.source", Cause: "/gone does not exist"}}
	err := p.decide()
	if problems, _ := errors.AsType[spec.Problems](err); len(problems) != 1 || problems[0].Key != "etcd.source" {
		t.Errorf("got %v", err)
	}
	if !p.preview.Plan.More {
		t.Errorf("the plan has only one part: %v", p.preview.Findings)
	}
}
