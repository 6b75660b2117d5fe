package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// inventory is Ansible's list of hosts. Hosts before the first group's heading are in the group "".
type inventory struct {
	// order has the groups' names as the text has them.
	order    []string
	groups   map[string]*group
	hostVars map[string]variables
}

type group struct {
	hosts, children []string
	vars            variables
}

type variables map[string]string

func newInventory() *inventory {
	return &inventory{groups: map[string]*group{}, hostVars: map[string]variables{}}
}

func (inv *inventory) group(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name], inv.order = &group{vars: variables{}}, append(inv.order, name)
	}
	return inv.groups[name]
}

func (inv *inventory) addHost(g *group, name string, vars variables) {
	g.hosts = lists.AppendNew(g.hosts, name)
	if inv.hostVars[name] == nil {
		inv.hostVars[name] = variables{}
	}
	maps.Copy(inv.hostVars[name], vars)
}

var (
	heading    = regexp.MustCompile(`(?m)^ *\[([A-Za-z_][\w.-]*)(:vars|:children)?\] *$`)
	assignment = regexp.MustCompile(`(\w+) *= *("[^"]*"|'[^']*'|\S*)`)
	iniHostVar = regexp.MustCompile(`\bansible_\w+=`)
	yamlHosts  = regexp.MustCompile(`(?m)^ *hosts: *$`)
)

func isINIInventory(text string) bool {
	return heading.MatchString(text) || iniHostVar.MatchString(text)
}
func isYAMLInventory(text string) bool { return yamlHosts.MatchString(text) }

func readINIInventory(text string) *inventory {
	inv := newInventory()
	current, section := inv.group(""), ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		first, rest, _ := strings.Cut(line, " ")
		match := heading.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == ';':
		case match != nil:
			current, section = inv.group(match[1]), match[2]
		case section == ":vars":
			maps.Copy(current.vars, assignments(line))
		case section == ":children":
			current.children = append(current.children, first)
		default:
			inv.addHost(current, first, assignments(rest))
		}
	}
	return inv
}

func assignments(text string) variables {
	vars := variables{}
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		vars[match[1]] = strings.Trim(match[2], `"'`)
	}
	return vars
}

func readYAMLInventory(text string) (*inventory, error) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil, errors.New("that looks like an inventory in YAML, but is not valid YAML; paste it with its indentation")
	}
	inv, top := newInventory(), document.Content[0]
	if slices.ContainsFunc(entriesOf(top), func(e entry) bool { return e.key == "hosts" }) {
		inv.takeYAMLGroup("", top)
		return inv, nil
	}
	for _, e := range entriesOf(top) {
		inv.takeYAMLGroup(e.key, e.value)
	}
	return inv, nil
}

func (inv *inventory) takeYAMLGroup(name string, node *yaml.Node) {
	g := inv.group(name)
	for _, section := range entriesOf(node) {
		for _, e := range entriesOf(section.value) {
			switch section.key {
			case "hosts":
				vars := variables{}
				for _, variable := range entriesOf(e.value) {
					vars[variable.key] = variable.value.Value
				}
				inv.addHost(g, e.key, vars)
			case "vars":
				g.vars[e.key] = e.value.Value
			case "children":
				g.children = append(g.children, e.key)
				inv.takeYAMLGroup(e.key, e.value)
			}
		}
	}
}

type entry struct {
	key   string
	value *yaml.Node
}

// entriesOf lists a YAML mapping in its own order. Any other node has no entries.
func entriesOf(node *yaml.Node) (entries []entry) {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		entries = append(entries, entry{node.Content[i].Value, node.Content[i+1]})
	}
	return entries
}

// family is the group and all groups below it.
func (inv *inventory) family(name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		if g := inv.groups[names[i]]; g != nil {
			names = lists.AppendNew(names, g.children...)
		}
	}
	return names
}

// hostsOf includes those of the group's children.
func (inv *inventory) hostsOf(name string) (hosts []string) {
	for _, member := range inv.family(name) {
		if g := inv.groups[member]; g != nil {
			hosts = lists.AppendNew(hosts, g.hosts...)
		}
	}
	return hosts
}

// etcdGroup is the group called etcd, or the only one with etcd in its name, or the only one there is.
func (inv *inventory) etcdGroup() (string, error) {
	filled := lists.Where(inv.order, func(name string) bool { return len(inv.hostsOf(name)) > 0 })
	for _, isMeant := range []func(string) bool{
		func(name string) bool { return strings.EqualFold(name, "etcd") },
		func(name string) bool { return strings.Contains(strings.ToLower(name), "etcd") },
		func(name string) bool { return name != "" && name != "all" },
		func(string) bool { return true },
	} {
		meant := lists.Where(filled, isMeant)
		if len(meant) == 1 {
			return meant[0], nil
		}
		if len(meant) > 1 {
			return "", fmt.Errorf("the inventory has the groups %s, and none is called etcd; paste only the one that you mean", strings.Join(meant, ", "))
		}
	}
	return "", nil
}

// varsOf lets a host's own variables outrank those of its groups. A group's outrank its parent's, and those of all.
func (inv *inventory) varsOf(host string) variables {
	vars := variables{}
	if all := inv.groups["all"]; all != nil {
		maps.Copy(vars, all.vars)
	}
	parentsFirst := slices.SortedStableFunc(slices.Values(inv.order), func(a, b string) int { return len(inv.family(b)) - len(inv.family(a)) })
	for _, name := range parentsFirst {
		if name != "all" && slices.Contains(inv.hostsOf(name), host) {
			maps.Copy(vars, inv.groups[name].vars)
		}
	}
	maps.Copy(vars, inv.hostVars[host])
	return vars
}

// get also knows a variable by its older name, such as ansible_ssh_host for ansible_host.
func (v variables) get(name string) string {
	return cmp.Or(v["ansible_"+name], v["ansible_ssh_"+name])
}

// takeInventory lists the hosts of the group that is meant for etcd.
func (l *List) takeInventory(inv *inventory, err error) {
	name := ""
	if err == nil {
		name, err = inv.etcdGroup()
	}
	if err != nil {
		l.refuse("the inventory", err)
		return
	}
	for _, pattern := range inv.hostsOf(name) {
		aliases, err := spec.ExpandHosts(pattern)
		if err != nil {
			l.refuse(pattern, err)
		}
		vars := inv.varsOf(pattern)
		for _, alias := range aliases {
			login := loginParts{destination: cmp.Or(vars.get("host"), alias), user: vars.get("user"), port: vars.get("port"), key: vars.get("private_key_file")}
			_, routeErr := login.takeSSHWords(vars.get("common_args") + " " + vars.get("extra_args"))
			target, err := login.target()
			host := Host{SSH: target}
			if hostName.MatchString(alias) {
				host.Name, _, _ = strings.Cut(alias, ".")
			}
			l.add(alias, host, cmp.Or(routeErr, err))
		}
	}
}
