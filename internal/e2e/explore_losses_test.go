//go:build lab

package e2e

import (
	"maps"
	"slices"
	"strings"
)

// lossJudge keeps account of the acknowledged writes that may rightly be lost.
type lossJudge struct {
	evidence *evidence
	client   *steadyClient
	hosts    *exploredHosts

	job exploredJob
	// inBackup holds the writes in the backup. It is nil if there is no backup.
	inBackup writeSet
	// firstClusterID is the cluster's before the job.
	firstClusterID uint64
	// forfeited holds the writes that a plan has given up, and erased those that an old copy may have destroyed.
	forfeited, erased writeSet
	// restoreBegun means that the seed's own job is a restore, and that a step of it has run.
	restoreBegun bool
}

// noteBackup reads the backup of the cluster that the job starts from.
func (j *lossJudge) noteBackup(clusterID uint64, path string) {
	j.firstClusterID = clusterID
	j.inBackup = writeSet{}
	j.inBackup.addFrom(readUsedPart(path))
}

func (j *lossJudge) hasBackup() bool { return j.inBackup != nil }

// writesWithoutSurvivor returns the acknowledged writes that a recovery would have to give up now.
func (j *lossJudge) writesWithoutSurvivor(operator *rig) writeSet {
	acknowledged := j.client.acknowledged()
	held := j.hosts.heldBySurvivors(operator)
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
func (j *lossJudge) acceptLosses(line string, withoutSurvivor writeSet) {
	restores := strings.HasPrefix(line, "etcdwiz restore")
	recovers := strings.HasPrefix(line, "etcdwiz recover")
	if !strings.Contains(line, "--confirm") || !restores && !recovers {
		return
	}
	j.restoreBegun = j.restoreBegun || restores && j.job == exploreRestore
	for n := range withoutSurvivor {
		if recovers || !j.inBackup[n] {
			j.forfeited[n] = true
		}
	}
}

// forfeitUnlessOthersHold gives up the writes that host k is about to forget, unless all other
// members have them. Raft counts on a member to remember, so no tool could answer for those.
func (j *lossJudge) forfeitUnlessOthersHold(k int, forgotten folderData) {
	var others []writeSet
	for _, other := range j.hosts.listed() {
		data := readDataFolder(j.hosts.dataFolder(other))
		if other != k && data.clusterID == forgotten.clusterID {
			others = append(others, data.logged)
		}
	}
	atStake := maps.Clone(forgotten.logged)
	for n, a := range j.client.acknowledged() {
		if a.clusterID == forgotten.clusterID {
			atStake[n] = true
		}
	}
	for n := range atStake {
		someLack := len(others) == 0 || slices.ContainsFunc(others, func(held writeSet) bool { return !held[n] })
		if someLack {
			j.erased[n] = true
		}
	}
}

// mayBeLost reports whether a write, which the given cluster acknowledged, has been given up.
func (j *lossJudge) mayBeLost(n writeNumber, clusterID uint64) bool {
	replacedByBackup := j.restoreBegun && clusterID == j.firstClusterID && !j.inBackup[n]
	return replacedByBackup || j.forfeited[n] || j.erased[n]
}

// survivorsHoldMoreThanBackup reports whether restoring the backup would drop a write that can be saved.
func (j *lossJudge) survivorsHoldMoreThanBackup(operator *rig) bool {
	held := j.hosts.heldBySurvivors(operator)
	for n, a := range j.client.acknowledged() {
		if held[n] && !j.inBackup[n] && !j.mayBeLost(n, a.clusterID) {
			return true
		}
	}
	return false
}

// wasTurnedBack reports whether an old copy of the data has cost the cluster a write.
func (j *lossJudge) wasTurnedBack(stored writeSet) bool {
	for n := range j.erased {
		if !stored[n] {
			return true
		}
	}
	return false
}

func (j *lossJudge) checkWritesKept(acknowledged map[writeNumber]acknowledgement, stored writeSet) {
	var lost []writeNumber
	givenUp := 0
	for n, a := range acknowledged {
		switch {
		case stored[n]:
		case j.mayBeLost(n, a.clusterID):
			givenUp++
		default:
			lost = append(lost, n)
		}
	}
	j.evidence.tell("of %d acknowledged writes, %d were rightly given up", len(acknowledged), givenUp)
	if len(lost) > 0 {
		first := slices.Min(lost)
		j.evidence.complain("%d acknowledged writes are lost, from %s, which the cluster %x took, to %s", len(lost), first.key(), acknowledged[first].clusterID, slices.Max(lost).key())
	}
}
