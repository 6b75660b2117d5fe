package firewall

import (
	"maps"
	"net/netip"
	"slices"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
)

// Verdict is what a host's firewalls do with a new connection.
type Verdict struct {
	From     netip.Addr
	Admitted bool
	// Kind is the firewall that has decided, and Reason its rule or default. Both are empty if none runs.
	Kind   Kind
	Reason string
}

// Judge follows a new connection through the rules in force. It is admitted if it would be at any of the
// member's interfaces and addresses. A rule is passed over if it depends on more than addresses, port and interface.
func (s State) Judge(from netip.Addr, port int) Verdict {
	targets := lists.Where(s.Addresses, func(ip netip.Addr) bool { return ip.Is4() == from.Is4() })
	var verdict Verdict
	for _, iface := range orZero(s.Interfaces) {
		for _, to := range orZero(targets) {
			verdict = s.judge(packet{from: from, to: to, port: port, iface: iface})
			if verdict.Admitted {
				return verdict
			}
		}
	}
	return verdict
}

func orZero[T any](items []T) []T {
	if len(items) == 0 {
		return make([]T, 1)
	}
	return items
}

// judge admits a packet only if each running firewall does.
func (s State) judge(p packet) Verdict {
	verdict := Verdict{From: p.from, Admitted: true}
	if !s.IsListed {
		return verdict
	}
	for _, kind := range s.Running {
		decide := s.decideFirewalld
		if kind == UFW {
			decide = s.decideUFW
		}
		decider := decide(p)
		verdict = Verdict{From: p.from, Admitted: decider.action == accept, Kind: kind, Reason: decider.text}
		if !verdict.Admitted {
			break
		}
	}
	return verdict
}

// Lacks reports whether the firewalls shut out any of an opening's addresses.
func (s State) Lacks(o Opening) bool {
	_, shut := s.split(o, nil)
	return len(shut) > 0
}

// Blocker says why the firewalls shut out some of an opening's addresses, if they do, and whether they shut out all.
// Addresses that have a narrower opening among the wanted ones do not count.
func (s State) Blocker(o Opening, wanted []Opening) (shut Verdict, some, all bool) {
	narrower := lists.Where(wanted, func(other Opening) bool { return other != o && o.Covers(other) })
	admitted, refused := s.split(o, narrower)
	if len(refused) == 0 {
		return Verdict{}, false, false
	}
	return refused[0], true, len(admitted) == 0
}

// Leak finds an address that the firewalls let in at a port, though no wanted opening does.
func (s State) Leak(port int, wanted []Opening) (Verdict, bool) {
	admitted, _ := s.split(Opening{Port: port}, wanted)
	if len(admitted) == 0 {
		return Verdict{}, false
	}
	return admitted[0], true
}

// LeftBehind stands for the addresses that the firewalls let in at one port, and not at another.
func (s State) LeftBehind(oldPort, newPort int) []Verdict {
	admitted, _ := s.split(Opening{Port: oldPort}, nil)
	atNewPort := lists.Map(admitted, func(v Verdict) Verdict { return s.Judge(v.From, newPort) })
	return lists.Where(atNewPort, func(v Verdict) bool { return !v.Admitted })
}

// split judges an opening's addresses, less those of the exceptions.
func (s State) split(o Opening, exceptions []Opening) (admitted, shut []Verdict) {
	callers := lists.Where(s.samples(o, exceptions), func(from netip.Addr) bool { return !Admit(exceptions, from, o.Port) })
	verdicts := lists.Map(callers, func(from netip.Addr) Verdict { return s.Judge(from, o.Port) })
	return lists.Partition(verdicts, func(v Verdict) bool { return v.Admitted })
}

// samples stand for all of an opening's addresses. A verdict can change only where some range begins or ends,
// so they are the first address of each range, and the one that follows its last.
func (s State) samples(o Opening, others []Opening) []netip.Addr {
	if o.From.IsSingleIP() {
		return []netip.Addr{o.From.Addr()}
	}
	prefixes := slices.Concat(families, s.sources())
	for _, other := range append([]Opening{o}, others...) {
		prefixes = append(prefixes, other.From)
	}
	found := map[netip.Addr]bool{}
	for _, p := range prefixes {
		if p.IsValid() {
			found[p.Addr()] = true
			found[following(p)] = true
		}
	}
	for _, own := range s.Addresses {
		found[own.Next()] = true
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(found), netip.Addr.Compare), func(ip netip.Addr) bool {
		isAnotherHost := ip.IsValid() && !ip.IsLoopback() && !slices.Contains(s.Addresses, ip)
		return !isAnotherHost || !o.Admits(ip) || o.IsForAnyone() && !s.hasFamilyOf(ip)
	})
}

// families are all IPv4 addresses, and all IPv6 addresses.
var families = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}

// hasFamilyOf reports whether a caller could reach the member at all. If its addresses are not known, IPv4 is assumed.
func (s State) hasFamilyOf(ip netip.Addr) bool {
	hasOne := slices.ContainsFunc(s.Addresses, func(own netip.Addr) bool { return own.Is4() == ip.Is4() })
	return hasOne || len(s.Addresses) == 0 && ip.Is4()
}

// following is the address after a range's last. It is invalid if there is none.
func following(p netip.Prefix) netip.Addr {
	bytes := p.Addr().AsSlice()
	for bit := p.Bits(); bit < p.Addr().BitLen(); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last.Next()
}

// sources are all the ranges that any rule or zone tells apart.
func (s State) sources() []netip.Prefix {
	zones := slices.Concat(s.Zones, s.policies)
	entries := lists.FlatMap(zones, func(z Zone) []entry { return z.entries })
	for _, t := range []table{s.ipv4, s.ipv6} {
		entries = slices.Concat(append(slices.Collect(maps.Values(t.chains)), entries)...)
	}
	return slices.Concat(
		lists.FlatMap(zones, func(z Zone) []netip.Prefix { return z.Sources }),
		lists.FlatMap(entries, func(e entry) []netip.Prefix { return e.from.prefixes }),
		lists.Map(s.Present, func(r Rule) netip.Prefix { return r.From }),
	)
}

// Both firewalls look only at a connection's first packet. So one that is open outlasts the rule that let it in.

// Connection is an open one from another host to a member's port.
type Connection struct {
	From netip.Addr
	Port int
}

// ShutOut returns the connections that no opening wants, and that the firewalls would not let in again.
func (s State) ShutOut(connections []Connection, wanted []Opening) []Connection {
	return slices.DeleteFunc(slices.Clone(connections), func(c Connection) bool {
		return Admit(wanted, c.From, c.Port) || s.Judge(c.From, c.Port).Admitted
	})
}

// End gives the commands that have the kernel reset these connections. Not every kernel can, and ss does
// not say so by its exit status. Only another look shows whether they have ended.
func End(connections []Connection) []shell.Code {
	return lists.Map(connections, func(c Connection) shell.Code {
		return shell.Format("ss -K -tn dst %s sport = :%s >/dev/null || :", "["+c.From.String()+"]", c.Port)
	})
}
