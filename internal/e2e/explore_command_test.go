//go:build lab

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// longestSilence is longer than any of etcdwiz's own waits that a lab can cause.
const longestSilence = 3 * time.Minute

// willingness says whether an operator types the words that a plan asks for.
type willingness bool

const typeWords willingness = true

// ending is how a run of etcdwiz ended.
type ending struct {
	report
	status int
	// began means that a step has started.
	began bool
	// struck means that a fault has struck during the run.
	struck bool
}

var (
	jobLine     = regexp.MustCompile(`^etcdwiz (apply|restart|drain|reboot|replace|defrag|restore|recover|destroy|certs renew|certs rotate-ca|users password)\b`)
	wordRequest = regexp.MustCompile(`To run this plan, add (.*)`)
	wordFlag    = regexp.MustCompile(`--(confirm|fenced|remove) (\S+)`)
	labAddress  = regexp.MustCompile(`10\.77\.0\.\d+`)
)

// jobRunner runs etcdwiz for the operator or a colleague. It tells the injector and the judges what each run does.
type jobRunner struct {
	rig      *rig
	evidence *evidence
	client   *steadyClient
	hosts    *exploredHosts
	injector *injector
	outages  *outageJudge
	losses   *lossJudge
	access   *accessJudge

	job exploredJob
	// runs counts the runs of etcdwiz.
	runs int
	// lastDiagnosis keeps the story from repeating what doctor says.
	lastDiagnosis string
}

// runJob runs a job with --yes, and then again with the words that its plan asks for.
func (jr *jobRunner) runJob(operator *rig, line string, willing willingness) *ending {
	line += " --yes"
	for {
		jr.hosts.takeCensus()
		atStake := jr.losses.writesWithoutSurvivor(operator)
		jr.fenceNamedIn(line)
		if operator == jr.rig {
			jr.access.setUndone(false)
		}
		end := jr.runEtcdwiz(operator, line)
		if end.began {
			jr.losses.acceptLosses(line, atStake)
		}
		jr.hosts.directClient()
		if operator == jr.rig && end.status == 0 {
			jr.takeSuccess(line, end)
		}
		request := wordRequest.FindStringSubmatch(end.Error)
		if request == nil || !willing {
			jr.strikeAfterCommand(operator)
			return end
		}
		if strings.Contains(line+" ", " "+request[1]+" ") {
			jr.evidence.fail("etcdwiz asks for %s, which it was given", request[1])
		}
		if stillUp := jr.upThoughToBeFenced(request[1], end.Error); stillUp != "" {
			jr.evidence.tell("%s is neither off nor cut off, so nobody says that it is", stillUp)
			return end
		}
		line += " " + request[1]
	}
}

// takeSuccess holds a job of the operator's to its word.
func (jr *jobRunner) takeSuccess(line string, end *ending) {
	jr.access.noteRevocation(line)
	if end.began && !end.struck {
		jr.checkServesAfter(line)
	}
}

func (jr *jobRunner) strikeAfterCommand(operator *rig) {
	for operator == jr.rig && jr.injector.nextFaultIs(afterCommand) {
		jr.client.writesWithin(electionTime)
		jr.injector.strikeNext(nil, "")
	}
}

// fencedNodes returns the names after each --fenced.
func fencedNodes(flags string) (nodes []string) {
	for _, flag := range wordFlag.FindAllStringSubmatch(flags, -1) {
		if flag[1] == "fenced" {
			nodes = append(nodes, flag[2])
		}
	}
	return nodes
}

// upThoughToBeFenced returns a node that a plan wants declared switched off, and that is not.
func (jr *jobRunner) upThoughToBeFenced(flags, question string) string {
	for _, node := range fencedNodes(flags) {
		if len(jr.hosts.awayHostsOf(node)) == 0 {
			return node
		}
		for sentence := range strings.Lines(question) {
			k := jr.hosts.hostAt(labAddress.FindString(sentence))
			if strings.HasPrefix(sentence, node+", at ") && k != 0 && jr.hosts.machines[k].reachable() {
				return node
			}
		}
	}
	return ""
}

// fenceNamedIn keeps the client from the hosts that a command line declares switched off.
func (jr *jobRunner) fenceNamedIn(line string) {
	for _, node := range fencedNodes(line) {
		for _, k := range jr.hosts.awayHostsOf(node) {
			jr.hosts.fence(k, readDataFolder(jr.hosts.dataFolder(k)).clusterID)
		}
	}
}

// runEtcdwiz runs a command line once. Faults strike the operator's own jobs.
func (jr *jobRunner) runEtcdwiz(operator *rig, line string) *ending {
	file, format := jr.nextFileName(line), "--json"
	if jobLine.MatchString(line) {
		format = "--events"
		jr.evidence.tell("$ %s", line)
	}
	run := operator.launch("sh", "-c", "exec "+line+" "+format)
	run.silence = longestSilence
	defer func() {
		jr.evidence.keep(file+".txt", "$ "+line+"\n"+run.stderr.String())
		jr.evidence.keep(file+".json", run.stdout.String())
	}()

	p := &progress{run: run, exposed: operator == jr.rig, recovers: strings.HasPrefix(line, "etcdwiz recover")}
	jr.follow(p)
	end := &ending{began: p.began(), struck: p.reachedFault(), status: run.wait().status}
	err := json.Unmarshal([]byte(p.report.String()), &end.report)
	endedBySignal := end.status == -1
	if err != nil && !endedBySignal {
		jr.evidence.fail("%s exits with %d and prints no JSON:\n%s%s", line, end.status, &run.stdout, &run.stderr)
	}
	jr.tellEnding(line, end, filepath.Base(file))
	jr.checkFollowed(p, end)
	if jr.injector.killed == run && !endedBySignal {
		jr.evidence.fail("a fault never strikes: the run had ended when it was to be killed")
	}
	return end
}

// nextFileName returns a path without an ending, such as 03-recover, for the output of a command line.
func (jr *jobRunner) nextFileName(line string) string {
	jr.runs++
	return filepath.Join(jr.evidence.folder, fmt.Sprintf("%02d-%s", jr.runs, strings.Fields(line)[1]))
}

func (jr *jobRunner) tellEnding(line string, end *ending, file string) {
	errs := errorFindings(end.Findings)
	said := ""
	switch {
	case wordRequest.MatchString(end.Error):
		said = "it wants words typed"
	case len(errs) > 0:
		said = fmt.Sprintf("%s: %s", strings.Join(subjectsOf(errs), ", "), errs[0].Summary)
	default:
		said, _, _ = strings.Cut(end.Error, "\n")
	}
	switch {
	case line != "etcdwiz doctor":
		jr.lastDiagnosis = ""
		jr.evidence.tell("  exit status %d (%s) %s", end.status, file, said)
	case said == "" || said != jr.lastDiagnosis:
		jr.lastDiagnosis = said
		jr.evidence.tell("doctor (%s): %s", file, cmp.Or(said, "no error"))
	}
}

// checkServesAfter holds a job that has succeeded to that, so that no pause outlasts its run.
func (jr *jobRunner) checkServesAfter(line string) {
	hasFullDisk := len(jr.hosts.hostsWhere(jr.hosts.listed(), func(m *machine) bool { return m.full && !m.declaredLost })) > 0
	reachable := jr.hosts.hostsWhere(jr.hosts.listed(), (*machine).reachable)
	if !hasFullDisk && !holdsWithin(outageLimit, func() bool { return slices.ContainsFunc(reachable, jr.client.servesAt) }) {
		jr.evidence.complain("%s has succeeded, and the cluster does not serve", line)
	}
}
