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

// machinesOf returns the hosts of a new rig.
func machinesOf(r *rig) map[int]*machine {
	machines := map[int]*machine{}
	for _, k := range r.all() {
		machines[k] = &machine{node: name(k), everHeld: writeSet{}}
	}
	return machines
}

// exploredHosts knows what has happened to each host, and keeps the file and the client in step with that.
type exploredHosts struct {
	rig      *rig
	evidence *evidence
	client   *steadyClient
	outages  *outageJudge

	// size is the number of members before the job, and spares that of the hosts that may still be booted.
	size, spares int
	// machines holds the hosts that have been booted, by number.
	machines map[int]*machine
	// changes counts the repairs of hosts and the edits of the file.
	changes int
}

// hostAt returns the number of the host with an address, or 0.
func (h *exploredHosts) hostAt(address string) int {
	for _, k := range h.rig.all() {
		if h.rig.Address(k) == address {
			return k
		}
	}
	return 0
}

// listedBy returns the hosts in an operator's file.
func (h *exploredHosts) listedBy(operator *rig) (hosts []int) {
	for _, n := range operator.file.Nodes {
		hosts = append(hosts, h.hostAt(n.Address))
	}
	return hosts
}

func (h *exploredHosts) listed() []int { return h.listedBy(h.rig) }

func (h *exploredHosts) hostsWhere(hosts []int, wanted func(*machine) bool) []int {
	return slices.DeleteFunc(slices.Clone(hosts), func(k int) bool { return !wanted(h.machines[k]) })
}

func (h *exploredHosts) saveFile() {
	h.rig.save()
	h.changes++
	h.directClient()
}

// directClient has the client write to the file's hosts, but for those that are fenced.
func (h *exploredHosts) directClient() {
	for k, m := range h.machines {
		if m.fenced && readDataFolder(h.dataFolder(k)).clusterID != m.fencedID {
			m.fenced = false
		}
	}
	h.client.direct(h.hostsWhere(h.listed(), func(m *machine) bool { return !m.fenced }))
}

// fence keeps the client from a host until it has other data than that of the given cluster.
func (h *exploredHosts) fence(k int, clusterID uint64) {
	h.machines[k].fenced, h.machines[k].fencedID = true, clusterID
	h.client.direct(h.hostsWhere(h.listed(), func(m *machine) bool { return !m.fenced }))
}

// takeSpare boots a new host for a node, and returns its number.
func (h *exploredHosts) takeSpare(node string) int {
	k := h.rig.hosts + 1
	h.rig.Add(k)
	h.rig.hosts, h.machines[k] = k, &machine{node: node, everHeld: writeSet{}}
	h.spares--
	return k
}

// moveToSpare gives the node of host k a spare host's address in the file.
func (h *exploredHosts) moveToSpare(k int) {
	i := slices.Index(h.listed(), k)
	spare := h.takeSpare(h.machines[k].node)
	// An old checkout shares the list.
	h.rig.file.Nodes = slices.Clone(h.rig.file.Nodes)
	h.rig.file.Nodes[i].Address = h.rig.Address(spare)
	h.saveFile()
	h.evidence.tell("the file moves %s from host %d to host %d", h.machines[k].node, k, spare)
}

// dropNode deletes the node of host k from the file.
func (h *exploredHosts) dropNode(k int) {
	h.rig.file.Nodes = slices.DeleteFunc(slices.Clone(h.rig.file.Nodes), func(n node) bool { return n.Address == h.rig.Address(k) })
	h.saveFile()
	h.evidence.tell("the file drops %s, on host %d", h.machines[k].node, k)
}

// bringBack boots host k or heals its link, as it needs.
func (h *exploredHosts) bringBack(k int) {
	m := h.machines[k]
	if m.cut {
		h.rig.Heal(k)
	}
	if m.off {
		h.rig.Boot(k)
	}
	m.off, m.cut, m.forGood = false, false, false
	h.changes++
}

func (h *exploredHosts) fillDisk(k int) {
	h.machines[k].full, h.machines[k].whileFull = true, h.outages.excuse(time.Now())
	h.rig.Fill(k)
}

func (h *exploredHosts) freeDisk(k int) {
	h.rig.Free(k)
	h.machines[k].whileFull.to = time.Now()
	h.machines[k].full, h.machines[k].declaredLost = false, false
	h.changes++
}

// endOutages brings back the hosts that are away for a while, and that no finding has asked for.
// It reports whether there were any.
func (h *exploredHosts) endOutages() bool {
	away := h.hostsWhere(h.rig.all(), func(m *machine) bool { return !m.reachable() && !m.forGood })
	for _, k := range away {
		h.bringBack(k)
		h.evidence.tell("host %d comes back by itself", k)
	}
	return len(away) > 0
}

// awayHostsOf returns the hosts that a node is on or was on, and that are off or cut off.
func (h *exploredHosts) awayHostsOf(node string) []int {
	return h.hostsWhere(h.rig.all(), func(m *machine) bool { return m.node == node && !m.reachable() })
}

// soundHosts returns those that have no fault yet.
func (h *exploredHosts) soundHosts(hosts []int) []int {
	return h.hostsWhere(hosts, func(m *machine) bool { return m.reachable() && !m.full })
}

// awaitElection gives members that have just come back the time to elect a leader, if they can.
func (h *exploredHosts) awaitElection(hosts []int) {
	holdsWithin(electionTime, func() bool { return slices.ContainsFunc(hosts, h.client.servesAt) })
}

// harm takes host k out of service. That excuses an outage unless the other hosts are a quorum.
// A run that is under way may rightly have one of those out of service too.
func (h *exploredHosts) harm(k int, duringRun bool, do func()) {
	left := len(slices.DeleteFunc(h.servingHosts(), func(other int) bool { return other == k }))
	if duringRun {
		left--
	}
	began := time.Now()
	do()
	h.machines[k].harmed = time.Now()
	// The member list may still have the nodes that the file has dropped.
	quorum := max(h.size, len(h.listed()))/2 + 1
	if left < quorum {
		h.outages.excuse(began).to = time.Now()
	}
}

// servingHosts returns the file's hosts that have taken a write just now, and since they were last harmed.
func (h *exploredHosts) servingHosts() []int {
	serves := map[int]bool{}
	for _, a := range h.client.acknowledged() {
		if time.Since(a.sent) < requestLimit && a.sent.After(h.machines[a.host].harmed) {
			serves[a.host] = true
		}
	}
	return slices.DeleteFunc(h.listed(), func(k int) bool { return !serves[k] })
}

// reconsiderFullDisks takes back the hosts that were given up for their full disks, if no other answers.
func (h *exploredHosts) reconsiderFullDisks() {
	if len(h.hostsWhere(h.listed(), func(m *machine) bool { return m.reachable() && !m.declaredLost })) > 0 {
		return
	}
	for _, m := range h.machines {
		m.declaredLost = false
	}
}
