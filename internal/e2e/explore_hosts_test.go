//go:build lab

package e2e

import (
	"slices"
	"time"
)

// machine is what has happened to one host.
type machine struct {
	// node is the name that the file has, or had, for the host.
	node string
	// off, cut and full are its faults now.
	off, cut, full bool
	// forGood means that the operator cannot bring it back. Only a fault can.
	forGood bool
	// declaredLost means that the operator has named it with --lost. Its disk stays full until the cluster serves without it.
	declaredLost bool
	// fenced keeps the client away for as long as the host has the data of the cluster fencedID.
	fenced   bool
	fencedID uint64
	// harmed is when a fault last took its member out of service.
	harmed time.Time
	// whileFull excuses outages until its disk is freed, since etcd may die of that at any time.
	whileFull *period
	// everHeld holds the writes that have been seen on its disk.
	everHeld writeSet
}

func (m *machine) reachable() bool { return !m.off && !m.cut }

// hostAt returns the number of the host with an address, or 0.
func (x *exploration) hostAt(address string) int {
	for _, k := range x.all() {
		if x.Address(k) == address {
			return k
		}
	}
	return 0
}

// listedBy returns the hosts in an operator's file.
func (x *exploration) listedBy(operator *rig) (hosts []int) {
	for _, n := range operator.file.Nodes {
		hosts = append(hosts, x.hostAt(n.Address))
	}
	return hosts
}

func (x *exploration) listed() []int { return x.listedBy(x.rig) }

func (x *exploration) hostsWhere(hosts []int, wanted func(*machine) bool) []int {
	return slices.DeleteFunc(slices.Clone(hosts), func(k int) bool { return !wanted(x.machines[k]) })
}

func (x *exploration) saveFile() {
	x.save()
	x.upheavals++
	x.directClient()
}

// directClient has the client write to the file's hosts, but for those that are fenced.
func (x *exploration) directClient() {
	for k, m := range x.machines {
		if m.fenced && readDataFolder(x.dataFolder(k)).clusterID != m.fencedID {
			m.fenced = false
		}
	}
	x.client.direct(x.hostsWhere(x.listed(), func(m *machine) bool { return !m.fenced }))
}

// fence keeps the client from a host until it has other data than that of the given cluster.
func (x *exploration) fence(k int, clusterID uint64) {
	x.machines[k].fenced, x.machines[k].fencedID = true, clusterID
	x.client.direct(x.hostsWhere(x.listed(), func(m *machine) bool { return !m.fenced }))
}

// takeSpare boots a new host for a node, and returns its number.
func (x *exploration) takeSpare(node string) int {
	k := x.hosts + 1
	x.Add(k)
	x.hosts, x.machines[k] = k, &machine{node: node, everHeld: writeSet{}}
	x.spares--
	return k
}

// moveToSpare gives the node of host k a spare host's address in the file.
func (x *exploration) moveToSpare(k int) {
	i := slices.Index(x.listed(), k)
	spare := x.takeSpare(x.machines[k].node)
	// An old checkout shares the list.
	x.file.Nodes = slices.Clone(x.file.Nodes)
	x.file.Nodes[i].Address = x.Address(spare)
	x.saveFile()
	x.tell("the file moves %s from host %d to host %d", x.machines[k].node, k, spare)
}

// dropNode deletes the node of host k from the file.
func (x *exploration) dropNode(k int) {
	x.file.Nodes = slices.DeleteFunc(slices.Clone(x.file.Nodes), func(n node) bool { return n.Address == x.Address(k) })
	x.saveFile()
	x.tell("the file drops %s, on host %d", x.machines[k].node, k)
}

// bringBack boots host k or heals its link, as it needs.
func (x *exploration) bringBack(k int) {
	m := x.machines[k]
	if m.cut {
		x.Heal(k)
	}
	if m.off {
		x.Boot(k)
	}
	m.off, m.cut, m.forGood = false, false, false
	x.upheavals++
}

func (x *exploration) fillDisk(k int) {
	x.machines[k].full, x.machines[k].whileFull = true, x.excuse(time.Now())
	x.Fill(k)
}

func (x *exploration) freeDisk(k int) {
	x.Free(k)
	x.machines[k].whileFull.to = time.Now()
	x.machines[k].full, x.machines[k].declaredLost = false, false
	x.upheavals++
}

// endOutages brings back the hosts that are away for a while, and that no finding has asked for.
// It reports whether there were any.
func (x *exploration) endOutages() bool {
	away := x.hostsWhere(x.all(), func(m *machine) bool { return !m.reachable() && !m.forGood })
	for _, k := range away {
		x.bringBack(k)
		x.tell("host %d comes back by itself", k)
	}
	return len(away) > 0
}
