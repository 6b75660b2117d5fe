//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// querySQL asks Patroni's node k.
func querySQL(r *rig, k int, query string) result {
	r.t.Helper()
	return r.exec("psql", "-qAt", "-h", "127.0.0.1", "-p", fmt.Sprintf("543%d", k), "-U", "postgres", "-c", query)
}

func awaitAnswer(r *rig, k int, query, want string) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("db%d answers %s", k, want), func() error {
		res := querySQL(r, k, query)
		if strings.TrimSpace(res.stdout) != want {
			return fmt.Errorf("%s", res)
		}
		return nil
	})
}

// TestLabPatroniKeepsItsPrimary takes etcd back to before a switchover, while the old primary lags.
func TestLabPatroniKeepsItsPrimary(t *testing.T) {
	const isReplica, rows = "select pg_is_in_recovery()", "select count(*) from orders"
	r := newRig(t, 3)
	r.write("patroni.yml", patroniSettings)
	r.follow("patroni.md", "Connect by hand")
	startPatroni(r, 1)
	awaitAnswer(r, 1, isReplica, "f")
	startPatroni(r, 2)
	awaitAnswer(r, 1, "select state from pg_stat_replication", "streaming")
	r.must("backup", "--out", "before.db")

	// switchOver leaves the primary with a hundred rows more, which the other node does not get.
	committed := 0
	switchOver := func(from, to int) {
		t.Helper()
		querySQL(r, from, "alter role replicator login").exits(0)
		awaitAnswer(r, from, "select replay_lsn = pg_current_wal_lsn() from pg_stat_replication", "t")
		r.eventually("Patroni switches over", func() error {
			return lacks(r.exec("patronictl", "-c", "patroni.yml", "switchover", "--candidate", fmt.Sprintf("db%d", to), "--force").stdout, "Successfully")
		})
		awaitAnswer(r, to, "select state from pg_stat_replication", "streaming")
		querySQL(r, to, "alter role replicator nologin").exits(0)
		awaitAnswer(r, to, "select count(pg_terminate_backend(pid)) from pg_stat_replication", "0")
		querySQL(r, to, "create table if not exists orders (n int); insert into orders select generate_series(1, 100)").exits(0)
		committed += 100
	}
	// keepsPrimary runs a job, and then waits until both nodes have acted on the new data a few times.
	keepsPrimary := func(primary, replica int, job func()) {
		t.Helper()
		count := func(k int, words string) int { return strings.Count(r.read(fmt.Sprintf("patroni%d.log", k)), words) }
		promotions := count(replica, "promoted self")
		job()
		leading, following := count(primary, "the leader with the lock")+3, count(replica, "following a leader")+3
		r.eventually("both nodes have settled", func() error {
			if count(replica, "promoted self") > promotions {
				t.Fatalf("db%d, which lags, has taken over", replica)
			}
			if count(primary, "the leader with the lock") < leading || count(replica, "following a leader") < following {
				return fmt.Errorf("db%d does not lead", primary)
			}
			return nil
		})
		awaitAnswer(r, primary, isReplica, "f")
		awaitAnswer(r, primary, rows, fmt.Sprint(committed))
	}

	r.story("a restore")
	switchOver(1, 2)
	keepsPrimary(2, 1, func() { r.must("restore", "before.db", "--confirm", "prod").says("db2 stays the primary") })

	r.story("a recovery from a member that has missed a switchover")
	r.must("ctl", "get", "/service/db/leader").says("db2")
	r.On(3, "systemctl stop etcd")
	switchOver(2, 1)
	keepsPrimary(1, 2, func() {
		r.wipe(1)
		r.wipe(2)
		r.must("recover", "--confirm", "prod").says("keys of Patroni's are left out")
	})
}
