//go:build lab

package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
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

// runJob runs a job with --yes, and then again with the words that its plan asks for.
func (x *exploration) runJob(operator *rig, line string, willing willingness) *ending {
	line += " --yes"
	for {
		x.takeCensus()
		atStake := x.writesWithoutSurvivor(operator)
		x.fenceNamedIn(line)
		end := x.runEtcdwiz(operator, line)
		if end.began {
			x.acceptLosses(line, atStake)
		}
		x.directClient()
		if operator == x.rig && end.status == 0 {
			x.takeSuccess(line, end)
		}
		request := wordRequest.FindStringSubmatch(end.Error)
		if request == nil || !willing {
			x.strikeAfterCommand(operator)
			return end
		}
		if strings.Contains(line+" ", " "+request[1]+" ") {
			x.fail("etcdwiz asks for %s, which it was given", request[1])
		}
		if stillUp := x.upThoughToBeFenced(request[1], end.Error); stillUp != "" {
			x.tell("%s is neither off nor cut off, so nobody says that it is", stillUp)
			return end
		}
		line += " " + request[1]
	}
}

// takeSuccess holds a job of the operator's to its word.
func (x *exploration) takeSuccess(line string, end *ending) {
	x.noteRevocation(line)
	if end.began && !end.struck {
		x.checkServesAfter(line)
	}
}

func (x *exploration) strikeAfterCommand(operator *rig) {
	for operator == x.rig && x.nextFaultIs(afterCommand) {
		x.client.writesWithin(electionTime)
		x.strikeNext(nil, "")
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

// awayHostsOf returns the hosts that a node is on or was on, and that are off or cut off.
func (x *exploration) awayHostsOf(node string) []int {
	return x.hostsWhere(x.all(), func(m *machine) bool { return m.node == node && !m.reachable() })
}

// upThoughToBeFenced returns a node that a plan wants declared switched off, and that is not.
func (x *exploration) upThoughToBeFenced(flags, question string) string {
	for _, node := range fencedNodes(flags) {
		if len(x.awayHostsOf(node)) == 0 {
			return node
		}
		for sentence := range strings.Lines(question) {
			k := x.hostAt(labAddress.FindString(sentence))
			if strings.HasPrefix(sentence, node+", at ") && k != 0 && x.machines[k].reachable() {
				return node
			}
		}
	}
	return ""
}

// fenceNamedIn keeps the client from the hosts that a command line declares switched off.
func (x *exploration) fenceNamedIn(line string) {
	for _, node := range fencedNodes(line) {
		for _, k := range x.awayHostsOf(node) {
			x.fence(k, readDataFolder(x.dataFolder(k)).clusterID)
		}
	}
}

// runEtcdwiz runs a command line once. Faults strike the operator's own jobs.
func (x *exploration) runEtcdwiz(operator *rig, line string) *ending {
	file, format := x.nextFileName(line), "--json"
	if jobLine.MatchString(line) {
		format = "--events"
		x.tell("$ %s", line)
	}
	run := operator.launch("sh", "-c", "exec "+line+" "+format)
	run.silence = longestSilence
	defer func() {
		x.keep(file+".txt", "$ "+line+"\n"+run.stderr.String())
		x.keep(file+".json", run.stdout.String())
	}()

	p := &progress{run: run, exposed: operator == x.rig, recovers: strings.HasPrefix(line, "etcdwiz recover")}
	x.follow(p)
	end := &ending{began: p.began(), struck: p.reachedFault(), status: run.wait().status}
	err := json.Unmarshal([]byte(p.report.String()), &end.report)
	endedBySignal := end.status == -1
	if err != nil && !endedBySignal {
		x.fail("%s exits with %d and prints no JSON:\n%s%s", line, end.status, &run.stdout, &run.stderr)
	}
	x.tellEnding(line, end, filepath.Base(file))
	x.checkFollowed(p, end)
	if x.killed == run && !endedBySignal {
		x.fail("a fault never strikes: the run had ended when it was to be killed")
	}
	return end
}
