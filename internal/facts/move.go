package facts

import "net/netip"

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
