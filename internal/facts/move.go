package facts

import (
	"net/netip"
	"slices"
	"strconv"

	"etcdwiz/internal/settings"
)

// Move is one of a member's ports that the file gives another number or address.
type Move struct {
	Node string
	// OldNode names the host that has the old port. It differs from Node if the member changes hosts.
	OldNode string
	// Peer tells the peer port from the client port.
	Peer bool
	// From and To are each a host and a port.
	From, To string
}

// MoveTrial is how the two ends of a move have answered one caller.
type MoveTrial struct {
	Move
	// Caller is a node, or empty for the laptop. Source is the address that the laptop has called from.
	Caller   string
	Source   netip.Addr
	Old, New Outcome
}

// UsesPort reports whether the host's member listens on a port, or would.
func (h *Host) UsesPort(port int) bool {
	return slices.ContainsFunc(settings.Ports, func(p settings.Port) bool { return h.Port(p) == port })
}

// Port is the number of one of the member's ports, going by the host's own settings. It is zero if there are none.
func (h *Host) Port(p settings.Port) int {
	urls := h.Settings().URLs(p.Listen())
	if h.Settings() == nil || len(urls) == 0 {
		return 0
	}
	number, _ := strconv.Atoi(urls[0].Port())
	return number
}
