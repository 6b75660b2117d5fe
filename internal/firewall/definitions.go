package firewall

import (
	"encoding/xml"
	"net/netip"
	"path"
	"strings"

	"etcdwiz/internal/lists"
)

// definitions are firewalld's services and ipsets, each under its folder and name, as in "services/ssh".
type definitions map[string]definition

type definition struct {
	Ports []struct {
		Port     string `xml:"port,attr"`
		Protocol string `xml:"protocol,attr"`
	} `xml:"port"`
	Includes []struct {
		Service string `xml:"service,attr"`
	} `xml:"include"`
	Entries []string `xml:"entry"`
}

// DefinitionFiles are the patterns of the files for TakeDefinition.
const DefinitionFiles = "/usr/lib/firewalld/services/*.xml /etc/firewalld/services/*.xml /etc/firewalld/ipsets/*.xml"

// TakeDefinition adds one of firewalld's files, in place of an earlier one of that name. Zones are taken afterwards.
func (s *State) TakeDefinition(file, text string) {
	var d definition
	if xml.Unmarshal([]byte(text), &d) != nil {
		// firewalld skips such a file too.
		return
	}
	if s.definitions == nil {
		s.definitions = definitions{}
	}
	folder, name := path.Split(strings.TrimSuffix(file, ".xml"))
	s.definitions[path.Join(path.Base(folder), name)] = d
}

// servicePorts are a service's TCP ports, with those of the services that it includes.
func (ds definitions) servicePorts(name string, depth int) []portRange {
	service := ds["services/"+name]
	var ports []portRange
	for _, p := range service.Ports {
		ports = append(ports, tcpPorts(p.Port, p.Protocol)...)
	}
	for _, included := range service.Includes {
		if depth < maxDepth {
			ports = append(ports, ds.servicePorts(included.Service, depth+1)...)
		}
	}
	return ports
}

// addresses reads a range, or "ipset:NAME". It is nil for a MAC address.
func (ds definitions) addresses(source string) []netip.Prefix {
	name, isSet := strings.CutPrefix(source, "ipset:")
	if !isSet {
		return parseRanges(source)
	}
	return lists.FlatMap(ds["ipsets/"+name].Entries, func(text string) []netip.Prefix { return parseRanges(strings.TrimSpace(text)) })
}
