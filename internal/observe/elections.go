package observe

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// electionPattern matches what raft logs when it learns of a leader. grep reads it as Go does.
const electionPattern = `(elected leader|changed leader from [0-9a-f]+ to) ([0-9a-f]+) at term ([0-9]+)`

var electionLine = regexp.MustCompile(electionPattern)

// firstTerm is that of a cluster's first leader.
const firstTerm = 2

// Elections reads the last minutes' from the log of a member that is in this term. The metrics count
// elections too, but do not say when they were.
func Elections(ctx context.Context, f *fleet.Fleet, m spec.Member, h *facts.Host, term uint64) []facts.Election {
	if term != 0 && term <= firstTerm {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerDeadline+4*h.ClockDoubt)
	defer cancel()
	log := service.Found(m, h).DatedLog(facts.ElectionWindow)
	out, _ := f.Run(ctx, m.SSH, shell.Format("{ %s\n} | grep -E %s | tail -n 200", log, electionPattern))
	return parseElections(out, h.Clock)
}

// parseElections takes the times off a clock that is so far ahead of the laptop's.
func parseElections(log string, ahead time.Duration) []facts.Election {
	var elections []facts.Election
	for _, line := range Lines(log) {
		match := electionLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		stamp, _, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			at = unixTime(stamp)
		}
		leader, _ := strconv.ParseUint(match[2], 16, 64)
		term, _ := strconv.ParseUint(match[3], 10, 64)
		elections = append(elections, facts.Election{Term: term, At: at.Add(-ahead), Leader: leader})
	}
	return elections
}
