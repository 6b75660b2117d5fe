package engine

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plan"
)

func TestAJobThatDidNotEndIsOfferedAgain(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	must(os.WriteFile(file, []byte("version: 1\nname: prod\nnodes:\n  - {name: etcd1, address: 10.0.0.11}\n"), 0o600))
	e := New(Options{File: file})
	defer e.Close()
	c, err := e.Load()
	must(err)
	l, err := e.laptop(c)
	must(err)
	must(l.folder.SaveJournal(facts.Journal{ClusterID: 1}))
	expect := func(situation Situation, job plan.Job) {
		t.Helper()
		got, err := e.Situation()
		if must(err); got != situation || !reflect.DeepEqual(e.Pending(c), job) {
			t.Fatalf("got %v and %+v, want %v and %+v", got, e.Pending(c), situation, job)
		}
	}
	apply := plan.Job{Kind: plan.Apply}
	for _, job := range []plan.Job{
		apply, {Kind: plan.Restart, Nodes: []string{"etcd1"}}, {Kind: plan.Renew}, {Kind: plan.Defrag, Compact: true},
		{Kind: plan.RotateCA, StopAfter: plan.Trusted}, {Kind: plan.Destroy, Purge: true},
	} {
		must(l.begin(job))
		expect(Unfinished, job)
		must(l.end(job))
		expect(Built, apply)
	}

	// Upkeep does not hide a change that is half done.
	must(l.begin(apply))
	must(l.begin(plan.Job{Kind: plan.Restart}))
	must(l.end(plan.Job{Kind: plan.Restart}))
	expect(Unfinished, apply)

	// Once the hosts know of a replacement, apply finishes it.
	must(l.begin(plan.Job{Kind: plan.Replace, Nodes: []string{"etcd1"}}))
	must(l.folder.SaveJournal(facts.Journal{ClusterID: 1, Unfinished: facts.Replace}))
	expect(Unfinished, apply)
}
