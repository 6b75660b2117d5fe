package firewall

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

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

// servicePorts are those of the services that come with firewalld.
var servicePorts = map[string]int{"etcd-client": spec.DefaultClientPort, "etcd-server": spec.DefaultPeerPort}

// TakeZones adds what firewall-cmd --list-all-zones has printed, with or without --permanent.
func (s *State) TakeZones(listing string, permanent bool) {
	zone := ""
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		isHeading := strings.TrimLeft(line, " \t") == line
		switch {
		case len(words) == 0:
		case isHeading:
			zone = words[0]
			if !permanent {
				s.Zones = append(s.Zones, Zone{Name: zone})
			}
		case zone == "":
		case words[0] == "rule":
			if opening, ok := parseRichRule(strings.TrimSpace(line)); ok {
				s.Present = s.Present.With(Rule{Kind: Firewalld, Opening: opening, Zone: zone, Permanent: permanent})
			}
		case !permanent:
			s.takeZoneSetting(&s.Zones[len(s.Zones)-1], words[0], words[1:])
		}
	}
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

func (s *State) takeZoneSetting(zone *Zone, key string, values []string) {
	openWide := func(first, last int) {
		s.Wide = append(s.Wide, WideOpening{Kind: Firewalld, Zone: zone.Name, First: first, Last: last})
	}
	for _, value := range values {
		switch key {
		case "target:":
			zone.Shuts = value == "DROP" || strings.Contains(value, "REJECT")
			if value == "ACCEPT" {
				openWide(1, 65535)
			}
		case "interfaces:":
			zone.Interfaces = append(zone.Interfaces, value)
		case "sources:":
			// An ipset or a MAC address is passed over.
			zone.Sources = append(zone.Sources, spec.Networks{value}.Prefixes()...)
		case "services:":
			if port, known := servicePorts[value]; known {
				openWide(port, port)
			}
		case "ports:":
			if ports, isTCP := strings.CutSuffix(value, "/tcp"); isTCP {
				openWide(parsePortRange(ports, "-"))
			}
		}
	}
}

// parsePortRange also reads a single port.
func parsePortRange(text, separator string) (first, last int) {
	from, to, _ := strings.Cut(text, separator)
	first, _ = strconv.Atoi(from)
	last, _ = strconv.Atoi(to)
	return first, max(first, last)
}
