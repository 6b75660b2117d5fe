package observe

import (
	_ "embed"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

//go:embed scripts/dial.sh
var dialScript shell.File

// dial is code that tries all paths at once, and waits so long for each answer.
// asksSource picks the paths at whose end a stand-in is to say where the call came from.
func dial(paths []*facts.Path, asksSource func(*facts.Path) bool, wait time.Duration) shell.Code {
	if len(paths) == 0 {
		return ""
	}
	var args []string
	for _, p := range paths {
		host, port, _ := net.SplitHostPort(p.Target)
		args = append(args, host, port, strconv.FormatBool(asksSource(p)))
	}
	script := dialScript.Call(shell.Vars{"seconds": fmt.Sprint(wait.Seconds())}, args...)
	return shell.Format("if command -v bash >/dev/null; then section paths; bash -c %s; else section nobash; fi\n", string(script))
}

// takePaths reads what dial has printed. A path that it says nothing of is late.
func takePaths(paths []*facts.Path, output []section) {
	for _, p := range paths {
		p.Outcome = facts.Late
	}
	for _, s := range output {
		switch s.name {
		case "nobash":
			for _, p := range paths {
				p.Outcome = facts.NotChecked
			}
		case "paths":
			for _, line := range Lines(s.body) {
				number, said, _ := strings.Cut(line, " ")
				if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(paths) {
					takePath(paths[i], said)
				}
			}
		}
	}
}

// These are columns of /proc/net/tcp.
const (
	localColumn   = 1
	remoteColumn  = 2
	stateColumn   = 3
	resendsColumn = 6
	socketColumn  = 9
)

func takePath(p *facts.Path, said string) {
	word, rest, _ := strings.Cut(said, " ")
	row := strings.Fields(rest)
	switch {
	case word == "open":
		p.Outcome = facts.Open
		if len(row) > remoteColumn {
			p.Source = kernelAddress(row[remoteColumn]).Addr()
		}
	case word != "waiting" && word != "withheld":
		p.Outcome = failure(said)
	case !isUnanswered(row):
		p.Outcome = facts.Late
	case word == "withheld":
		p.Outcome = facts.Withheld
	default:
		p.Outcome = facts.Dropped
	}
}

// isUnanswered reports whether a socket has sent its first packet more than once, and has had no answer.
func isUnanswered(row []string) bool {
	const synSent = "02"
	return len(row) > resendsColumn && row[stateColumn] == synSent && strings.Trim(row[resendsColumn], "0") != ""
}

// failure reads an error of bash's, of an SSH server's or of Go's.
func failure(said string) facts.Outcome {
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(said), text) })
	}
	switch {
	case has("refused"):
		return facts.Refused
	case has("timed out"):
		return facts.Dropped
	case has("not known", "name resolution", "no address", "no such host"):
		return facts.NoSuchName
	case has("no route", "unreachable", "not permitted", "denied"):
		return facts.NoRoute
	}
	return facts.NotChecked
}

// refusals are those of the paths that the host has refused.
func refusals(to *facts.Host, paths []*facts.Path) []*facts.Path {
	return lists.Where(paths, func(p *facts.Path) bool { return p.To == to.Node && p.Outcome == facts.Refused })
}

// explainRefusals tells a firewall from a closed port. A member may start or exit at any moment, so
// only a socket that was there before the tries and is still there after them counts.
func explainRefusals(to *facts.Host, refused []*facts.Path, after []facts.Listener) {
	for _, p := range refused {
		heldThroughout := slices.ContainsFunc(after, func(l facts.Listener) bool {
			there := l.Address.String() == p.Target || l.Address.Addr().IsUnspecified() && strings.HasSuffix(p.Target, ":"+strconv.Itoa(int(l.Address.Port())))
			before := to.Probe.Listened || slices.ContainsFunc(to.Listeners, func(earlier facts.Listener) bool { return earlier.Socket == l.Socket })
			return there && before
		})
		switch {
		case heldThroughout:
			p.Outcome = facts.Rejected
		case to.Probe.Listened:
			// The call may have come after the stand-in's end.
			p.Outcome = facts.Late
		}
	}
}
