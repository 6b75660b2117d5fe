//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/lab"
)

// TestLabApplications has a real Patroni and a real kube-apiserver use one cluster, each set up as the
// manual says, through every rolling job.
func TestLabApplications(t *testing.T) {
	r := newRig(t, 3)
	r.file.Etcd["source"] = lab.Programs(t, "3.5")
	r.write("patroni.yml", patroniSettings)
	r.follow("patroni.md", "Connect by hand")
	// Each page lists its own user alone, and the cluster is to have both.
	r.follow("kubernetes.md", "Connect by hand", r.file.Auth["users"].([]any)...)

	api := startOwnAPIServer(r, strings.Fields(r.read("etcd-flags.txt")))
	startPatroni(r, 1)
	r.eventually("Patroni has a primary", func() error { return lacks(askLaptop(r, 8011, "/patroni"), `"role": "master"`) })
	startPatroni(r, 2)
	r.eventually("Patroni has a replica", func() error { return lacks(askLaptop(r, 8011, "/patroni"), `"state": "streaming"`) })
	leadership := leaderKey(r)
	stopWriting := api.keepWriting()

	for _, job := range []struct {
		name string
		do   func()
	}{
		{"restart", func() { r.follow("patroni.md", "Rolling jobs") }},
		{"certs renew", func() { r.must("certs", "renew", "--yes") }},
		{"upgrade", func() {
			r.file.Etcd["source"] = lab.Programs(t, "3.6")
			r.save()
			r.apply()
		}},
		{"replace", func() { r.must("replace", name(r.leader()), "--yes") }},
	} {
		r.story(job.name)
		job.do()
		awaitPatroniRounds(r)
		r.equal("Patroni's leader key", leaderKey(r), leadership)
		if log := r.read("patroni1.log"); strings.Contains(strings.ToLower(log), "demot") {
			t.Fatalf("Patroni has demoted its primary:\n%s", log)
		}
	}
	if written, failed := stopWriting(); written == 0 || len(failed) > 0 {
		t.Errorf("%d writes through the API server succeeded, and these failed: %v", written, failed)
	}
	r.contains(askLaptop(r, 8011, "/patroni"), `"role": "master"`, `"timeline": 1`)
	r.settled()
}

// patroniSettings are all but those of etcd. Each node gets its own name, ports and folder from variables.
const patroniSettings = `scope: db
bootstrap:
  dcs: {loop_wait: 1}
  initdb: [no-sync]
  pg_hba: [host replication all 127.0.0.1/32 trust, host all all 127.0.0.1/32 trust]
postgresql:
  bin_dir: /usr/lib/postgresql/15/bin
  parameters: {unix_socket_directories: "", shared_buffers: 16MB}
  basebackup: {checkpoint: fast}
  authentication: {superuser: {username: postgres}, replication: {username: replicator, password: secret}}
`

// startPatroni runs node k on the laptop, with its API on port 8010+k.
func startPatroni(r *rig, k int) {
	r.t.Helper()
	// PostgreSQL refuses to run as root, so root gets another name. The process namespace ends all that Patroni starts.
	r.launch("sh", "-c", fmt.Sprintf(`export PATRONI_NAME=db%[1]d PATRONI_POSTGRESQL_DATA_DIR=$PWD/db%[1]d PATRONI_POSTGRESQL_PGPASS=$PWD/pgpass%[1]d
		export PATRONI_RESTAPI_LISTEN=127.0.0.1:801%[1]d PATRONI_POSTGRESQL_LISTEN=127.0.0.1:543%[1]d
		exec unshare --user --map-user=postgres --map-group=postgres --pid --kill-child --mount-proc sh -c 'patroni patroni.yml; :' >patroni%[1]d.log 2>&1`, k))
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Log(r.exec("tail", "-n", "40", fmt.Sprintf("patroni%d.log", k)).stdout)
		}
	})
}

// leaderKey changes if Patroni's leader key has been lost or taken, however briefly.
func leaderKey(r *rig) string {
	r.t.Helper()
	found := decode[struct {
		Kvs []struct {
			Value   []byte
			Created int `json:"create_revision"`
		}
	}](r.etcdctl("get", "/service/db/leader", "-w", "json").exits(0))
	return fmt.Sprint(found.Kvs)
}

// awaitPatroniRounds waits until the primary has renewed its lease twice more, so that any harm has shown.
func awaitPatroniRounds(r *rig) {
	r.t.Helper()
	rounds := func() int { return strings.Count(r.read("patroni1.log"), "the leader with the lock") }
	wanted := rounds() + 2
	r.eventually("Patroni has renewed its lease", func() error {
		if rounds() < wanted {
			return errors.New("it has not")
		}
		return nil
	})
}

// startOwnAPIServer runs kube-apiserver on the laptop, with these flags for etcd.
func startOwnAPIServer(r *rig, etcdFlags []string) apiServer {
	r.t.Helper()
	r.exec("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=test",
		"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "api.key", "-out", "api.crt").exits(0)
	r.launch("sh", slices.Concat([]string{"-c", `exec "$0" "$@" >apiserver.log 2>&1`, lab.Programs(r.t, "kubernetes") + "/kube-apiserver",
		"--advertise-address", laptopAddress, "--service-cluster-ip-range", "10.96.0.0/24", "--cert-dir", ".",
		"--tls-cert-file", "api.crt", "--tls-private-key-file", "api.key", "--client-ca-file", "api.crt",
		"--service-account-key-file", "api.key", "--service-account-signing-key-file", "api.key", "--service-account-issuer", "https://test",
	}, etcdFlags)...)
	r.t.Cleanup(func() {
		if log := r.read("apiserver.log"); strings.Contains(log, "permission denied") {
			r.t.Errorf("etcd has denied the API server something:\n%s", r.exec("grep", "-m5", "permission denied", "apiserver.log").stdout)
		}
	})
	return apiServerAt(r, "127.0.0.1", "api.crt")
}
