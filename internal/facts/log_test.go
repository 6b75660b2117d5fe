package facts_test

import (
	"fmt"
	"slices"
	"testing"

	"etcdwiz/internal/facts"
)

func TestParseLogLine(t *testing.T) {
	for line, want := range map[string]facts.LogLine{
		`{"level":"fatal","msg":"discovery failed","error":"no such host"}`: {Fatal: true, Trouble: true, Text: "discovery failed: no such host"},
		`{"level":"warn","msg":"slow fdatasync"}`:                           {Trouble: true, Text: "slow fdatasync"},
		`{"level":"info","msg":"ready"}`:                                    {Text: "ready"},
		`2030-01-02 03:04:05.678901 C | etcdmain: bad`:                      {Fatal: true, Trouble: true, Text: "etcdmain: bad"},
		`2030-01-02 03:04:05.678901 W | rafthttp: lost`:                     {Trouble: true, Text: "rafthttp: lost"},
		`flag provided but not defined: -enable-v2`:                         {Fatal: true, Trouble: true, Text: "flag provided but not defined: -enable-v2"},
		`{"level":`: {Text: `{"level":`},
	} {
		t.Run(fmt.Sprintf("%.50q", line), func(t *testing.T) {
			if got := facts.ParseLogLine(line); got != want {
				t.Errorf("%s: got %+v, want %+v", line, got, want)
			}
		})
	}
}

func TestLastExitLeavesOutEarlierRuns(t *testing.T) {
	const start, end = "Starting etcd.service - etcd...", "etcd.service: Failed with result 'exit-code'."
	for _, c := range []struct {
		name      string
		log, want []string
	}{
		{"an empty log", nil, nil},
		{"a new run has begun", []string{start, "panic: old", end, start, "panic: new", end, start}, []string{"panic: new"}},
		{"the last run only warned", []string{start, "panic: old", end, start, `{"level":"warn","msg":"new"}`, end}, []string{"new"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := facts.LastExit(c.log); !slices.Equal(got, c.want) {
				t.Errorf("%q: got %q, want %q", c.log, got, c.want)
			}
		})
	}
}

func TestRebuffsNamesEachReasonOnce(t *testing.T) {
	got := facts.Rebuffs([]string{
		`rejected connection from "10.0.0.11:40001": bad certificate`,
		`rejected connection from "10.0.0.11:40002": bad certificate`,
		`rejected connection from "10.0.0.13:40003": EOF`,
		`rejected connection from "10.0.0.13:40004" (error "EOF", ServerName "")`,
	})
	if want := []string{`rejected connection from "10.0.0.11": bad certificate`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLastExitWithoutLevels(t *testing.T) {
	const fatal = `couldn't find local name "node3" in the initial cluster configuration`
	got := facts.LastExit([]string{
		"Starting etcd.service - etcd...", "etcd Version: 3.4.37", fatal,
		"etcd.service: Main process exited, code=exited, status=1/FAILURE", "etcd.service: Failed with result 'exit-code'.",
	})
	if len(got) != 1 || got[0] != fatal {
		t.Errorf("got %q, want only %q", got, fatal)
	}
}
