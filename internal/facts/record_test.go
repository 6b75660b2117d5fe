package facts

import (
	"bytes"
	"encoding/json"
	"testing"

	"etcdwiz/internal/jobs"
)

// Hosts and state folders hold this, so it may gain fields, but must always read whole.
const recordOfFormat1 = `{
  "format": 1, "cluster": "prod", "member": "etcd1",
  "serial": 7, "lineage": "L", "cluster_id": "18446744073709551615", "unfinished": "recovery", "nonce": "N", "ca": "AB:CD",
  "subject": "etcd2", "rotation": "at once", "file": "f00d",
  "restoration": {"token": "T", "from": "etcd1", "founders": "etcd1=https://10.0.0.11:2380", "bump": 1000, "phase": "committed"},
  "revision": 42,
  "nodes": [{"name": "etcd1", "address": "10.0.0.11", "peer_url": "https://10.0.0.11:2380", "ssh_host": "a",
    "ssh_user": "ops", "ssh_port": 2222, "ssh_jump": "b", "root": "/r", "joining": true}],
  "fenced": [{"name": "etcd3", "address": "10.0.0.13", "peer_url": "https://10.0.0.13:2380", "ssh_host": "c", "until": "2027-01-02T03:04:05Z"}],
  "by": "ops@laptop", "at": "2026-01-02T03:04:05Z"
}`

func TestARecordOfFormat1ReadsWhole(t *testing.T) {
	var r Record
	var want bytes.Buffer
	if err := json.Unmarshal([]byte(recordOfFormat1), &r); err != nil || json.Compact(&want, []byte(recordOfFormat1)) != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(r); err != nil || string(got) != want.String() {
		t.Errorf("it is written again as %s, %v", got, err)
	}
	if r.Unfinished != jobs.RecoverKind || r.Rotation != AtOnce || r.Restoration.Phase != Committed {
		t.Errorf("its words have lost their meaning: %+v", r.Journal)
	}
}
