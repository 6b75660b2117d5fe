package firewall

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ufwWords is the rule as ufw takes it, after "allow".
func (r Rule) ufwWords() []string {
	port := strconv.Itoa(r.Port)
	if r.IsForAnyone() {
		return []string{port + "/tcp"}
	}
	return []string{"from", r.Source(), "to", "any", "port", port, "proto", "tcp"}
}

var (
	ufwFromSource = regexp.MustCompile(`^ufw (\w+) (?:log\S* )?from (\S+) to any port (\d+) proto tcp(?: comment |$)`)
	ufwFromAnyone = regexp.MustCompile(`^ufw (\w+) (?:log\S* )?()(\d+)/tcp(?: comment |$)`)
)

// TakeUFW adds what ufw show added has printed.
func (s *State) TakeUFW(listing string) {
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		match := ufwFromSource.FindStringSubmatch(line)
		if match == nil {
			match = ufwFromAnyone.FindStringSubmatch(line)
		}
		if match == nil {
			continue
		}
		opening, ok := parseOpening(match[3], match[2])
		rule := Rule{Kind: UFW, Opening: opening}
		switch {
		case !ok:
		case match[1] == "allow" || match[1] == "limit":
			s.Present = s.Present.With(rule)
		default:
			s.denied = s.denied.With(rule)
		}
	}
}

// ufw is judged by the iptables rules that it has loaded. Its own listings leave out its defaults, the ports
// of its profiles and before.rules, and do not say whether any of them is in force.

// table is iptables' filter table, for one family of addresses.
type table struct {
	chains map[string][]entry
	// dropsByDefault is the policy of the chain INPUT.
	dropsByDefault bool
}

const ufwDefault = "its default for incoming packets"

var (
	// userChains hold the rules that ufw allow and ufw deny add.
	userChains = []string{"ufw-user-input", "ufw6-user-input"}
	// defaultChains carry out ufw's default, beside the policy.
	defaultChains = []string{"ufw-track-input", "ufw6-track-input", "ufw-reject-input", "ufw6-reject-input"}
)

// TakeIPv4Table adds what iptables -S has printed.
func (s *State) TakeIPv4Table(listing string) { s.ipv4 = s.parseTable(listing) }

// TakeIPv6Table adds what ip6tables -S has printed.
func (s *State) TakeIPv6Table(listing string) { s.ipv6 = s.parseTable(listing) }

var iptablesComment = regexp.MustCompile(` -m comment --comment (?:"(?:[^"\\]|\\.)*"|\S+)`)

func (s *State) parseTable(listing string) table {
	t := table{chains: map[string][]entry{}}
	for line := range strings.Lines(listing) {
		words := strings.Fields(iptablesComment.ReplaceAllString(line, ""))
		if len(words) < 3 {
			continue
		}
		command, chain := words[0], words[1]
		if command == "-P" && chain == "INPUT" {
			t.dropsByDefault = words[2] == "DROP"
			t.chains[chain] = []entry{}
		}
		e, understood := parseIPTablesRule(words[2:])
		if command != "-A" || !understood {
			continue
		}
		e.text = "the rule " + strings.Join(words[1:], " ")
		if slices.Contains(defaultChains, chain) {
			e.text = ufwDefault
		}
		if slices.Contains(userChains, chain) {
			e.ours = s.oursInUFW(e, t.chains[chain])
		}
		t.chains[chain] = append(t.chains[chain], e)
	}
	return t
}

// oursInUFW finds the rule in the ledger that has made an entry. If an earlier entry is equal, one of the two is someone else's.
func (s *State) oursInUFW(e entry, earlier []entry) Rule {
	for _, r := range s.Ours.of(UFW) {
		if slices.ContainsFunc(earlier, func(other entry) bool { return other.ours == r }) {
			continue
		}
		made := r.asEntry()
		isPlain := e.action == accept && e.iface == "" && e.to.prefixes == nil && !e.from.negated
		if isPlain && slices.Equal(e.ports, made.ports) && slices.Equal(e.from.prefixes, made.from.prefixes) {
			return r
		}
	}
	return Rule{}
}

// parseIPTablesRule reports false for a rule that no new TCP connection matches, or that has a condition of another kind.
func parseIPTablesRule(words []string) (e entry, understood bool) {
	for len(words) > 1 {
		negated := words[0] == "!"
		if negated {
			words = words[1:]
		}
		if len(words) < 2 || !e.takeOption(words[0], words[1], negated) {
			return e, false
		}
		words = words[2:]
	}
	return e, len(words) == 0 && e.action != pass
}

var iptablesTargets = map[string]action{"ACCEPT": accept, "DROP": deny, "REJECT": deny, "RETURN": leave}

// takeOption reports whether a new TCP connection to the host can match.
func (e *entry) takeOption(option, value string, negated bool) bool {
	values := strings.Split(value, ",")
	switch option {
	case "-m", "--reject-with":
	case "-s":
		e.from = ranges{parseRanges(value), negated}
		return e.from.prefixes != nil
	case "-d":
		e.to = ranges{parseRanges(value), negated}
		return e.to.prefixes != nil
	case "-i":
		e.iface, e.ifaceNegated = value, negated
	case "-p":
		return (value == "tcp") != negated
	case "--ctstate", "--state":
		return slices.Contains(values, "NEW") != negated
	case "--dst-type":
		return slices.Contains(values, "LOCAL") != negated
	case "--dport", "--dports":
		for _, ports := range values {
			e.ports = append(e.ports, parsePortRange(ports, ":"))
		}
		return !negated
	case "-j":
		e.action = iptablesTargets[value]
		if e.action == pass {
			e.action, e.chain = jump, value
		}
	case "-g":
		e.action, e.chain = goTo, value
	default:
		return false
	}
	return true
}

// decideUFW finds the entry that accepts or denies a packet.
func (s State) decideUFW(p packet) entry {
	t := s.ipv4
	if p.from.Is6() {
		t = s.ipv6
	}
	start := "INPUT"
	if len(t.chains) == 0 {
		// Without a listing, ufw is taken to be as it comes.
		t.dropsByDefault = true
		start = userChains[0]
	}
	decider, decided := s.walk(t, start, p, 0)
	switch {
	case decided:
		return decider
	case t.dropsByDefault:
		return entry{action: deny, text: ufwDefault}
	}
	return entry{action: accept, text: ufwDefault}
}

// maxDepth ends a walk through chains that lead to each other, which only a damaged listing can have.
const maxDepth = 16

func (s State) walk(t table, chain string, p packet, depth int) (decider entry, decided bool) {
	entries := t.chains[chain]
	if slices.Contains(userChains, chain) {
		entries = slices.Concat(entries, s.presentEntries(UFW, ""))
	}
	for _, e := range entries {
		if !s.applies(e, p) {
			continue
		}
		if e.action == accept || e.action == deny {
			return e, true
		}
		if e.action == leave || depth == maxDepth {
			break
		}
		decider, decided = s.walk(t, e.chain, p, depth+1)
		if decided || e.action == goTo {
			break
		}
	}
	return decider, decided
}
