//go:build lab

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

const (
	// settleTime is how long findings without advice may last. A member may be starting, or catching up.
	settleTime = 15 * time.Second
	// mostRepeats is how often the same advice is followed while nothing else changes.
	mostRepeats = 3
	// mostMoves ends advice that changes all the time and leads nowhere.
	mostMoves = 30
)

// move is what the operator does about a finding. do returns how its last run of etcdwiz ended, or nil.
type move struct {
	what string
	do   func() *ending
}

// mend follows the findings until the cluster is healthy. It starts with those of the last job, if
// that has failed. It returns false if etcdwiz has rightly said that nothing is left, and there is no backup.
func (x *exploration) mend(last *ending) bool {
	followed := map[string]int{}
	for range mostMoves {
		var findings []finding
		var next *move
		if last != nil && last.status != 0 {
			findings = errorFindings(last.Findings)
			next = x.moveFor(findings)
		}
		if next == nil {
			findings, next = x.consultDoctor()
		}
		switch next {
		case nil:
			return true
		case giveUp:
			x.tell("no copy of the data is left, and there is no backup")
			return false
		}
		advice := fmt.Sprint(x.upheavals, subjectsOf(findings), next.what)
		followed[advice]++
		if followed[advice] > mostRepeats {
			x.fail("the advice goes in a circle: %s, for %s", next.what, describeFindings(findings))
		}
		last = next.do()
	}
	x.fail("the cluster is not healthy after %d moves", mostMoves)
	return false
}

// consultDoctor returns doctor's findings and the move that they call for, or nil if all is well.
func (x *exploration) consultDoctor() (findings []finding, next *move) {
	var trouble string
	look := func() bool {
		end := x.runEtcdwiz(x.rig, "etcdwiz doctor")
		findings = slices.DeleteFunc(end.Findings, func(f finding) bool { return f.Severity != "error" && len(f.Commands) == 0 })
		next = x.moveFor(findings)
		switch {
		case next != nil:
			return true
		case len(findings) > 0:
			trouble = "no command is given for " + describeFindings(findings)
			return false
		case end.status != 0:
			trouble = "doctor fails without a finding: " + end.Error
			return false
		case x.status().Healthy:
			return true
		case !x.hasFormed():
			// A first apply that was cut short may have left nothing for doctor to find.
			next = x.jobMove("etcdwiz apply")
			return true
		}
		trouble = "doctor finds nothing, and status says that the cluster is not healthy"
		return false
	}
	hasVerdict := holdsWithin(settleTime, look)
	if !hasVerdict && strings.Contains(trouble, "give it time to catch up") {
		// After a long cut, TCP alone may take half a minute to send again.
		x.tell("the operator waits, as advised")
		hasVerdict = holdsWithin(patience, look)
	}
	if !hasVerdict {
		x.fail("there is no advice: %s", trouble)
	}
	return findings, next
}

// moveFor returns what the first finding says to do, or nil. The operator first repairs the hosts
// that any finding names, since that loses nothing.
func (x *exploration) moveFor(findings []finding) *move {
	x.reconsiderFullDisks()
	for _, f := range findings {
		if repair := x.repairFor(f); repair != nil {
			return repair
		}
	}
	i := slices.IndexFunc(findings, func(f finding) bool { return !x.isAboutDiskGivenUp(f) })
	if i < 0 {
		return nil
	}
	first := findings[i]
	switch {
	case len(first.Commands) > 0:
		return x.commandsMove(first)
	case x.lostHostOf(first) != 0:
		return x.lostHostMove(first, findings)
	case strings.Contains(first.Fix, "etcdwiz restore"):
		return x.restoreMove(first)
	}
	return nil
}

// repairFor mends a host's fault, if the finding names both the host and that fault.
func (x *exploration) repairFor(f finding) *move {
	k := x.hostAt(f.Address)
	if k == 0 {
		return nil
	}
	repair := func(what string, do func(int)) *move {
		return &move{what, func() *ending {
			do(k)
			x.tell("%s", what)
			return nil
		}}
	}
	m := x.machines[k]
	switch {
	case f.Check == "ssh" && !m.reachable() && !m.forGood:
		return repair(fmt.Sprintf("the operator brings host %d back", k), x.bringBack)
	case saysDiskIsFull(f) && m.full && (!m.declaredLost || x.client.writesWithin(electionTime)):
		return repair(fmt.Sprintf("the operator frees the disk of host %d", k), x.freeDisk)
	}
	return nil
}

// reconsiderFullDisks takes back the hosts that were given up for their full disks, if no other answers.
func (x *exploration) reconsiderFullDisks() {
	if len(x.hostsWhere(x.listed(), func(m *machine) bool { return m.reachable() && !m.declaredLost })) > 0 {
		return
	}
	for _, m := range x.machines {
		m.declaredLost = false
	}
}

func saysDiskIsFull(f finding) bool {
	return f.Check == "disk-space" || strings.Contains(strings.ToLower(f.Summary), "no space left")
}

func (x *exploration) isAboutDiskGivenUp(f finding) bool {
	k := x.hostAt(f.Address)
	return k != 0 && x.machines[k].declaredLost && saysDiskIsFull(f) && len(f.Commands) == 0
}

func (x *exploration) jobMove(line string) *move {
	return &move{line, func() *ending { return x.runJob(x.rig, line, typeWords) }}
}

// commandsMove runs a finding's commands in order, up to the first that fails.
func (x *exploration) commandsMove(f finding) *move {
	var lines []string
	for _, c := range f.Commands {
		lines = append(lines, c.Command)
	}
	return &move{strings.Join(lines, "; "), func() (last *ending) {
		for _, c := range f.Commands {
			switch {
			case c.Address != "":
				last = x.runOnHost(c.Address, c.Command)
			case jobLine.MatchString(c.Command):
				last = x.runJob(x.rig, c.Command, typeWords)
			default:
				last = &ending{status: x.exec("sh", "-c", c.Command).status}
				x.tell("$ %s: exit status %d", c.Command, last.status)
			}
			if last.status != 0 {
				break
			}
		}
		return last
	}}
}

func (x *exploration) runOnHost(address, script string) *ending {
	k := x.hostAt(address)
	if k == 0 || !x.machines[k].reachable() {
		x.tell("%s cannot be reached to run: %s", address, script)
		return &ending{status: 1}
	}
	x.takeCensus()
	x.tell("host %d # %s", k, script)
	_, err := x.Try(k, "exec timeout 60 sh -c "+shellescape.Quote(script))
	if err != nil {
		x.tell("  %v", err)
		return &ending{status: 1}
	}
	// Such a script often starts etcd without waiting for it.
	x.awaitElection([]int{k})
	return &ending{}
}

// lostHostOf returns the host that a finding cannot reach, if that is in the file and lost for good. Otherwise it returns 0.
func (x *exploration) lostHostOf(f finding) int {
	k := x.hostAt(f.Address)
	if f.Check != "ssh" || !slices.Contains(x.listed(), k) || !x.machines[k].forGood {
		return 0
	}
	return k
}

// lostHostMove is for a host that is lost for good, and whose finding has no command: only the operator can edit the file.
func (x *exploration) lostHostMove(first finding, findings []finding) *move {
	says := func(command string) bool { return strings.Contains(first.Fix, "etcdwiz "+command) }
	switch {
	case says("replace") || says("apply") || !x.hasFormed() || x.client.writesWithin(electionTime):
		return &move{"other hosts for the lost ones", func() *ending {
			return x.runJob(x.rig, x.replaceLostHosts(findings), typeWords)
		}}
	case says("recover"):
		return &move{"etcdwiz recover", func() *ending {
			x.complain("recover is advised only in words, for %s", describeFindings(findings))
			return x.runJob(x.rig, "etcdwiz recover", typeWords)
		}}
	case says("restore"):
		return x.restoreMove(first)
	}
	return nil
}

// replaceLostHosts moves each lost host's node to a spare, or drops it if no spare is left.
// It returns the command line that applies the edit.
func (x *exploration) replaceLostHosts(findings []finding) string {
	var members []string
	for _, f := range findings {
		k := x.lostHostOf(f)
		switch {
		case k == 0:
		case x.spares <= 0 && len(x.file.Nodes) > 1:
			x.dropNode(k)
		default:
			x.moveToSpare(k)
			if strings.Contains(f.Fix, "etcdwiz replace") {
				members = append(members, x.machines[k].node)
			}
		}
	}
	if len(members) == 0 {
		return "etcdwiz apply"
	}
	return "etcdwiz replace " + strings.Join(members, " ")
}

// giveUp is the move that is left without data and without a backup.
var giveUp = &move{what: "give up"}

// restoreMove is for a finding that asks for the backup, whose name only the operator knows. That
// is in order if the operator's own restore needs its file again, or if no host has anything better.
func (x *exploration) restoreMove(f finding) *move {
	needsFileAgain := f.Check == "snapshot" && x.job == exploreRestore
	if !needsFileAgain && x.survivorsHoldMoreThanBackup() {
		return nil
	}
	if x.inBackup == nil {
		return giveUp
	}
	line := "etcdwiz restore " + backupFile
	return &move{line, func() *ending {
		if len(x.hostsWhere(x.listed(), (*machine).reachable)) == 0 {
			x.moveToSpare(x.listed()[0])
		}
		return x.runJob(x.rig, line, typeWords)
	}}
}

// hasFormed reports whether a cluster has ever taken a write.
func (x *exploration) hasFormed() bool { return len(x.client.acknowledged()) > 0 }

func errorFindings(findings []finding) []finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.Severity != "error" })
}

// subjectsOf leaves out the words of the findings, since those hold figures and times that change.
func subjectsOf(findings []finding) (subjects []string) {
	for _, f := range findings {
		subjects = append(subjects, strings.TrimSpace(f.Check+" "+f.Address))
	}
	return subjects
}

func describeFindings(findings []finding) string {
	if len(findings) == 0 {
		return "no finding"
	}
	first := findings[0]
	return fmt.Sprintf("[%s] %s Fix: %s", first.Check, first.Summary, strings.ReplaceAll(first.Fix, "\n", " "))
}
