package answers

import (
	"strings"
	"testing"

	"etcdwiz/internal/spec"
)

func TestNewNamesCountOnFromTheHighest(t *testing.T) {
	for names, want := range map[string]string{
		"etcd1 etcd2 etcd3": "etcd4 etcd5",
		"etcd7 etcd2":       "etcd8 etcd9",
		"kv-08 kv-09":       "kv-10 kv-11",
		"kv-01":             "kv-02 kv-03",
		"etcd4 red blue":    "etcd5 etcd6",
	} {
		t.Run(names, func(t *testing.T) {
			c := new(spec.Cluster)
			for _, name := range Entries(names) {
				c.Nodes = append(c.Nodes, spec.Node{Name: name})
			}
			if got := strings.Join(NextNames(c, 2), " "); got != want {
				t.Errorf("after %s: got %s, want %s", names, got, want)
			}
		})
	}
}

func TestAnUpgradeReachesEveryNodeWithoutItsOwnSource(t *testing.T) {
	c := &spec.Cluster{Nodes: []spec.Node{{Etcd: spec.Etcd{Version: "3.5.1"}}, {Etcd: spec.Etcd{Version: "3.5.1", Source: "./arm"}}}}
	a := Defaults(c)
	a.Version = "3.6.17"
	if err := a.Upgrade(c); err != nil {
		t.Fatal(err)
	}
	if m := c.Members(); m[0].Version != "3.6.17" || m[1].Version != "3.5.1" {
		t.Errorf("the members get %s and %s", m[0].Version, m[1].Version)
	}
}

func TestAnOptionIsReadAsPeopleWriteIt(t *testing.T) {
	for typed, want := range map[Option]string{
		{"ETCD_SNAPSHOT_COUNT", " 500 "}:        "snapshot-count=500",
		{`ETCD_LOG_LEVEL="warn"`, ""}:           "log-level=warn",
		{"--quota-backend-bytes", "8GB"}:        "quota-backend-bytes=8000000000",
		{"quota_backend_bytes", "8 gib"}:        "quota-backend-bytes=8589934592",
		{"heartbeat-interval", "0.25s"}:         "heartbeat-interval=250",
		{"auto-compaction-retention", "10m"}:    "auto-compaction-retention=10m",
		{"snapshot-count", "8GB"}:               "snapshot-count=8GB",
		{"feature-gates=StopGRPC=true", "what"}: "feature-gates=StopGRPC=true",
	} {
		if name, value := typed.Read(); name+"="+value != want {
			t.Errorf("%q gave %s=%s, want %s", typed, name, value, want)
		}
	}
}
