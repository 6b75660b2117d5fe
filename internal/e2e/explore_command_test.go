//go:build lab

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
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
}

var (
	jobLine     = regexp.MustCompile(`^etcdwiz (apply|restart|drain|reboot|replace|defrag|restore|recover|destroy|certs renew|certs rotate-ca)\b`)
	planHeading = regexp.MustCompile(`^Plan, (\d+) step`)
	founderStep = regexp.MustCompile(`^  (\S+) +Make a new cluster's data`)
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

// runEtcdwiz runs a command line once, with --json. Faults strike the operator's own jobs.
func (x *exploration) runEtcdwiz(operator *rig, line string) *ending {
	files := x.nextFileName(line)
	if line != "etcdwiz doctor" {
		x.tell("$ %s", line)
	}
	// Under --json the progress goes to standard error, which takes the place of standard output here.
	run := operator.launch("sh", "-c", "exec "+line+` --json 2>&1 >"$0"`, files+".json")
	run.silence = longestSilence
	defer func() { x.keep(files+".txt", "$ "+line+"\n"+run.stdout.String()) }()

	end := &ending{began: x.follow(run, operator == x.rig)}
	end.status = run.wait().status
	printed, err := os.ReadFile(files + ".json")
	x.check(err)
	endedBySignal := end.status == -1
	if err := json.Unmarshal(printed, &end.report); err != nil && !endedBySignal {
		x.fail("%s exits with %d and prints no JSON:\n%s", line, end.status, &run.stdout)
	}
	x.tellEnding(line, end, filepath.Base(files))
	return end
}

// follow reads a run to its end, and reports whether a step has started. If the run is exposed,
// each fault that is due strikes at its line of progress. A fault whose line never comes strikes at the end.
func (x *exploration) follow(run *process, exposed bool) (began bool) {
	var lines, due int
	for text, more := run.line(); more; text, more = run.line() {
		if heading := planHeading.FindStringSubmatch(text); heading != nil && exposed && lines == 0 && x.nextFaultIs(inJob) {
			steps, _ := strconv.Atoi(heading[1])
			// Each step has a line for its start and one for its end.
			due = 1 + int(x.pending[0].moment*float64(2*steps))
		}
		if step := founderStep.FindStringSubmatch(text); step != nil {
			x.founder = step[1]
		}
		if !boundary.MatchString(text) {
			continue
		}
		lines++
		if lines == due {
			x.tell("at line %d of its progress: %s", lines, text)
			busy, _, _ := strings.Cut(text, " ")
			x.strikeNext(run, busy)
		}
	}
	if lines > 0 && lines < due {
		x.tell("the run ends before line %d of its progress", due)
		x.strikeNext(nil, "")
	}
	return lines > 0
}
