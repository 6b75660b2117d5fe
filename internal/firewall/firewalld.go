package firewall

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// richRule is the rule in firewalld's own spelling, which is also how it lists it.
func (r Rule) richRule() string {
	port := fmt.Sprintf(`port port="%d" protocol="tcp" accept`, r.Port)
	switch {
	case r.IsForAnyone():
		return "rule " + port
	case r.From.Addr().Is4():
		return fmt.Sprintf(`rule family="ipv4" source address="%s" %s`, r.Source(), port)
	}
	return fmt.Sprintf(`rule family="ipv6" source address="%s" %s`, r.Source(), port)
}

var richRulePattern = regexp.MustCompile(`^rule (?:family="ipv[46]" source address="([^"]+)" )?port port="(\d+)" protocol="tcp" accept$`)

// TakeZones adds what firewall-cmd --list-all-zones has printed, with or without --permanent.
func (s *State) TakeZones(listing string, permanent bool) {
	zones := s.parseZones("zone", listing)
	for _, zone := range zones {
		for _, opening := range zone.openings {
			s.Present = s.Present.With(Rule{Kind: Firewalld, Opening: opening, Zone: zone.Name, Permanent: permanent})
		}
	}
	if !permanent {
		s.Zones = zones
	}
}

// TakePolicies adds what firewall-cmd --list-all-policies has printed.
func (s *State) TakePolicies(listing string) {
	s.policies = lists.Where(s.parseZones("policy", listing), func(p Zone) bool { return p.guardsHost })
	slices.SortStableFunc(s.policies, func(a, b Zone) int { return a.priority - b.priority })
}

func parseRichRule(text string) (Opening, bool) {
	match := richRulePattern.FindStringSubmatch(text)
	if match == nil {
		return Opening{}, false
	}
	return parseOpening(match[2], match[1])
}

// parseOpening takes an empty source for anyone.
func parseOpening(port, source string) (Opening, bool) {
	number, _ := strconv.Atoi(port)
	if source == "" {
		return Opening{Port: number}, true
	}
	from, err := spec.ParseNetwork(source)
	return Opening{Port: number, From: from}, err == nil
}

// decideFirewalld finds the entry that accepts or denies a packet. Policies come before the packet's zone
// or after it, by their priority. The zone's target decides on what is left.
func (s State) decideFirewalld(p packet) entry {
	zone := s.zoneOf(p)
	own := slices.Concat(zone.entries, s.presentEntries(Firewalld, zone.Name))
	var before, after []entry
	for _, policy := range s.policies {
		entries := append(inOrder(policy.entries), policy.target)
		switch {
		case !slices.Contains(policy.ingress, "ANY") && !slices.Contains(policy.ingress, zone.Name):
		case policy.priority < 0:
			before = append(before, entries...)
		default:
			after = append(after, entries...)
		}
	}
	for _, e := range slices.Concat(before, inOrder(own), after, []entry{zone.target}) {
		if e.action != pass && s.applies(e, p) {
			return e
		}
	}
	return entry{action: deny, text: "the zone " + zone.Name + ", which has no rule for it"}
}

// inOrder sorts by priority. Within one, what denies comes before what accepts.
func inOrder(entries []entry) []entry {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int {
		return cmp.Or(a.priority-b.priority, int(b.action-a.action))
	})
}

// zoneOf is the first zone that lists the packet's source, or else that of its interface.
func (s State) zoneOf(p packet) Zone {
	name := s.zoneOfInterface(p.iface)
	ofInterface := Zone{Name: name}
	for _, zone := range s.Zones {
		if contains(zone.Sources, p.from) {
			return zone
		}
		if zone.Name == name {
			ofInterface = zone
		}
	}
	return ofInterface
}
