//go:build lab

package e2e

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

// earlierCopy is where a host keeps a copy of its data from before the job.
const earlierCopy = "/root/earlier-member"

// nextFaultIs reports whether a fault is pending, and has that timing.
func (x *exploration) nextFaultIs(timing faultTiming) bool {
	return len(x.pending) > 0 && x.pending[0].timing == timing
}

// strikeNext lets the next fault strike, and those that go with it. run is the job that is
// running, or nil. busy is the node that its last event was about.
func (x *exploration) strikeNext(run *process, busy string) {
	for more := true; more; more = x.nextFaultIs(withPrevious) {
		f := x.pending[0]
		hasTarget := f.kind == colleagueFault || f.kind.endsRun() || len(x.soundHosts(x.listed())) > 0
		if !hasTarget {
			x.tell("no sound host is left for a %s, which waits for the next job", f.kind)
			x.pending[0].timing = inJob
			return
		}
		x.pending = x.pending[1:]
		x.upheavals++
		x.strike(f, run, busy)
	}
}

func (x *exploration) strike(f plannedFault, run *process, busy string) {
	switch f.kind {
	case killRunFault:
		x.tell("FAULT: etcdwiz is killed")
		run.signal(os.Kill)
		x.killed = run
	case interruptFault:
		x.tell("FAULT: etcdwiz is interrupted")
		run.signal(os.Interrupt)
	case colleagueFault:
		x.sendColleague(f)
	case returnFault:
		if !x.returnLostHosts() {
			// The other way to return with old data.
			f.kind = oldCopyFault
			x.strike(f, run, busy)
		}
	default:
		k := x.chooseVictim(f, busy)
		x.harm(k, run != nil, func() { x.strikeHost(k, f.kind) })
	}
}

func (x *exploration) strikeHost(k int, kind faultKind) {
	m := x.machines[k]
	switch kind {
	case crashFault:
		x.Crash(k)
		m.off = true
		x.tell("FAULT: host %d crashes", k)
	case lossFault:
		x.Crash(k)
		m.off, m.forGood = true, true
		x.tell("FAULT: host %d is lost for good", k)
	case cutFault:
		x.Cut(k)
		m.cut = true
		x.tell("FAULT: the link of host %d is cut", k)
	case fullDiskFault:
		x.fillDisk(k)
		x.tell("FAULT: the disk of host %d is full", k)
	case oldCopyFault:
		x.putEarlierCopyBack(k)
	}
}

// soundHosts returns those that have no fault yet.
func (x *exploration) soundHosts(hosts []int) []int {
	return x.hostsWhere(hosts, func(m *machine) bool { return m.reachable() && !m.full })
}

func (x *exploration) chooseVictim(f plannedFault, busy string) int {
	preferred := map[victim]string{busyHost: busy, founderHost: x.founder}[f.victim]
	// A member that is leaving is busy, but not listed.
	for _, k := range x.soundHosts(slices.Concat(x.listed(), x.all())) {
		if x.machines[k].node == preferred {
			return k
		}
	}
	sound := x.soundHosts(x.listed())
	return sound[f.pick%len(sound)]
}

// runJobForFault gives the next fault a job to strike in, when the cluster needs none.
func (x *exploration) runJobForFault() *ending {
	const mostTries = 3
	f := &x.pending[0]
	f.tries++
	if f.tries > mostTries {
		x.fail("a fault never strikes: %d jobs have ended before the %s", mostTries, f.kind)
	}
	k := x.listed()[f.pick%len(x.listed())]
	return x.runJob(x.rig, "etcdwiz restart "+x.machines[k].node, typeWords)
}

// returnLostHosts brings back every host that was given up, and reports whether there was one.
func (x *exploration) returnLostHosts() bool {
	lost := x.hostsWhere(x.all(), func(m *machine) bool { return m.forGood && m.fenced })
	if len(lost) == 0 {
		lost = x.hostsWhere(x.all(), func(m *machine) bool { return m.forGood })
	}
	for _, k := range lost {
		x.bringBack(k)
		x.tell("FAULT: host %d, which was given up, is back with its old data", k)
	}
	if len(lost) > 0 {
		x.awaitElection(lost)
	}
	return len(lost) > 0
}

// awaitElection gives members that have just come back the time to elect a leader, if they can.
func (x *exploration) awaitElection(hosts []int) {
	holdsWithin(electionTime, func() bool { return slices.ContainsFunc(hosts, x.client.servesAt) })
}

// copyDataFolders freezes each member for a moment, so that its copy is as a disk's snapshot would be.
func (x *exploration) copyDataFolders() {
	for _, k := range x.all() {
		x.On(k, "systemctl kill -s STOP etcd; cp -a --sparse=always "+memberFolder+" "+earlierCopy+"; copied=$?; systemctl kill -s CONT etcd; exit $copied")
	}
}

func (x *exploration) putEarlierCopyBack(k int) {
	earlier := readDataFolder(x.disk(k, earlierCopy))
	if earlier.clusterID == 0 {
		// A host that has joined since has no copy.
		x.strikeHost(k, crashFault)
		return
	}
	if x.job.endsAccess() {
		// The copy has the users from before the job.
		x.setRevoked(false)
	}
	// The job that is running may have uninstalled the service, or may start it meanwhile.
	_, _ = x.Try(k, "systemctl stop etcd")
	present := readDataFolder(x.dataFolder(k))
	x.forfeitUnlessOthersHold(k, present)
	if present.clusterID != earlier.clusterID {
		x.fence(k, earlier.clusterID)
	}
	x.On(k, "rm -rf "+memberFolder+" && mkdir -p /var/lib/etcd && cp -a "+earlierCopy+" "+memberFolder)
	_, _ = x.Try(k, "systemctl -q is-enabled etcd && systemctl --no-block restart etcd")
	x.machines[k].everHeld = writeSet{}
	x.tell("FAULT: the data of host %d is put back from a copy made before the job", k)
}

// forfeitUnlessOthersHold gives up the writes that host k is about to forget, unless all other
// members have them. Raft counts on a member to remember, so no tool could answer for those.
func (x *exploration) forfeitUnlessOthersHold(k int, forgotten folderData) {
	var others []writeSet
	for _, other := range x.listed() {
		data := readDataFolder(x.dataFolder(other))
		if other != k && data.clusterID == forgotten.clusterID {
			others = append(others, data.logged)
		}
	}
	atStake := maps.Clone(forgotten.logged)
	for n, a := range x.client.acknowledged() {
		if a.clusterID == forgotten.clusterID {
			atStake[n] = true
		}
	}
	for n := range atStake {
		someLack := len(others) == 0 || slices.ContainsFunc(others, func(held writeSet) bool { return !held[n] })
		if someLack {
			x.erased[n] = true
		}
	}
}

var colleagueJobs = []string{"apply", "apply", "apply", "restart", "defrag", "certs renew", "recover", "recover"}

// sendColleague has someone run a job from the state folder as it was before the seed's job.
// Some colleagues have the old file too, and some type whatever a plan asks for.
func (x *exploration) sendColleague(f plannedFault) {
	random := rand.New(rand.NewPCG(uint64(f.pick), 0))
	job := colleagueJobs[random.IntN(len(colleagueJobs))]
	if x.job == exploreFirstApply {
		// An apply without any state could found the cluster, under a CA that only the colleague has.
		job = "restart"
	}
	colleague, has := x.oldCheckout, "an old checkout"
	if random.IntN(2) == 0 {
		has = "today's file and an old state folder"
		colleague.file = x.file
		colleague.save()
	}
	x.tell("FAULT: a colleague with %s runs a job", has)
	// To apply a file that lists the removed user is to let it in again, once the plan is accepted.
	mayReadmit := x.isRevoked() && job == "apply" && strings.Contains(colleague.read("cluster.yaml"), "leaver")
	if mayReadmit {
		x.setRevoked(false)
	}
	end := x.runJob(colleague, "etcdwiz "+job, willingness(random.IntN(2) == 0))
	if mayReadmit && !end.began {
		x.setRevoked(true)
	}
}
