package check

import (
	"net"
	"net/netip"
	"slices"
	"strconv"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/lists"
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
			if t.Node == s.Name {
				moves = lists.AppendNew(moves, t.Move)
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
	trials := lists.Where(w.MoveTrials, func(t facts.MoveTrial) bool {
		return t.Move == move && (t.Peer || t.Old == facts.Open) && !isBeingShutOut(w, s, t.Source)
	})
	blocked := lists.Where(trials, func(t facts.MoveTrial) bool { return t.New.IsBlocked() })
	clients := clientsLeftBehind(w, s, move)
	if len(blocked)+len(clients) == 0 {
		reportUndecidedMove(w, r, s, lists.Where(trials, func(t facts.MoveTrial) bool { return t.New != facts.Open }))
		return
	}
	callers := lists.Map(blocked, func(t facts.MoveTrial) string { return callerOf(w, t) })
	// One of them stands for all.
	clients = clients[:min(1, len(clients))]
	for _, verdict := range clients {
		callers = append(callers, clientsLike(verdict.From))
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
		d.evidence("%s may call %s now, and %s would shut them out by %s", clientsLike(verdict.From), move.From, verdict.Kind, verdict.Reason)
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

// clientsLeftBehind are the addresses that the member's firewall lets in at the old client port, and would keep from the new.
// No call can be made from there, so only its rules can tell. The members' hosts have had their trials.
func clientsLeftBehind(w facts.World, s facts.Seat, move facts.Move) []firewall.Verdict {
	if move.Peer {
		return nil
	}
	return lists.Where(s.Host.Firewall.LeftBehind(portOf(move.From), portOf(move.To)), func(v firewall.Verdict) bool {
		isMember := w.AllHosts().AnyHasAddress(v.From)
		return !isMember && !isBeingShutOut(w, s, v.From)
	})
}

// clientsLike words an address that stands for a range.
func clientsLike(address netip.Addr) string {
	if address.IsUnspecified() {
		return "clients on other hosts"
	}
	return "clients such as " + address.String()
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
