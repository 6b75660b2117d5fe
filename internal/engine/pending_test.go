package engine

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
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
	expect := func(want LocalState, job jobs.Job) {
		t.Helper()
		got, err := e.LocalState()
		if must(err); got != want || !reflect.DeepEqual(e.Pending(c), job) {
			t.Fatalf("got %v and %+v, want %v and %+v", got, e.Pending(c), want, job)
		}
	}
	apply := &jobs.Apply{}
	for _, job := range []jobs.Job{
		apply, &jobs.Restart{Nodes: []string{"etcd1"}}, &jobs.Renew{}, &jobs.Defrag{Compact: true},
		&jobs.RotateCA{StopAfter: jobs.Trusted}, &jobs.Destroy{Purge: true},
	} {
		must(l.noteBegun(job))
		expect(Unfinished, job)
		must(l.noteEnded(job))
		expect(Built, apply)
	}

	// Upkeep does not hide a change that is half done.
	must(l.noteBegun(apply))
	must(l.noteBegun(&jobs.Restart{}))
	must(l.noteEnded(&jobs.Restart{}))
	expect(Unfinished, apply)

	// Once the hosts know of a replacement, apply finishes it.
	must(l.noteBegun(&jobs.Replace{Nodes: []string{"etcd1"}}))
	must(l.folder.SaveJournal(facts.Journal{ClusterID: 1, Unfinished: jobs.ReplaceKind}))
	expect(Unfinished, apply)
}
