package answers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/spec"
)

// NextNames suggests names for n more members: the last member's, counted on from the highest in use.
func NextNames(c *spec.Cluster, n int) []string {
	last := c.Nodes[len(c.Nodes)-1].Name
	stem := strings.TrimRight(last, "0123456789")
	digits := len(last) - len(stem)
	if digits == 0 {
		stem = "etcd"
	}
	highest := len(c.Nodes)
	for _, node := range c.Nodes {
		if number, err := strconv.ParseUint(strings.TrimPrefix(node.Name, stem), 10, 30); err == nil {
			highest = max(highest, int(number))
		}
	}
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", stem, digits, highest+1+i)
	}
	return names
}

// Grow adds the hosts to a cluster as nodes. Each says only what the file does not say for all.
func (a *Answers) Grow(c *spec.Cluster, found func(host spec.SSH) Found) error {
	if problems := a.hostProblems(); problems != nil {
		return problems
	}
	nodes, ssh := a.nodes(found), a.ssh(c)
	for i := range nodes {
		own := &nodes[i].SSH
		own.User, own.Port = spec.Unless(own.User, c.SSH.User), spec.Unless(own.Port, c.SSH.Port)
		own.Key, own.Jump = spec.Unless(ssh.Key, c.SSH.Key), spec.Unless(ssh.Jump, c.SSH.Jump)
	}
	c.Nodes = slices.Concat(c.Nodes, nodes)
	return nil
}

// Upgrade gives a cluster the source or image, and the version, that were answered.
func (a *Answers) Upgrade(c *spec.Cluster) error {
	if problems := a.sourceProblems(); problems != nil {
		return problems
	}
	if a.InContainer() {
		a.upgradeImage(c)
		return nil
	}
	c.SetRelease(a.EtcdSource(), a.version())
	c.Etcd.BinDir = ""
	if a.EtcdSource().IsOnHost() {
		c.Etcd.BinDir = trim(a.BinDir)
	}
	return nil
}

// Option is one of etcd.options as it was typed. An empty value removes it.
type Option struct{ Name, Value string }

// Read also takes the option as a command line has it, --name=value, typed as the name.
func (o Option) Read() (name, value string) {
	name, value, _ = strings.Cut(strings.TrimLeft(trim(o.Name), "-"), "=")
	return strings.ToLower(trim(name)), cmp.Or(trim(value), trim(o.Value))
}

// Set gives a cluster the option.
func (o Option) Set(c *spec.Cluster) error {
	name, value := o.Read()
	had := len(c.Etcd.Options)
	c.SetOption(name, value)
	switch {
	case name == "":
		return spec.Problems{{Key: "etcd.options", Cause: "Name one of etcd's flags."}}
	case value == "" && len(c.Etcd.Options) == had:
		return spec.Problems{{Key: "etcd.options." + name, Cause: "Give it a value."}}
	}
	return nil
}
