// Package firewall is what etcdwiz knows of firewalld and ufw: their rules as plain data, how to read
// their listings, what they do with a connection, and the commands that add and remove a rule. It does no I/O.
package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"etcdwiz/internal/lists"
)

// Kind is a firewall program.
type Kind string

const (
	Firewalld Kind = "firewalld"
	UFW       Kind = "ufw"
)

// Opening is a TCP port that is to be open to a range of addresses.
type Opening struct {
	Port int `json:"port"`
	// From is zero for anyone.
	From netip.Prefix `json:"from,omitzero"`
}

// OpenTo is the opening of a port to a range. A range that holds every address stands for anyone.
func OpenTo(port int, from netip.Prefix) Opening {
	if from.Bits() == 0 {
		from = netip.Prefix{}
	}
	return Opening{Port: port, From: from}
}

// Only is the range that holds one address.
func Only(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

// IsForAnyone reports whether the opening has no limit on the address.
func (o Opening) IsForAnyone() bool { return !o.From.IsValid() }

// Admits reports whether the opening lets an address reach its port.
func (o Opening) Admits(ip netip.Addr) bool { return o.IsForAnyone() || o.From.Contains(ip.Unmap()) }

// Admit reports whether any of the openings lets an address reach a port.
func Admit(openings []Opening, ip netip.Addr, port int) bool {
	return slices.ContainsFunc(openings, func(o Opening) bool { return o.Port == port && o.Admits(ip) })
}

// Covers reports whether the opening lets in all that the other does.
func (o Opening) Covers(other Opening) bool {
	holdsRange := !other.IsForAnyone() && o.From.Bits() <= other.From.Bits() && o.From.Contains(other.From.Addr())
	return o.Port == other.Port && (o.IsForAnyone() || holdsRange)
}

// Source is From as both firewalls and the operator write it.
func (o Opening) Source() string {
	switch {
	case o.IsForAnyone():
		return "anyone"
	case o.From.IsSingleIP():
		return o.From.Addr().String()
	}
	return o.From.String()
}

// Rule is an opening in one firewall.
type Rule struct {
	Kind Kind `json:"kind"`
	Opening
	// Zone and Permanent are firewalld's. It keeps two sets of rules: those in force, and the permanent
	// ones, which take their place at a reload or a reboot.
	Zone      string `json:"zone,omitempty"`
	Permanent bool   `json:"permanent,omitempty"`
}

// Rules is a set of rules, in the order in which they were added.
type Rules []Rule

// Where returns the rules that keep accepts.
func (rules Rules) Where(keep func(Rule) bool) Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !keep(r) })
}

// Without returns the rules that are not among the others.
func (rules Rules) Without(others Rules) Rules {
	return rules.Where(func(r Rule) bool { return !slices.Contains(others, r) })
}

// With returns the rules, and then those of the others that are new.
func (rules Rules) With(others ...Rule) Rules { return lists.AppendNew(slices.Clone(rules), others...) }

// InForce returns the rules that decide on a packet now.
func (rules Rules) InForce() Rules { return rules.Where(func(r Rule) bool { return !r.Permanent }) }

// Programs names the firewalls that the rules are for.
func (rules Rules) Programs() string {
	var names []string
	for _, r := range rules {
		names = lists.AppendNew(names, string(r.Kind))
	}
	return strings.Join(names, " and ")
}

// String sums the rules up by port, as in "port 2380 for 10.0.0.12, 10.0.0.13; port 2379 for anyone".
func (rules Rules) String() string {
	var ports []int
	sources := map[int][]string{}
	for _, r := range rules {
		ports = lists.AppendNew(ports, r.Port)
		sources[r.Port] = lists.AppendNew(sources[r.Port], r.Source())
	}
	parts := lists.Map(ports, func(port int) string { return fmt.Sprintf("port %d for %s", port, strings.Join(sources[port], ", ")) })
	return strings.Join(parts, "; ")
}
