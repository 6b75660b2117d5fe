//go:build lab

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"etcdwiz/internal/lab"
)

// The fault explorer runs one job on real hosts, lets two or three things go wrong, and then does
// only what etcdwiz's findings say. docs/testing.md tells how to use it.
//
//	explore_scenario_test.go   what a seed picks
//	explore_jobs_test.go       the jobs, and the scene that each starts from
//	explore_faults_test.go     the faults
//	explore_power_test.go      the power cut just after a write
//	explore_hosts_test.go      what has happened to each host
//	explore_command_test.go    one run of etcdwiz, and the words that its plan wants typed
//	explore_events_test.go     that run's events, which time the faults
//	explore_operator_test.go   following the findings
//	explore_client_test.go     the client that uses the cluster throughout
//	explore_history_test.go    its writes: values and revisions never go back
//	explore_watch_test.go      its watches: none misses an event
//	explore_lease_test.go      its leases: none ends early
//	explore_outage_test.go     its outages: each is accounted for
//	explore_access_test.go     its logins: access that was ended stays ended
//	explore_data_test.go       which writes a host's disk holds
//	explore_verdict_test.go    what must hold at the end
//	explore_evidence_test.go   the story and the evidence of a failure

const (
	// usualSeeds are run unless ETCDWIZ_SEEDS names others. Add each seed that has found a fault.
	// 83 is for access that a restore brings back, 707 for a write that a recovery drops, and 712 for a watch that outlives its user.
	usualSeeds = "707,1009,4154,5100,7003,commit,83,712,4178,6025"
	// slowSeeds have found faults too, and are left to the sweep.
	slowSeeds = "107,4005,4041"
	// seedsPerCommit is how many seeds the word "commit" stands for.
	seedsPerCommit = 2
	// usualWidth is how many seeds run side by side. Three keep two cores busy, and more only slow each other down.
	usualWidth = "3"
)

func TestLabExplore(t *testing.T) { exploreAll(t, cmp.Or(os.Getenv("ETCDWIZ_SEEDS"), usualSeeds)) }

func TestSweepExplore(t *testing.T) { exploreAll(t, slowSeeds) }

func exploreAll(t *testing.T, list string) {
	seeds, err := parseSeeds(list)
	if err != nil {
		t.Fatalf("ETCDWIZ_SEEDS: %v", err)
	}
	width, err := strconv.Atoi(cmp.Or(os.Getenv("ETCDWIZ_EXPLORE_WIDTH"), usualWidth))
	if err != nil || width < 1 {
		t.Fatal("ETCDWIZ_EXPLORE_WIDTH must be a number above 0")
	}
	// t.Parallel would allow only one seed for each core.
	places := make(chan struct{}, width)
	var running sync.WaitGroup
	for _, seed := range seeds {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) { explore(t, seed) })
		})
	}
	running.Wait()
}

// parseSeeds reads a list such as "7,1000-1199,commit".
func parseSeeds(list string) ([]uint64, error) {
	var seeds []uint64
	for item := range strings.SplitSeq(list, ",") {
		first, last, err := parseSeedRange(item)
		if err != nil {
			return nil, err
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}

func parseSeedRange(item string) (first, last uint64, err error) {
	if item == "commit" {
		hash, err := exec.Command("git", "rev-parse", "HEAD").Output()
		if err != nil {
			return 0, 0, fmt.Errorf("git does not name the commit: %w", err)
		}
		first, err = strconv.ParseUint(string(hash[:8]), 16, 32)
		return first, first + seedsPerCommit - 1, err
	}
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(to, 10, 63)
	if firstErr != nil || lastErr != nil || last < first {
		return 0, 0, fmt.Errorf("%q is neither a seed, nor a range of seeds, nor the word commit", item)
	}
	return first, last, nil
}

// exploration is one seed at work. Its rig is the operator.
type exploration struct {
	*rig
	scenario
	*evidence
	client *steadyClient
	// machines holds the hosts that have been booted, by number.
	machines map[int]*machine
	// pending are the faults that have yet to strike.
	pending []plannedFault
	// upheavals counts the faults, the repairs of hosts and the edits of the file.
	upheavals int
	// founder is the node that the last plan for a recovery took its data from.
	founder string
	// oldCheckout is the project folder as it was before the job.
	oldCheckout *rig
	// inBackup holds the writes in the backup. It is nil if there is no backup.
	inBackup writeSet
	// firstClusterID is the cluster's before the job.
	firstClusterID uint64
	// forfeited holds the writes that a plan has given up, and erased those that an old copy may have destroyed.
	forfeited, erased writeSet
	// killed is the last run that a fault has killed.
	killed *process
	// excuses are the times in which an outage may begin.
	excuses []*period
	// waysIn are tried throughout. Of them, presentLogin is to go on working.
	waysIn       []*wayIn
	presentLogin *wayIn
	// revocation is nil if the seed ends no access.
	revocation *revocation
	// restoreBegun means that the seed's own job is a restore, and that a step of it has run.
	restoreBegun bool
}

func explore(t *testing.T, seed uint64) {
	s := scenarioOf(seed)
	x := &exploration{rig: newRig(t, s.size, lab.OwnDisk), scenario: s, machines: map[int]*machine{}, forfeited: writeSet{}, erased: writeSet{}}
	x.openEvidence()
	x.useChosenBinary()
	x.client = startSteadyClient(x.rig)
	x.tell("the cluster: %d of etcd %s, with %d spare; auth: %v; the job: %s", s.size, s.series, s.spares, s.auth, s.job)

	job := x.setScene()
	x.pending = slices.Clone(s.faults)
	last := x.runJob(x.rig, job, typeWords)
	for {
		if !x.mend(last) {
			x.checkNoDataDeleted()
			return
		}
		last = nil
		switch {
		case x.mustStillRevoke():
			last = x.revokeAgain()
		case len(x.pending) > 0:
			last = x.runJobForFault()
		case !x.endOutages():
			x.judge()
			if x.auth {
				x.usersHold()
			}
			return
		}
	}
}

// useChosenBinary puts the build that ETCDWIZ_EXPLORE_BINARY names before the rig's own.
func (x *exploration) useChosenBinary() {
	chosen := os.Getenv("ETCDWIZ_EXPLORE_BINARY")
	if chosen == "" {
		return
	}
	if _, err := os.Stat(chosen); err != nil || !filepath.IsAbs(chosen) {
		x.t.Fatalf("ETCDWIZ_EXPLORE_BINARY must be the full path of a build, and %s is not", chosen)
	}
	dir := x.t.TempDir()
	x.check(os.Symlink(chosen, filepath.Join(dir, "etcdwiz")))
	for i, variable := range x.env {
		if rest, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			x.env[i] = "PATH=" + dir + ":" + rest
		}
	}
}
