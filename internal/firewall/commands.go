package firewall

import (
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

// firewalld is never told to reload, because that would drop the rules that others have not made permanent.

// Add gives the commands that add these rules. One that is there already is no error.
func Add(rules Rules) []shell.Code {
	var commands []shell.Code
	for _, group := range firewalldGroups(rules) {
		commands = append(commands, shell.Format("firewall-cmd -q %s", firewalldArguments(group, "--add-rich-rule=")))
	}
	for _, r := range rules.of(UFW) {
		commands = append(commands, shell.Format("ufw allow %s comment etcdwiz", r.ufwWords()))
	}
	return commands
}

// invalidZone is firewalld's exit status for a zone that is gone. Its rules have gone with it.
const invalidZone = 112

// Remove gives the commands that remove these rules. One that is not there is no error.
func (s State) Remove(rules Rules) []shell.Code {
	var commands []shell.Code
	for _, group := range firewalldGroups(rules) {
		arguments := firewalldArguments(group, "--remove-rich-rule=")
		switch {
		case slices.Contains(s.Running, Firewalld):
			commands = append(commands, shell.Format("firewall-cmd -q %s || [ $? = %s ]", arguments, invalidZone))
		case slices.Contains(s.Installed, Firewalld) && group[0].Permanent:
			// This program knows only the permanent rules, and has no --permanent.
			commands = append(commands, shell.Format("firewall-offline-cmd -q %s || [ $? = %s ]", arguments[1:], invalidZone))
		}
	}
	for _, r := range rules.of(UFW) {
		remove := shell.Format("ufw delete allow %s", r.ufwWords())
		switch {
		case slices.Contains(s.Running, UFW):
			commands = append(commands, remove)
		case slices.Contains(s.Installed, UFW):
			// A ufw that is enabled but stopped deletes the rule for one family of addresses, and then fails to reload.
			// It succeeds once the rule is gone for both.
			commands = append(commands, shell.Format("%[1]s 2>/dev/null || %[1]s 2>/dev/null || %[1]s", remove))
		}
	}
	return commands
}

func (rules Rules) of(kind Kind) Rules {
	return rules.Where(func(r Rule) bool { return r.Kind == kind })
}

// firewalldGroups gathers the rules that one command can take.
func firewalldGroups(rules Rules) []Rules {
	var groups []Rules
	for left := rules.of(Firewalld); len(left) > 0; {
		group := left.Where(func(r Rule) bool { return r.Zone == left[0].Zone && r.Permanent == left[0].Permanent })
		groups = append(groups, group)
		left = left.Without(group)
	}
	return groups
}

func firewalldArguments(group Rules, option string) []string {
	var arguments []string
	if group[0].Permanent {
		arguments = append(arguments, "--permanent")
	}
	arguments = append(arguments, "--zone="+group[0].Zone)
	return append(arguments, lists.Map(group, func(r Rule) string { return option + r.richRule() })...)
}
