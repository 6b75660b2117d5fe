//go:build lab

package e2e

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// clusterJudge reads the cluster at the end, and holds it to what the client has seen.
type clusterJudge struct {
	rig      *rig
	evidence *evidence
	client   *steadyClient
	hosts    *exploredHosts

	// id and keys are what readOneCluster has found.
	id   uint64
	keys keyspace
}

// readOneCluster wants every host of the file to serve under one ID.
func (j *clusterJudge) readOneCluster() {
	for _, k := range j.hosts.listed() {
		id, all := j.readKeys(k)
		if j.id != 0 && j.id != id {
			j.evidence.fail("two clusters serve: %x, and %x on host %d", j.id, id, k)
		}
		j.id, j.keys = id, all
	}
}

func (j *clusterJudge) readKeys(k int) (clusterID uint64, all keyspace) {
	var reply *clientv3.GetResponse
	var err error
	serves := holdsWithin(settleTime, func() bool {
		err = j.client.ask(k, func(ctx context.Context, etcd *clientv3.Client) (err error) {
			reply, err = etcd.Get(ctx, "", clientv3.WithPrefix())
			return err
		})
		return err == nil
	})
	if !serves {
		j.evidence.fail("host %d does not serve: %v", k, err)
	}
	return reply.Header.ClusterId, keyspaceOf(reply.Kvs)
}

// checkOldMembersStopped looks for an etcd that runs, or keeps starting, on the data of another cluster.
func (j *clusterJudge) checkOldMembersStopped() {
	for _, k := range j.hosts.hostsWhere(j.rig.all(), (*machine).reachable) {
		id := readDataFolder(j.hosts.dataFolder(k)).clusterID
		if id == 0 || id == j.id {
			continue
		}
		state := j.rig.On(k, "systemctl show --value -p ActiveState etcd")
		if state == "active" || state == "activating" {
			j.evidence.complain("host %d still runs a member of the old cluster %x, and doctor is content", k, id)
		}
	}
}

func (j *clusterJudge) checkHashes() {
	p := j.client.newPool(j.client.files)
	defer p.close()
	j.rig.check(p.connect([]string{j.client.endpoint(j.hosts.listed()[0])}))
	members := (&writer{rig: j.rig, pool: p}).equalHashes("at the end")
	j.evidence.tell("the hashes of %d members agree", members)
}
