package firewall

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Zone is one of firewalld's zones, or one of its policies, which it lists in the same way.
type Zone struct {
	Name       string
	Interfaces []string
	Sources    []netip.Prefix

	entries []entry
	// target decides on the packets that match no entry.
	target entry
	// allowsSome means that the zone opens any port or service.
	allowsSome bool
	// openings are its rich rules that have the form of ours.
	openings []Opening

	// These are a policy's. ingress names the zones whose packets it sees, and guardsHost means that it sees those for the host itself.
	priority   int
	ingress    []string
	guardsHost bool
}

// shutsAll reports whether the zone is there to keep its sources out. One that allows anything is a list of who may.
func (z Zone) shutsAll() bool { return z.target.action == deny && !z.allowsSome }

// parseZones reads a listing. noun is "zone" or "policy".
func (s *State) parseZones(noun, listing string) []Zone {
	var zones []Zone
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		isHeading := strings.TrimLeft(line, " \t") == line
		switch {
		case len(words) == 0:
		case isHeading:
			zones = append(zones, Zone{Name: words[0]})
		case len(zones) == 0:
		case words[0] == "rule":
			s.takeRichRule(&zones[len(zones)-1], noun, strings.TrimSpace(line))
		default:
			for _, value := range words[1:] {
				s.takeSetting(&zones[len(zones)-1], noun, words[0], value)
			}
		}
	}
	return zones
}

var firewalldActions = map[string]action{"accept": accept, "drop": deny, "reject": deny, "%%reject%%": deny}

func (s *State) takeSetting(zone *Zone, noun, key, value string) {
	place := " of the " + noun + " " + zone.Name
	allow := func(what string, ports []portRange) {
		zone.allowsSome = true
		if ports != nil {
			zone.entries = append(zone.entries, entry{ports: ports, action: accept, text: "the " + what + " " + value + place})
		}
	}
	switch key {
	case "target:":
		zone.target = entry{action: firewalldActions[strings.ToLower(value)], text: "the target " + strings.Trim(value, "%") + place}
	case "interfaces:":
		zone.Interfaces = append(zone.Interfaces, value)
	case "sources:":
		zone.Sources = append(zone.Sources, s.definitions.addresses(value)...)
	case "services:":
		allow("service", s.definitions.servicePorts(value, 0))
	case "ports:":
		ports, protocol, _ := strings.Cut(value, "/")
		allow("port", tcpPorts(ports, protocol))
	case "protocols:":
		allow("protocol", tcpPorts(allPorts, value))
	case "priority:":
		zone.priority, _ = strconv.Atoi(value)
	case "ingress-zones:":
		zone.ingress = append(zone.ingress, value)
	case "egress-zones:":
		zone.guardsHost = zone.guardsHost || value == "HOST"
	}
}

const allPorts = "1-65535"

// tcpPorts is nil for another protocol.
func tcpPorts(ports, protocol string) []portRange {
	if protocol != "tcp" && protocol != "6" {
		return nil
	}
	return []portRange{parsePortRange(ports, "-")}
}

// richRuleParts reads a rich rule that goes by addresses and ports alone, and that accepts or denies.
var richRuleParts = regexp.MustCompile(`^rule` +
	`(?: priority="(?P<priority>-?\d+)")?` +
	`(?: family="(?P<family>\w+)")?` +
	`(?: source (?P<notFrom>NOT )?(?:address="(?P<from>[^"]+)"|ipset="(?P<fromSet>[^"]+)"))?` +
	`(?: destination (?P<notTo>NOT )?address="(?P<to>[^"]+)")?` +
	`(?: service name="(?P<service>[^"]+)"| port port="(?P<ports>[^"]+)" protocol="(?P<portProtocol>\w+)"| protocol value="(?P<protocol>\w+)")?` +
	`(?: (?:log|nflog|audit)(?: (?:limit )?[a-z-]+="[^"]*")*)*` +
	` (?P<action>accept|drop|reject)(?: |$)`)

func (s *State) takeRichRule(zone *Zone, noun, text string) {
	match := richRuleParts.FindStringSubmatch(text)
	if match == nil {
		return
	}
	part := func(name string) string { return match[richRuleParts.SubexpIndex(name)] }
	e := entry{action: firewalldActions[part("action")], text: "the " + text + " of the " + noun + " " + zone.Name}
	e.priority, _ = strconv.Atoi(part("priority"))
	zone.allowsSome = zone.allowsSome || e.action == accept
	opening, hasOurForm := parseRichRule(text)
	if hasOurForm {
		// Present stands for it.
		zone.openings = append(zone.openings, opening)
		return
	}

	e.from = ranges{familyRanges(part("family")), false}
	source := part("from")
	if part("fromSet") != "" {
		source = "ipset:" + part("fromSet")
	}
	if source != "" {
		e.from = ranges{s.definitions.addresses(source), part("notFrom") != ""}
	}
	if e.from.negated && part("family") != "" {
		e.from.prefixes = append(e.from.prefixes, otherFamily(part("family"))...)
	}
	e.to = ranges{parseRanges(part("to")), part("notTo") != ""}

	e.ports = tcpPorts(allPorts, "tcp")
	switch {
	case part("service") != "":
		e.ports = s.definitions.servicePorts(part("service"), 0)
	case part("ports") != "":
		e.ports = tcpPorts(part("ports"), part("portProtocol"))
	case part("protocol") != "":
		e.ports = tcpPorts(allPorts, part("protocol"))
	}
	if e.ports != nil && e.from.prefixes != nil {
		zone.entries = append(zone.entries, e)
	}
}

// familyRanges takes "ipv4", "ipv6", or nothing for both.
func familyRanges(family string) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(families), func(p netip.Prefix) bool { return family != "" && p.Addr().Is4() != (family == "ipv4") })
}

func otherFamily(family string) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(families), func(p netip.Prefix) bool { return slices.Contains(familyRanges(family), p) })
}
