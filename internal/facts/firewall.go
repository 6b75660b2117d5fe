package facts

import (
	"net/netip"
	"slices"

	"etcdwiz/internal/firewall"
	"etcdwiz/internal/spec"
)

// WantedOpenings are what the file wants of a member's firewall: both ports for the other members,
// and the client port for the clients.
func (w World) WantedOpenings(s Seat) []firewall.Opening {
	return slices.Concat(w.MemberOpenings(s, w.Cluster.Members()), w.ClientOpenings(s))
}

// MemberOpenings let these members reach both ports of a member.
func (w World) MemberOpenings(s Seat, members []spec.Member) []firewall.Opening {
	var openings []firewall.Opening
	for _, port := range []int{s.PeerPort, s.ClientPort} {
		for _, caller := range members {
			if caller.Name == s.Name {
				continue
			}
			for _, ip := range w.CallingAddresses(caller, s.Host) {
				openings = append(openings, firewall.OpenTo(port, firewall.Only(ip)))
			}
		}
	}
	return openings
}

// ClientOpenings let the file's clients reach a member's client port, and its monitoring reach the metrics.
func (w World) ClientOpenings(s Seat) []firewall.Opening {
	var openings []firewall.Opening
	clients := w.Cluster.Firewall.Clients
	if clients == nil {
		openings = append(openings, firewall.Opening{Port: s.ClientPort})
	}
	for _, from := range clients.Prefixes() {
		openings = append(openings, firewall.OpenTo(s.ClientPort, from))
	}
	for _, from := range w.Cluster.Metrics.From.Prefixes() {
		openings = append(openings, firewall.OpenTo(s.MetricsPort, from))
	}
	return openings
}

// CallingAddresses are those from which a host may see a member call. Behind a NAT, or with several
// networks, that is not only the address that the member is called at.
func (w World) CallingAddresses(caller spec.Member, callee *Host) []netip.Addr {
	addresses := slices.Clone(callee.Firewall.Routes[caller.Address].Resolved)
	add := func(ip netip.Addr) {
		if ip.IsValid() && !ip.IsUnspecified() && !ip.IsLoopback() && !slices.Contains(addresses, ip) {
			addresses = append(addresses, ip)
		}
	}
	for _, text := range []string{caller.Address, caller.Listen} {
		ip, _ := netip.ParseAddr(text)
		add(ip)
	}
	if h := w.AllHosts().Node(caller.Name); h != nil {
		add(h.Firewall.Routes[callee.Address].Source)
	}
	return addresses
}
