package firewall

import (
	"net/netip"
	"slices"
)

// State is a host's firewall.
type State struct {
	// Installed are the firewalls that the host has, and Running those that filter its packets.
	Installed, Running []Kind
	// Ours are the rules that etcdwiz has added, or was about to. It changes no other rule, not even
	// an equal one that was there before.
	Ours Rules

	// IsListed means that the running firewalls were asked, and that the fields below are set.
	IsListed bool
	// Problem says why they could not be asked.
	Problem string
	// Present are the rules that have the form of ours, whoever made them.
	Present Rules
	// Wide are the ports that rules of other forms open to anyone.
	Wide []WideOpening
	// Zones are firewalld's. Interfaces are those at which members and clients arrive.
	Zones       []Zone
	DefaultZone string
	Interfaces  []string
	// Routes has, for each member's address, what this host makes of it.
	Routes map[string]Route
}

// Route is how a host sees another member's address, which may be a name.
type Route struct {
	// Resolved are the IP addresses that it stands for.
	Resolved []netip.Addr
	// Source is the host's own address from which it calls there.
	Source netip.Addr
}

// WideOpening is a range of ports that someone has opened to anyone.
type WideOpening struct {
	Kind        Kind
	Zone        string
	First, Last int
}

// Zone is one of firewalld's.
type Zone struct {
	Name       string
	Interfaces []string
	Sources    []netip.Prefix
	// Shuts means that the zone is there to drop or reject its packets.
	Shuts bool
}

// RulesFor gives the rules that make these openings in the running firewalls.
func (s State) RulesFor(openings []Opening) Rules {
	var rules Rules
	if !s.IsListed {
		return nil
	}
	for _, o := range openings {
		if slices.Contains(s.Running, UFW) {
			rules = rules.With(Rule{Kind: UFW, Opening: o})
		}
		if !slices.Contains(s.Running, Firewalld) {
			continue
		}
		for _, zone := range s.zonesFor(o) {
			rules = rules.With(Rule{Kind: Firewalld, Opening: o, Zone: zone}, Rule{Kind: Firewalld, Opening: o, Zone: zone, Permanent: true})
		}
	}
	return rules
}

// zonesFor names the zones that packets from the opening's addresses come into. A zone that lists their
// address gets them. The zone of their interface gets the rest.
func (s State) zonesFor(o Opening) []string {
	var zones []string
	allTaken := false
	for _, zone := range s.Zones {
		for _, source := range zone.Sources {
			// An address that the operator has put in a zone that shuts it out stays shut out.
			if !zone.Shuts && (o.IsForAnyone() || source.Overlaps(o.From)) {
				zones = append(zones, zone.Name)
			}
			allTaken = allTaken || OpenTo(o.Port, source).Covers(o)
		}
	}
	if !allTaken {
		zones = append(zones, s.interfaceZones()...)
	}
	return zones
}

func (s State) interfaceZones() []string {
	if len(s.Interfaces) == 0 {
		return []string{s.DefaultZone}
	}
	var zones []string
	for _, name := range s.Interfaces {
		zone := s.DefaultZone
		if i := slices.IndexFunc(s.Zones, func(z Zone) bool { return slices.Contains(z.Interfaces, name) }); i >= 0 {
			zone = s.Zones[i].Name
		}
		zones = append(zones, zone)
	}
	return zones
}

// Missing are the rules that these openings need, and that the firewalls lack.
func (s State) Missing(openings []Opening) Rules { return s.RulesFor(openings).Without(s.Present) }

// Surplus are our rules in the running firewalls that none of these openings needs.
func (s State) Surplus(openings []Opening) Rules {
	inRunning := s.Ours.Where(func(r Rule) bool { return s.IsListed && slices.Contains(s.Running, r.Kind) })
	return inRunning.Without(s.RulesFor(openings))
}

// IsWideOpen reports whether someone else's rule opens the rule's port to anyone.
func (s State) IsWideOpen(r Rule) bool {
	return slices.ContainsFunc(s.Wide, func(w WideOpening) bool {
		return w.Kind == r.Kind && w.Zone == r.Zone && w.First <= r.Port && r.Port <= w.Last
	})
}

// Lacks reports whether a running firewall has no rule in force that is known to make the opening.
func (s State) Lacks(o Opening) bool {
	return slices.ContainsFunc(s.RulesFor([]Opening{o}).InForce(), func(needed Rule) bool {
		isCovered := slices.ContainsFunc(s.Present.InForce(), func(r Rule) bool {
			return r.Kind == needed.Kind && r.Zone == needed.Zone && r.Covers(o)
		})
		return !isCovered && !s.IsWideOpen(needed)
	})
}
