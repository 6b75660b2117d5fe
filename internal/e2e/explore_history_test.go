//go:build lab

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
)

const (
	// registers is how many keys the client overwrites and deletes.
	registers = 4
	// noValue is what a register holds while its key is deleted.
	noValue = ""
)

// register is the key that a write overwrites or deletes.
func (n writeNumber) register() string { return fmt.Sprintf("/register/%d", n%registers) }

// leaves is what the write leaves in its register. Every third one deletes it.
func (n writeNumber) leaves() string {
	if n%3 == 0 {
		return noValue
	}
	return strconv.Itoa(int(n))
}

// acknowledgement is what the client knows of a write that has succeeded.
type acknowledgement struct {
	host      int
	sent      time.Time
	clusterID uint64
	revision  int64
	// revisionBefore is the highest revision that the client had been told when it sent the write.
	revisionBefore int64
	// found is what the register held just before.
	found string
}

// history is the client's writes, and the outages between them.
type history struct {
	mu           sync.Mutex
	acknowledged map[writeNumber]acknowledgement
	newest       writeNumber
	revision     int64

	// hosts are those that the client uses now.
	hosts []int
	// servedAt is the time of the last acknowledgement, and refused lists the hosts that have refused a connection since.
	servedAt time.Time
	refused  []int
	// allRefusedAt is when that list came to hold every host, or zero.
	allRefusedAt time.Time
	outages      []outage
}

func (h *history) add(n writeNumber, a acknowledgement) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.acknowledged == nil {
		h.acknowledged = map[writeNumber]acknowledgement{}
	}
	h.acknowledged[n] = a
	h.newest = max(h.newest, n)
	h.revision = max(h.revision, a.revision)
	h.noteServed(time.Now())
}

func (h *history) highestRevision() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.revision
}

func (h *history) newestWrite() writeNumber {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.newest
}

// keyspace is all that a cluster holds, by key.
type keyspace map[string]*mvccpb.KeyValue

func keyspaceOf(kvs []*mvccpb.KeyValue) keyspace {
	all := keyspace{}
	for _, kv := range kvs {
		all[string(kv.Key)] = kv
	}
	return all
}

// writes returns the client's writes that have taken effect, whether or not they were acknowledged.
func (all keyspace) writes() writeSet {
	stored := writeSet{}
	for key := range all {
		stored.addFrom([]byte(key))
	}
	return stored
}

// checkRegisters replays the stored writes in the order of their revisions. Each must have found in
// its register what the one before had left there, and the cluster must hold what the last one left.
func (j *clusterJudge) checkRegisters() {
	acknowledged := j.client.acknowledged()
	inOrder := slices.SortedFunc(maps.Keys(j.keys.writes()), func(a, b writeNumber) int {
		return cmp.Compare(j.keys[a.key()].ModRevision, j.keys[b.key()].ModRevision)
	})
	expected := map[string]string{}
	for _, n := range inOrder {
		a, isAcknowledged := acknowledged[n]
		if isAcknowledged && a.found != expected[n.register()] {
			j.evidence.complain("the write %s found %s", n.key(), describeWrongValue(n.register(), a.found, expected[n.register()]))
			return
		}
		expected[n.register()] = n.leaves()
	}
	for register, value := range expected {
		held := string(j.keys[register].GetValue())
		if held != value {
			j.evidence.complain("at the end there is %s", describeWrongValue(register, held, value))
		}
	}
}

func describeWrongValue(register, got, want string) string {
	if want == noValue {
		return fmt.Sprintf("a deleted key that has returned: %s, with the value %s", register, got)
	}
	return fmt.Sprintf("a value that has gone back: %s holds %q, and %q was written last", register, got, want)
}

// checkRevisionsRose wants each write's revision above all that the client had been told before, by whatever cluster.
func (j *clusterJudge) checkRevisionsRose() {
	acknowledged := j.client.acknowledged()
	for _, n := range slices.Sorted(maps.Keys(acknowledged)) {
		a := acknowledged[n]
		if a.revision <= a.revisionBefore {
			j.evidence.complain("the revision has gone back: at %s, the cluster %x gave %d after %d", j.evidence.timeOf(a.sent), a.clusterID, a.revision, a.revisionBefore)
			return
		}
	}
}
