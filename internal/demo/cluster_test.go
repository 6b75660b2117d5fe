//go:build linux

package demo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"etcdwiz/internal/demo/sandbox"
	"etcdwiz/internal/engine"
	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/report"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
	"etcdwiz/internal/state"
)

var apply = engine.Request{Job: &jobs.Apply{}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%+v", facts.Explain(err))
	}
}

// bare returns three bare hosts, and a saved cluster file for them.
func bare(t *testing.T) (demo, *spec.Cluster) {
	t.Helper()
	box, err := sandbox.New(3)
	must(t, err)
	d := demo{box, newEngine(box), t.Output()}
	t.Cleanup(func() {
		d.engine.Close()
		must(t, box.Close())
	})
	must(t, d.engine.Save(box.Cluster("test")))
	c, err := d.engine.Load()
	must(t, err)
	return d, c
}

func (d demo) pids(t *testing.T) (pids []string) {
	t.Helper()
	for _, h := range d.box.Hosts {
		pid, err := h.Systemctl("show", "-p", "MainPID", "etcd")
		must(t, err)
		pids = append(pids, strings.TrimSpace(strings.TrimPrefix(pid, "MainPID=")))
	}
	return pids
}

func (d demo) ctl(t *testing.T, c *spec.Cluster, args ...string) string {
	t.Helper()
	var stdout bytes.Buffer
	must(t, d.engine.Ctl(t.Context(), c, args, strings.NewReader(""), &stdout, t.Output()))
	return strings.TrimSpace(stdout.String())
}

func (d demo) wantHealthy(t *testing.T, c *spec.Cluster) report.Status {
	t.Helper()
	status, err := d.engine.Status(t.Context(), c)
	must(t, err)
	if !healthy(status) || status.Voting != 3 || status.Tolerates != 1 || !status.TLS {
		t.Fatalf("not a healthy TLS cluster of three: %+v", status)
	}
	return status
}

func (d demo) wantNoSteps(t *testing.T, c *spec.Cluster) {
	t.Helper()
	preview, err := d.engine.Preview(t.Context(), c, apply)
	must(t, err)
	if len(preview.Plan.Steps) > 0 || preview.Findings.Blocking() {
		t.Fatalf("the plan is not empty: %+v, %+v", preview.Plan, preview.Findings)
	}
}

// ca returns the state folder's CA, or nothing if there is none yet.
func ca(t *testing.T, c *spec.Cluster) (cert, key []byte) {
	t.Helper()
	folder, err := state.Open(c.Path, c.Name)
	must(t, err)
	pair, err := folder.Pair("ca")
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	return pair.Cert, pair.Key
}

// files lists the regular files on a host that match.
func files(t *testing.T, h *sandbox.Host, match func(path string, info fs.FileInfo) bool) (found []string) {
	t.Helper()
	must(t, filepath.Walk(h.Root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && match(path, info) {
			found = append(found, path)
		}
		return nil
	}))
	return found
}

// TestLifeOfACluster is one story: each part needs the ones before it.
func TestLifeOfACluster(t *testing.T) {
	d, c := bare(t)
	part := func(name string, test func(t *testing.T)) {
		if !t.Run(name, test) {
			t.FailNow()
		}
	}

	part("apply builds it", func(t *testing.T) {
		result, err := d.engine.Do(t.Context(), c, apply)
		must(t, err)
		if !result.Changed {
			t.Errorf("the first apply reports no change: %+v", result)
		}
		d.wantHealthy(t, c)
		d.ctl(t, c, "put", "greeting", `it's "$HOME"`)
		if got := d.ctl(t, c, "get", "--print-value-only", "greeting"); got != `it's "$HOME"` {
			t.Errorf("read back %q", got)
		}
		var log bytes.Buffer
		must(t, d.engine.Logs(t.Context(), c, "etcd2", 1000, false, &log))
		if !strings.Contains(log.String(), "ready to serve client requests") {
			t.Errorf("etcd2's log:\n%s", &log)
		}
	})

	part("the CA key is on no host", func(t *testing.T) {
		_, key := ca(t, c)
		for _, h := range d.box.Hosts {
			if found := files(t, h, func(path string, info fs.FileInfo) bool {
				if info.Size() > 1<<20 {
					return false
				}
				content, _ := os.ReadFile(path)
				return bytes.Contains(content, key)
			}); found != nil {
				t.Errorf("found it in %v", found)
			}
		}
	})

	part("a second apply changes nothing", func(t *testing.T) {
		before := d.pids(t)
		d.wantNoSteps(t, c)
		result, err := d.engine.Do(t.Context(), c, apply)
		must(t, err)
		if after := d.pids(t); result.Changed || !slices.Equal(before, after) {
			t.Errorf("%+v; processes went from %v to %v", result, before, after)
		}
	})

	part("a source that is not there is noted, and refused if just chosen", func(t *testing.T) {
		moved := *c
		moved.Etcd.Source += "-gone"
		result, err := d.engine.Do(t.Context(), &moved, apply)
		must(t, err)
		if result.Changed || len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "-gone does not exist") {
			t.Errorf("got %+v", result)
		}
		_, err = d.engine.Preview(t.Context(), &moved, engine.Request{Job: apply.Job, NewSource: true})
		if err == nil || !strings.Contains(err.Error(), "-gone does not exist") {
			t.Errorf("got %v", err)
		}
	})

	part("an edit by hand shows in the plan", func(t *testing.T) {
		const edit = "ETCD_SNAPSHOT_COUNT=1234"
		path := d.box.Hosts[1].Path("/etc/etcd/etcd.env")
		original, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(string(original)+edit+"\n"), 0))
		preview, err := d.engine.Preview(t.Context(), c, apply)
		must(t, err)
		if !slices.ContainsFunc(preview.Plan.Steps, func(s plan.Step) bool { return s.Node == "etcd2" && strings.Contains(s.Diff, "-"+edit) }) {
			t.Fatalf("no step takes the edit out: %+v", preview)
		}
		_, err = d.engine.Do(t.Context(), c, apply)
		must(t, err)
		if now, _ := os.ReadFile(path); !bytes.Equal(now, original) {
			t.Errorf("after apply the file is:\n%s", now)
		}
		d.wantNoSteps(t, c)
	})

	part("the dashboard's key stops and starts a member", func(t *testing.T) {
		press := d.options(t.Context()).Actions[0].Do
		_, err := press(t.Context(), "etcd3")
		must(t, err)
		_, err = d.await(t.Context(), c, "lose etcd3", func(s report.Status) bool { return s.Quorum && s.Members[2].State == report.Down })
		must(t, err)
		_, err = press(t.Context(), "etcd3")
		must(t, err)
		_, err = d.await(t.Context(), c, "heal", healthy)
		must(t, err)
	})

	part("a scheduled backup can be fetched and restored", func(t *testing.T) {
		c.Backup.Every = "1h"
		_, err := d.engine.Do(t.Context(), c, apply)
		must(t, err)
		d.wantNoSteps(t, c)
		d.ctl(t, c, "put", "later", "lost")
		saved, err := d.engine.Fetch(t.Context(), c, "", snapshot.Destination{}, func(string, int64, int64) {})
		must(t, err)
		_, err = d.engine.Do(t.Context(), c, engine.Request{Job: &jobs.Restore{File: saved.Path}})
		must(t, err)
		d.wantHealthy(t, c)
		if keys := d.ctl(t, c, "get", "--prefix", "--keys-only", ""); keys != "greeting" {
			t.Errorf("the restored keys are %q", keys)
		}
	})

	part("it is recovered from one member", func(t *testing.T) {
		for _, h := range d.box.Hosts[1:] {
			_, err := h.Systemctl("stop", "etcd")
			must(t, err)
		}
		_, err := d.engine.Do(t.Context(), c, engine.Request{Job: &jobs.Recover{Lost: []string{"etcd2", "etcd3"}}})
		must(t, err)
		d.wantHealthy(t, c)
		if keys := d.ctl(t, c, "get", "--prefix", "--keys-only", ""); keys != "greeting" {
			t.Errorf("the recovered keys are %q", keys)
		}
	})

	part("destroy keeps only the data", func(t *testing.T) {
		_, err := d.engine.Do(t.Context(), c, engine.Request{Job: &jobs.Destroy{}})
		must(t, err)
		if pids := d.pids(t); !slices.Equal(pids, []string{"0", "0", "0"}) {
			t.Errorf("still running: %v", pids)
		}
		for _, h := range d.box.Hosts {
			for _, path := range []string{"/etc/systemd/system/etcd.service", "/etc/etcd/pki/server.key", "/var/lib/etcd/member", "/usr/local/bin/etcd"} {
				if _, err := os.Lstat(h.Path(path)); err == nil {
					t.Errorf("%s still has %s", h.Name, path)
				}
			}
			if kept := files(t, h, func(path string, _ fs.FileInfo) bool { return strings.HasSuffix(path, "/member/snap/db") }); len(kept) != 3 {
				t.Errorf("%s's data is in %v; want it set aside, beside that from before the restore and the recovery", h.Name, kept)
			}
		}
	})
}

// TestResume stops a run in the middle of an upload, and then after each step, and goes on
// with a new engine every time.
func TestResume(t *testing.T) {
	d, c := bare(t)
	var firstCA []byte
	done := map[event.Step]bool{}
	for run := 0; ; run++ {
		if run == 50 {
			t.Fatal("the runs make no progress")
		}
		ctx, cancel := context.WithCancel(t.Context())
		pause := make(chan struct{})
		stopSoon := sync.OnceFunc(func() { close(pause) })
		sending := map[int]bool{}
		request := apply
		request.Pause = pause
		request.Events = func(e event.Event) {
			switch {
			case e.Kind == event.Progress && run == 0:
				cancel()
			case e.Kind == event.Progress:
				sending[e.Index] = true
			case e.Kind == event.Done && run > 0:
				// A step that only waits is planned again; an upload must not be.
				if !done[e.Step] {
					stopSoon()
				} else if sending[e.Index] {
					t.Errorf("run %d repeats on %s: %s", run, e.Node, e.Summary)
				}
				done[e.Step] = true
			}
		}
		e := newEngine(d.box)
		_, err := e.Do(ctx, c, request)
		e.Close()
		cancel()

		if cert, _ := ca(t, c); firstCA == nil {
			firstCA = cert
		} else if !bytes.Equal(cert, firstCA) {
			t.Fatalf("run %d made a second CA", run)
		}
		if errors.Is(err, engine.ErrInterrupted) || errors.Is(err, context.Canceled) {
			if situation, err := d.engine.LocalState(); situation != engine.Unfinished || err != nil {
				t.Errorf("after run %d the situation is %v, %v; want unfinished", run, situation, err)
			}
			continue
		}
		must(t, err)
		if run < 2 {
			t.Fatalf("run %d finished, though it was told to stop", run)
		}
		break
	}
	d.wantHealthy(t, c)
	d.wantNoSteps(t, c)
	for _, h := range d.box.Hosts {
		if cert, _ := os.ReadFile(h.Path("/etc/etcd/pki/ca.crt")); !bytes.Equal(cert, firstCA) {
			t.Errorf("%s trusts another CA", h.Name)
		}
	}
}
