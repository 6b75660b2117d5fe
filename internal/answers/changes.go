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
		own.Key, own.Jump = spec.Unless(cmp.Or(own.Key, ssh.Key), c.SSH.Key), spec.Unless(cmp.Or(own.Jump, ssh.Jump), c.SSH.Jump)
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

// Move gives the nodes the hosts that were answered, one each and in order. A node keeps its name and its own settings.
func (a *Answers) Move(c *spec.Cluster, names []string, found func(host spec.SSH) Found) error {
	grown := *c
	if err := a.Grow(&grown, found); err != nil {
		return err
	}
	newHosts := grown.Nodes[len(c.Nodes):]
	c.Nodes = slices.Clone(c.Nodes)
	for i := range c.Nodes {
		node := &c.Nodes[i]
		if at := slices.Index(names, node.Name); at >= 0 {
			moved := newHosts[at]
			node.Address, node.Listen, node.SSH, node.Root = moved.Address, moved.Listen, moved.SSH, moved.Root
		}
	}
	return nil
}
