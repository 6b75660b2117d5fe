//go:build lab

package e2e

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"etcdwiz/internal/lab"
)

// cutPower crashes all hosts just after a write is acknowledged, and boots those that are not lost.
// The write is then in a survivor's log, and no survivor's disk says that it is committed.
func (x *exploration) cutPower(lost []int) {
	survivors := slices.DeleteFunc(x.all(), func(k int) bool { return slices.Contains(lost, k) })
	freezer := x.Freezer()
	last := x.freezeAfterWrite(freezer, survivors)
	excused := x.excuse(time.Now())
	for _, k := range x.all() {
		x.Crash(k)
	}
	freezer.Thaw()
	for _, k := range survivors {
		x.Boot(k)
	}
	excused.to = time.Now()
	x.tell("the power goes just after %s is acknowledged, and the hosts %v come back", last.key(), survivors)
}

// freezeAfterWrite tries again whenever a survivor has been quick to note the commit on its disk.
func (x *exploration) freezeAfterWrite(freezer lab.Freezer, survivors []int) writeNumber {
	const mostTries = 50
	for range mostTries {
		n := x.client.nextWrite()
		err := x.client.ask(survivors[0], func(ctx context.Context, etcd *clientv3.Client) error {
			err := x.client.write(ctx, survivors[0], etcd, n)
			if err == nil {
				freezer.Freeze()
			}
			return err
		})
		if err != nil {
			continue
		}
		var isLogged, isCommitted bool
		for _, k := range survivors {
			data := readDataFolder(x.dataFolder(k))
			isLogged = isLogged || data.logged[n]
			isCommitted = isCommitted || data.committed[n]
		}
		if isLogged && !isCommitted {
			return n
		}
		freezer.Thaw()
	}
	x.fail("a fault never strikes: in %d tries, no write was caught before its commit reached the disk", mostTries)
	return 0
}
