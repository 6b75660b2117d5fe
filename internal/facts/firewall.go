package facts

import (
	"cmp"
	"net/netip"
	"slices"

	"etcdwiz/internal/firewall"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

// WantedOpenings are what the file wants of a member's firewall: both ports for the other members,
// and the client port for the clients.
func (w World) WantedOpenings(s Seat) []firewall.Opening {
	return slices.Concat(w.MemberOpenings(s, w.Cluster.Members()), w.ClientOpenings(s))
}

// EndedRules are etcdwiz's rules on a member's host that the file no longer asks for, and that can go now.
func (w World) EndedRules(s Seat) firewall.Rules {
	wanted := w.WantedOpenings(s)
	if s.Host.IsDrained() {
		// It comes back at the ports that it has now, whatever the file says.
		s.ClientPort = cmp.Or(s.Host.Port(settings.ClientPort), s.ClientPort)
		s.PeerPort = cmp.Or(s.Host.Port(settings.PeerPort), s.PeerPort)
		wanted = append(wanted, w.WantedOpenings(s)...)
	}
	surplus := s.Host.Firewall.Surplus(wanted)
	if len(w.Hosts.Reached()) == len(w.Hosts) {
		return surplus
	}
	// A member whose host cannot be asked may call from an address that only it knows.
	return surplus.Where(func(r firewall.Rule) bool {
		isForMember := slices.ContainsFunc(surplus, func(other firewall.Rule) bool { return other.Port == s.PeerPort && other.From == r.From })
		return !isForMember || w.isAccountedFor(r.From.Addr(), s.Host)
	})
}

// isAccountedFor reports whether an address is known to be that of a departed member, or of a host that answers.
func (w World) isAccountedFor(ip netip.Addr, callee *Host) bool {
	hasDeparted := slices.ContainsFunc(w.Departed, func(s Seat) bool { return slices.Contains(w.CallingAddresses(s.Member, callee), ip) })
	return hasDeparted || w.AllHosts().AnyHasAddress(ip)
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
	for _, source := range w.ClientSources() {
		isLetIn := clients == nil || slices.ContainsFunc(clients.Prefixes(), func(from netip.Prefix) bool { return from.Contains(source) })
		if !isLetIn && !slices.Contains(s.Host.Addresses, source) {
			openings = append(openings, firewall.OpenTo(s.ClientPort, firewall.Only(source)))
		}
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
		if ip.IsValid() && !ip.IsUnspecified() && !ip.IsLoopback() {
			addresses = lists.AppendNew(addresses, ip)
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
