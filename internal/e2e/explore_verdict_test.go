//go:build lab

package e2e

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// heldBySurvivors returns the writes in place on the reachable hosts of an operator's file, also those whose commit they have not heard of.
func (x *exploration) heldBySurvivors(operator *rig) writeSet {
	held := writeSet{}
	for _, k := range x.hostsWhere(x.listedBy(operator), func(m *machine) bool { return m.reachable() && !m.declaredLost }) {
		maps.Copy(held, readDataFolder(x.dataFolder(k)).logged)
	}
	return held
}

// writesWithoutSurvivor returns the acknowledged writes that a recovery would have to give up now.
func (x *exploration) writesWithoutSurvivor(operator *rig) writeSet {
	acknowledged := x.client.acknowledged()
	held := x.heldBySurvivors(operator)
	gone := writeSet{}
	for n := range acknowledged {
		if !held[n] {
			gone[n] = true
		}
	}
	return gone
}

// acceptLosses notes what a run may drop, if it had the cluster's name typed. A recovery may drop
// the writes that no survivor had. So may a restore, unless they are in the backup. Only the
// restore that the operator set out to do may drop more: see mayBeLost.
func (x *exploration) acceptLosses(line string, withoutSurvivor writeSet) {
	restores := strings.HasPrefix(line, "etcdwiz restore")
	recovers := strings.HasPrefix(line, "etcdwiz recover")
	if !strings.Contains(line, "--confirm") || !restores && !recovers {
		return
	}
	x.restoreBegun = x.restoreBegun || restores && x.job == exploreRestore
	for n := range withoutSurvivor {
		if recovers || !x.inBackup[n] {
			x.forfeited[n] = true
		}
	}
}

// mayBeLost reports whether a write, which the given cluster acknowledged, has been given up.
func (x *exploration) mayBeLost(n writeNumber, clusterID uint64) bool {
	replacedByBackup := x.restoreBegun && clusterID == x.firstClusterID && !x.inBackup[n]
	return replacedByBackup || x.forfeited[n] || x.erased[n]
}

// survivorsHoldMoreThanBackup reports whether restoring the backup would drop a write that can be saved.
func (x *exploration) survivorsHoldMoreThanBackup() bool {
	held := x.heldBySurvivors(x.rig)
	for n, a := range x.client.acknowledged() {
		if held[n] && !x.inBackup[n] && !x.mayBeLost(n, a.clusterID) {
			return true
		}
	}
	return false
}

// mustWrite waits for a new write, and returns the ID of the cluster that took it.
func (x *exploration) mustWrite() uint64 {
	if !x.client.writesWithin(outageLimit) {
		x.fail("the cluster takes no write")
	}
	newest := x.client.history.newestWrite()
	return x.client.acknowledged()[newest].clusterID
}

// judge holds a cluster that etcdwiz calls healthy to all that must be true of it.
func (x *exploration) judge() {
	x.tell("etcdwiz calls the cluster healthy")
	x.client.direct(x.listed())
	x.mustWrite()
	x.checkKeptServing()
	x.checkAccess()
	x.client.quiet.Store(true)

	acknowledged, leases := x.client.acknowledged(), x.client.leases.list()
	clusterID, all := x.readOneCluster()
	stored := all.writes()
	x.checkWritesKept(acknowledged, stored)
	x.checkRegisters(all)
	x.checkLeases(leases, all)
	if x.wasTurnedBack(stored) {
		x.tell("a fault has turned the data back, so revisions and watches are not judged")
	} else {
		x.checkRevisionsRose()
		x.checkWatches()
	}
	x.client.direct(nil)
	x.checkOldMembersStopped(clusterID)
	x.checkHashes()
	x.checkNoDataDeleted()
}

// wasTurnedBack reports whether an old copy of the data has cost the cluster a write.
func (x *exploration) wasTurnedBack(stored writeSet) bool {
	for n := range x.erased {
		if !stored[n] {
			return true
		}
	}
	return false
}

// readOneCluster wants every host of the file to serve under one ID, and returns that and its keys.
func (x *exploration) readOneCluster() (clusterID uint64, all keyspace) {
	for _, k := range x.listed() {
		var id uint64
		id, all = x.readKeys(k)
		if clusterID != 0 && clusterID != id {
			x.fail("two clusters serve: %x, and %x on host %d", clusterID, id, k)
		}
		clusterID = id
	}
	return clusterID, all
}

func (x *exploration) readKeys(k int) (clusterID uint64, all keyspace) {
	var reply *clientv3.GetResponse
	var err error
	serves := holdsWithin(settleTime, func() bool {
		err = x.client.ask(k, func(ctx context.Context, etcd *clientv3.Client) (err error) {
			reply, err = etcd.Get(ctx, "", clientv3.WithPrefix())
			return err
		})
		return err == nil
	})
	if !serves {
		x.fail("host %d does not serve: %v", k, err)
	}
	return reply.Header.ClusterId, keyspaceOf(reply.Kvs)
}

func (x *exploration) checkWritesKept(acknowledged map[writeNumber]acknowledgement, stored writeSet) {
	var lost []writeNumber
	givenUp := 0
	for n, a := range acknowledged {
		switch {
		case stored[n]:
		case x.mayBeLost(n, a.clusterID):
			givenUp++
		default:
			lost = append(lost, n)
		}
	}
	x.tell("of %d acknowledged writes, %d were rightly given up", len(acknowledged), givenUp)
	if len(lost) > 0 {
		first := slices.Min(lost)
		x.complain("%d acknowledged writes are lost, from %s, which the cluster %x took, to %s", len(lost), first.key(), acknowledged[first].clusterID, slices.Max(lost).key())
	}
}

// checkOldMembersStopped looks for an etcd that runs, or keeps starting, on the data of another cluster.
func (x *exploration) checkOldMembersStopped(clusterID uint64) {
	for _, k := range x.hostsWhere(x.all(), (*machine).reachable) {
		id := readDataFolder(x.dataFolder(k)).clusterID
		if id == 0 || id == clusterID {
			continue
		}
		state := x.On(k, "systemctl show --value -p ActiveState etcd")
		if state == "active" || state == "activating" {
			x.complain("host %d still runs a member of the old cluster %x, and doctor is content", k, id)
		}
	}
}

func (x *exploration) checkHashes() {
	p := x.client.newPool(x.client.files)
	defer p.close()
	x.check(p.connect([]string{x.client.endpoint(x.listed()[0])}))
	members := (&writer{rig: x.rig, pool: p}).equalHashes("at the end")
	x.tell("the hashes of %d members agree", members)
}

func (x *exploration) checkNoDataDeleted() {
	for _, k := range x.all() {
		missing := maps.Clone(x.machines[k].everHeld)
		// A database that is being written to can hide a key from one reading.
		isKept := holdsWithin(time.Second, func() bool {
			held := x.heldAnywhere(k)
			maps.DeleteFunc(missing, func(n writeNumber, _ bool) bool { return held[n] })
			return len(missing) == 0
		})
		if !isKept {
			x.complain("data was deleted: host %d had %d writes that are now neither in place nor set aside", k, len(missing))
		}
	}
}
