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
func (in *injector) cutPower(lost []int) {
	survivors := slices.DeleteFunc(in.rig.all(), func(k int) bool { return slices.Contains(lost, k) })
	freezer := in.rig.Freezer()
	last := in.freezeAfterWrite(freezer, survivors)
	excused := in.outages.excuse(time.Now())
	for _, k := range in.rig.all() {
		in.rig.Crash(k)
	}
	freezer.Thaw()
	for _, k := range survivors {
		in.rig.Boot(k)
	}
	excused.to = time.Now()
	in.evidence.tell("the power goes just after %s is acknowledged, and the hosts %v come back", last.key(), survivors)
}

// freezeAfterWrite tries again whenever a survivor has been quick to note the commit on its disk.
func (in *injector) freezeAfterWrite(freezer lab.Freezer, survivors []int) writeNumber {
	const mostTries = 50
	for range mostTries {
		n := in.client.nextWrite()
		err := in.client.ask(survivors[0], func(ctx context.Context, etcd *clientv3.Client) error {
			err := in.client.write(ctx, survivors[0], etcd, n)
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
			data := readDataFolder(in.hosts.dataFolder(k))
			isLogged = isLogged || data.logged[n]
			isCommitted = isCommitted || data.committed[n]
		}
		if isLogged && !isCommitted {
			return n
		}
		freezer.Thaw()
	}
	in.evidence.fail("a fault never strikes: in %d tries, no write was caught before its commit reached the disk", mostTries)
	return 0
}
