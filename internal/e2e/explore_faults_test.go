//go:build lab

package e2e

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

// earlierCopy is where a host keeps a copy of its data from before the job.
const earlierCopy = "/root/earlier-member"

// injector lets the seed's faults strike, each at its time.
type injector struct {
	rig      *rig
	evidence *evidence
	client   *steadyClient
	hosts    *exploredHosts
	outages  *outageJudge
	losses   *lossJudge
	access   *accessJudge
	// runJob is how a colleague runs a job.
	runJob func(colleague *rig, line string, willing willingness) *ending

	job exploredJob
	// pending are the faults that have yet to strike, and struck counts those that have.
	pending []plannedFault
	struck  int
	// oldCheckout is the folder that a colleague works in.
	oldCheckout *rig
	// founder is the node that the last plan for a recovery took its data from.
	founder string
	// killed is the last run that a fault has killed.
	killed *process
}

// arm follows the setting of the scene, whose own jobs no fault may strike.
func (in *injector) arm(faults []plannedFault, oldCheckout *rig) {
	in.pending = slices.Clone(faults)
	in.oldCheckout = oldCheckout
}

func (in *injector) hasPending() bool { return len(in.pending) > 0 }

func (in *injector) noteFounder(node string) { in.founder = node }

// pointOfNextFault picks among the starts and ends of a plan's steps, which count from 1.
func (in *injector) pointOfNextFault(steps int) int {
	// The end of the last step is left out, because the run could exit before the fault has struck.
	points := 2*steps - 1
	return 1 + int(in.pending[0].moment*float64(points))
}

// nextFaultIs reports whether a fault is pending, and has that timing.
func (in *injector) nextFaultIs(timing faultTiming) bool {
	return in.hasPending() && in.pending[0].timing == timing
}

// strikeNext lets the next fault strike, and those that go with it. run is the job that is
// running, or nil. busy is the node that its last event was about.
func (in *injector) strikeNext(run *process, busy string) {
	for more := true; more; more = in.nextFaultIs(withPrevious) {
		f := in.pending[0]
		hasTarget := f.kind == colleagueFault || f.kind.endsRun() || len(in.hosts.soundHosts(in.hosts.listed())) > 0
		if !hasTarget {
			in.evidence.tell("no sound host is left for a %s, which waits for the next job", f.kind)
			in.pending[0].timing = inJob
			return
		}
		in.pending = in.pending[1:]
		in.struck++
		in.strike(f, run, busy)
	}
}

func (in *injector) strike(f plannedFault, run *process, busy string) {
	switch f.kind {
	case killRunFault:
		in.evidence.tell("FAULT: etcdwiz is killed")
		run.signal(os.Kill)
		in.killed = run
	case interruptFault:
		in.evidence.tell("FAULT: etcdwiz is interrupted")
		run.signal(os.Interrupt)
	case colleagueFault:
		in.sendColleague(f)
	case returnFault:
		if !in.returnLostHosts() {
			// The other way to return with old data.
			f.kind = oldCopyFault
			in.strike(f, run, busy)
		}
	default:
		k := in.chooseVictim(f, busy)
		in.hosts.harm(k, run != nil, func() { in.strikeHost(k, f.kind) })
	}
}

func (in *injector) strikeHost(k int, kind faultKind) {
	m := in.hosts.machines[k]
	switch kind {
	case crashFault:
		in.rig.Crash(k)
		m.off = true
		in.evidence.tell("FAULT: host %d crashes", k)
	case lossFault:
		in.rig.Crash(k)
		m.off, m.forGood = true, true
		in.evidence.tell("FAULT: host %d is lost for good", k)
	case cutFault:
		in.rig.Cut(k)
		m.cut = true
		in.evidence.tell("FAULT: the link of host %d is cut", k)
	case fullDiskFault:
		in.hosts.fillDisk(k)
		in.evidence.tell("FAULT: the disk of host %d is full", k)
	case oldCopyFault:
		in.putEarlierCopyBack(k)
	}
}

func (in *injector) chooseVictim(f plannedFault, busy string) int {
	preferred := map[victim]string{busyHost: busy, founderHost: in.founder}[f.victim]
	// A member that is leaving is busy, but not listed.
	for _, k := range in.hosts.soundHosts(slices.Concat(in.hosts.listed(), in.rig.all())) {
		if in.hosts.machines[k].node == preferred {
			return k
		}
	}
	sound := in.hosts.soundHosts(in.hosts.listed())
	return sound[f.pick%len(sound)]
}

// jobForNextFault returns a command line for the next fault to strike in, when the cluster needs none.
func (in *injector) jobForNextFault() string {
	const mostTries = 3
	f := &in.pending[0]
	f.tries++
	if f.tries > mostTries {
		in.evidence.fail("a fault never strikes: %d jobs have ended before the %s", mostTries, f.kind)
	}
	k := in.hosts.listed()[f.pick%len(in.hosts.listed())]
	return "etcdwiz restart " + in.hosts.machines[k].node
}

// returnLostHosts brings back every host that was given up, and reports whether there was one.
func (in *injector) returnLostHosts() bool {
	lost := in.hosts.hostsWhere(in.rig.all(), func(m *machine) bool { return m.forGood && m.fenced })
	if len(lost) == 0 {
		lost = in.hosts.hostsWhere(in.rig.all(), func(m *machine) bool { return m.forGood })
	}
	for _, k := range lost {
		in.hosts.bringBack(k)
		in.evidence.tell("FAULT: host %d, which was given up, is back with its old data", k)
	}
	if len(lost) > 0 {
		in.hosts.awaitElection(lost)
	}
	return len(lost) > 0
}

// copyDataFolders freezes each member for a moment, so that its copy is as a disk's snapshot would be.
func (in *injector) copyDataFolders() {
	for _, k := range in.rig.all() {
		in.rig.On(k, "systemctl kill -s STOP etcd; cp -a --sparse=always "+memberFolder+" "+earlierCopy+"; copied=$?; systemctl kill -s CONT etcd; exit $copied")
	}
}

func (in *injector) putEarlierCopyBack(k int) {
	earlier := readDataFolder(in.rig.disk(k, earlierCopy))
	if earlier.clusterID == 0 {
		// A host that has joined since has no copy.
		in.strikeHost(k, crashFault)
		return
	}
	if in.job.endsAccess() {
		// The copy has the users from before the job.
		in.access.setRevoked(false)
		in.access.setUndone(true)
	}
	// The job that is running may have uninstalled the service, or may start it meanwhile.
	_, _ = in.rig.Try(k, "systemctl stop etcd")
	present := readDataFolder(in.hosts.dataFolder(k))
	in.losses.forfeitUnlessOthersHold(k, present)
	if present.clusterID != earlier.clusterID {
		in.hosts.fence(k, earlier.clusterID)
	}
	in.rig.On(k, "rm -rf "+memberFolder+" && mkdir -p /var/lib/etcd && cp -a "+earlierCopy+" "+memberFolder)
	_, _ = in.rig.Try(k, "systemctl -q is-enabled etcd && systemctl --no-block restart etcd")
	in.hosts.machines[k].everHeld = writeSet{}
	in.evidence.tell("FAULT: the data of host %d is put back from a copy made before the job", k)
}

var colleagueJobs = []string{"apply", "apply", "apply", "restart", "defrag", "certs renew", "recover", "recover"}

// sendColleague has someone run a job from the state folder as it was before the seed's job.
// Some colleagues have the old file too, and some type whatever a plan asks for.
func (in *injector) sendColleague(f plannedFault) {
	random := rand.New(rand.NewPCG(uint64(f.pick), 0))
	job := colleagueJobs[random.IntN(len(colleagueJobs))]
	if in.job == exploreFirstApply {
		// An apply without any state could found the cluster, under a CA that only the colleague has.
		job = "restart"
	}
	colleague, has := in.oldCheckout, "an old checkout"
	if random.IntN(2) == 0 {
		has = "today's file and an old state folder"
		colleague.file = in.rig.file
		colleague.save()
	}
	in.evidence.tell("FAULT: a colleague with %s runs a job", has)
	// To apply a file that lists the removed user is to let it in again, once the plan is accepted.
	mayReadmit := in.access.isRevoked() && job == "apply" && strings.Contains(colleague.read("cluster.yaml"), "leaver")
	if mayReadmit {
		in.access.setRevoked(false)
	}
	end := in.runJob(colleague, "etcdwiz "+job, willingness(random.IntN(2) == 0))
	if mayReadmit && !end.began {
		in.access.setRevoked(true)
	}
}
