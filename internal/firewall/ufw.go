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

// ufw keeps one rule for each port and source. To allow what a rule denies would replace that rule,
// so these patterns take a rule for present whatever it does.
var (
	ufwFromSource = regexp.MustCompile(`^ufw \w+ (?:log\S* )?from (\S+) to any port (\d+) proto tcp(?: comment |$)`)
	ufwFromAnyone = regexp.MustCompile(`^ufw \w+ (?:log\S* )?()(\d+)/tcp(?: comment |$)`)
	ufwWide       = regexp.MustCompile(`^ufw allow (?:log\S* )?([\d,:]+)(?:/tcp)?(?: comment |$)`)
)

// TakeUFW adds what ufw show added has printed.
func (s *State) TakeUFW(listing string) {
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		rule, hasOurForm := parseUFWRule(line)
		if hasOurForm {
			s.Present = s.Present.With(rule)
		}
		isOurs := hasOurForm && slices.Contains(s.Ours, rule)
		if match := ufwWide.FindStringSubmatch(line); match != nil && !isOurs {
			for ports := range strings.SplitSeq(match[1], ",") {
				first, last := parsePortRange(ports, ":")
				s.Wide = append(s.Wide, WideOpening{Kind: UFW, First: first, Last: last})
			}
		}
	}
}

func parseUFWRule(line string) (Rule, bool) {
	for _, pattern := range []*regexp.Regexp{ufwFromSource, ufwFromAnyone} {
		if match := pattern.FindStringSubmatch(line); match != nil {
			opening, ok := parseOpening(match[2], match[1])
			return Rule{Kind: UFW, Opening: opening}, ok
		}
	}
	return Rule{}, false
}
