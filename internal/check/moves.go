package check

import (
	"net"
	"net/netip"
	"slices"
	"strconv"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
)

// reportBlockedMoves refuses a new peer port that a member cannot reach, and a new client port that is
// blocked from somewhere that the old one answers.
func reportBlockedMoves(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if r.hasFailed(checkname.Address, s.Host) {
			continue
		}
		var moves []facts.Move
		for _, t := range w.MoveTrials {
			if t.Node == s.Name && !slices.Contains(moves, t.Move) {
				moves = append(moves, t.Move)
			}
		}
		for _, move := range moves {
			reportBlockedMove(w, r, s, move)
		}
	}
}

func reportBlockedMove(w facts.World, r *report, s facts.Seat, move facts.Move) {
	port := portOf(move.To)
	missing := s.Host.Firewall.Missing(w.WantedOpenings(s)).InForce()
	lacksRule := slices.ContainsFunc(missing, func(rule firewall.Rule) bool { return rule.Port == port })
	if keepsFirewalls(w) && lacksRule {
		// The plan opens the firewall, and then tries again.
		return
	}
	trials := filter(w.MoveTrials, func(t facts.MoveTrial) bool {
		return t.Move == move && (t.Peer || t.Old == facts.Open) && !isBeingShutOut(w, s, t.Source)
	})
	blocked := filter(trials, func(t facts.MoveTrial) bool { return t.New.IsBlocked() })
	clients := clientsLeftBehind(w, s, move)
	if len(blocked)+len(clients) == 0 {
		reportUndecidedMove(w, r, s, filter(trials, func(t facts.MoveTrial) bool { return t.New != facts.Open }))
		return
	}
	var callers []string
	for _, t := range blocked {
		callers = append(callers, callerOf(w, t))
	}
	for _, verdict := range clients {
		callers = append(callers, verdict.From.String())
	}
	address := s.Address
	if len(blocked) == 1 && blocked[0].New == facts.Withheld {
		address = callers[0]
	}
	d := r.fail(address, "The new %s port of %s, %s, is blocked from %s.", portName(move), s.Name, move.To, facts.Join(callers))
	for _, t := range blocked {
		d.evidence("%s to %s: %s", callerOf(w, t), move.To, t.New)
		d.evidence("%s to %s: %s", callerOf(w, t), move.From, t.Old)
	}
	for _, verdict := range clients {
		d.evidence("%s is connected to %s now, and %s would shut it out by %s", verdict.From, move.From, verdict.Kind, verdict.Reason)
	}
	d.advise("Allow those calls, on the hosts (nft list ruleset, firewall-cmd, ufw) and in any security group. Or put the old port and address back in the file.")
}

func reportUndecidedMove(w facts.World, r *report, s facts.Seat, trials []facts.MoveTrial) {
	if len(trials) == 0 {
		return
	}
	d := r.warn(s.Address, "The trial of the new %s port of %s, %s, has shown nothing.", portName(trials[0].Move), s.Name, trials[0].To)
	for _, t := range trials {
		d.evidence("%s to %s: %s", callerOf(w, t), t.To, t.New)
	}
	d.advise("See for yourself that no firewall blocks it.")
}

// clientsLeftBehind are those connected to the old port that the member's firewall would keep from the new one.
// No call can be made from their hosts, so only its rules can tell.
func clientsLeftBehind(w facts.World, s facts.Seat, move facts.Move) []firewall.Verdict {
	var verdicts []firewall.Verdict
	for _, c := range s.Host.Callers {
		if move.Peer || c.Node != "" || isBeingShutOut(w, s, c.From) {
			continue
		}
		before := s.Host.Firewall.Judge(c.From, int(c.To.Port()))
		after := s.Host.Firewall.Judge(c.From, portOf(move.To))
		if before.Admitted && !after.Admitted && !slices.Contains(verdicts, after) {
			verdicts = append(verdicts, after)
		}
	}
	return verdicts
}

// isBeingShutOut reports whether a rule of etcdwiz's lets a client in, and the file no longer does.
func isBeingShutOut(w facts.World, s facts.Seat, client netip.Addr) bool {
	if !keepsFirewalls(w) || !client.IsValid() {
		return false
	}
	hasRule := slices.ContainsFunc(s.Host.Firewall.Ours, func(r firewall.Rule) bool { return r.Admits(client) })
	return hasRule && !firewall.Admit(w.WantedOpenings(s), client, s.ClientPort)
}

func callerOf(w facts.World, t facts.MoveTrial) string {
	if t.Caller == "" {
		return "this machine"
	}
	return w.Hosts.Node(t.Caller).Address
}

func portName(move facts.Move) string {
	if move.Peer {
		return "peer"
	}
	return "client"
}

func portOf(target string) int {
	_, text, _ := net.SplitHostPort(target)
	port, _ := strconv.Atoi(text)
	return port
}
