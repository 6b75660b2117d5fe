package firewall

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// packet is the first of a TCP connection to a member.
type packet struct {
	from, to netip.Addr
	port     int
	iface    string
}

// action is what an entry does with the packets that it matches.
type action int

const (
	// pass leaves the packet to the next entry.
	pass action = iota
	accept
	deny
	// jump, goTo and leave are iptables' ways from one chain to another.
	jump
	goTo
	leave
)

// entry is any rule in force, whoever made it and whatever its form.
type entry struct {
	from, to ranges
	// ports is nil for all ports.
	ports []portRange
	// iface may end in +, which stands for any rest of a name. It is empty for all interfaces.
	iface        string
	ifaceNegated bool

	action action
	// chain is where jump and goTo lead.
	chain string
	// priority orders firewalld's entries, the lowest first.
	priority int
	// text names the entry to the operator.
	text string
	// ours is the rule that the entry stands for, if that is in the ledger.
	ours Rule
}

// ranges is a condition on an address. The zero value holds for all.
type ranges struct {
	prefixes []netip.Prefix
	negated  bool
}

func (r ranges) holds(ip netip.Addr) bool {
	return r.prefixes == nil || contains(r.prefixes, ip) != r.negated
}

func contains(prefixes []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(ip) })
}

func parseRanges(text string) []netip.Prefix { return spec.Networks{text}.Prefixes() }

type portRange struct{ first, last int }

// parsePortRange also reads a single port.
func parsePortRange(text, separator string) portRange {
	from, to, _ := strings.Cut(text, separator)
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	return portRange{first, max(first, last)}
}

func (e entry) matches(p packet) bool {
	hasPort := slices.ContainsFunc(e.ports, func(r portRange) bool { return r.first <= p.port && p.port <= r.last })
	return e.from.holds(p.from) && e.to.holds(p.to) && (e.ports == nil || hasPort) && e.matchesInterface(p.iface)
}

func (e entry) matchesInterface(name string) bool {
	start, isPattern := strings.CutSuffix(e.iface, "+")
	isNamed := name == e.iface || isPattern && strings.HasPrefix(name, start)
	return e.iface == "" || isNamed != e.ifaceNegated
}

// asEntry is a rule as its firewall would hold it.
func (r Rule) asEntry() entry {
	e := entry{ports: []portRange{{r.Port, r.Port}}, action: accept, text: "the rule for " + Rules{r}.String()}
	if !r.IsForAnyone() {
		e.from.prefixes = []netip.Prefix{r.From}
	}
	return e
}

// applies reports whether an entry matches a packet, and is not a rule of ours that a plan has taken out of Present.
func (s State) applies(e entry, p packet) bool {
	isRemoved := e.ours != Rule{} && !slices.Contains(s.Present, e.ours)
	return !isRemoved && e.matches(p)
}

// presentEntries are the present rules of one firewall and zone. A plan may have added some since the listing.
func (s State) presentEntries(kind Kind, zone string) []entry {
	inZone := s.Present.of(kind).InForce().Where(func(r Rule) bool { return r.Zone == zone })
	return lists.Map(inZone, Rule.asEntry)
}
