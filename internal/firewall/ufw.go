package firewall

import (
	"regexp"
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
