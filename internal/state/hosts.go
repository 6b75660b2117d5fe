package state

import (
	"encoding/json"
	"slices"

	"etcdwiz/internal/facts"
)

const hostsName = "hosts.json"

// Hosts returns the hosts that this laptop last knew to hold a member. Losing the list costs only
// doctor's watch over them, so an unreadable one is empty.
func (f *Folder) Hosts() []facts.Node {
	var nodes []facts.Node
	if json.Unmarshal([]byte(f.readText(hostsName)), &nodes) != nil {
		return nil
	}
	return nodes
}

// SaveHosts replaces that list.
func (f *Folder) SaveHosts(nodes []facts.Node) error {
	if slices.Equal(nodes, f.Hosts()) {
		return nil
	}
	return f.saveJSON(hostsName, nodes)
}
