package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

func (r *reader) takeFirewalls(s section) {
	state := &r.host.Firewall
	for _, line := range Lines(s.body) {
		word, kind, _ := strings.Cut(line, " ")
		switch word {
		case "installed":
			state.Installed = append(state.Installed, firewall.Kind(kind))
		case "running":
			state.Running = append(state.Running, firewall.Kind(kind))
		}
	}
}

func (r *reader) readFirewallLedger() (err error) {
	path := render.Paths(r.member).FirewallLedger
	text, exists := r.texts[path]
	if !exists {
		return nil
	}
	r.host.Firewall.Ours, err = firewall.DecodeLedger(text)
	if err != nil {
		return fmt.Errorf("%s on %s cannot be read (%w); if you delete it, etcdwiz takes its firewall rules there for someone else's", path, r.member.Address, err)
	}
	return nil
}

// Firewalls adds the rules of the running firewalls to the hosts' facts, and how each host reaches the
// others. members holds the address of each of hosts. It costs nothing if no host runs a firewall or has rules of ours.
func Firewalls(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	if !slices.ContainsFunc(hosts, func(h *facts.Host) bool { return len(h.Firewall.Running)+len(h.Firewall.Ours) > 0 }) {
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readDeadline, errors.New("it has not answered in 20 s"))
	defer cancel()
	addresses := lists.Map(members, func(m spec.Member) string { return m.Address })
	prober{f, members, hosts}.onEach(func(m spec.Member, h *facts.Host) {
		listFirewall(ctx, f, facts.Seat{Member: m, Host: h}, addresses)
	})
}

// firewallQuery is a command, and what to do with its output.
type firewallQuery struct {
	code shell.Code
	take func(output string)
}

// listFirewall asks side by side, because the firewalls' programs are slow to start.
func listFirewall(ctx context.Context, f *fleet.Fleet, s facts.Seat, addresses []string) {
	state := &s.Host.Firewall
	queries := []firewallQuery{{
		functions + findRoutesScript.Call(nil, addresses...) + resolveNamesScript.Call(nil, addresses...) + "section addresses; ip -o addr show 2>/dev/null; :",
		func(output string) { takeRoutes(s, output) },
	}, {
		listConnections(s),
		func(output string) { state.Connections = parseConnections(s.Host, output) },
	}}
	if slices.Contains(state.Running, firewall.Firewalld) {
		queries = append(queries,
			firewallQuery{"head -v -c 1048576 " + firewall.DefinitionFiles + " 2>/dev/null; :", func(output string) { takeDefinitions(state, output) }},
			firewallQuery{"firewall-cmd --list-all-zones", func(output string) { state.TakeZones(output, false) }},
			firewallQuery{"firewall-cmd --permanent --list-all-zones", func(output string) { state.TakeZones(output, true) }},
			// firewalld has policies from 0.9 on.
			firewallQuery{"firewall-cmd --list-all-policies 2>/dev/null; :", state.TakePolicies},
			firewallQuery{"firewall-cmd --get-default-zone", func(output string) { state.DefaultZone = strings.TrimSpace(output) }})
	}
	if slices.Contains(state.Running, firewall.UFW) {
		queries = append(queries,
			firewallQuery{"ufw show added", state.TakeUFW},
			firewallQuery{"iptables -w -S", state.TakeIPv4Table},
			// A kernel may lack IPv6.
			firewallQuery{"ip6tables -w -S 2>/dev/null; :", state.TakeIPv6Table})
	}
	outputs, errs := make([]string, len(queries)), make([]error, len(queries))
	lists.AtOnce(queries, func(i int, q firewallQuery) { outputs[i], errs[i] = f.Run(ctx, s.SSH, "export LC_ALL=C\n"+q.code) })
	for i, q := range queries {
		if errs[i] != nil {
			state.Problem = facts.Printable(cmp.Or(context.Cause(ctx), errs[i]).Error())
			return
		}
		q.take(outputs[i])
	}
	state.IsListed = true
}

// takeDefinitions takes the files in /etc last, because they stand in for those that come with firewalld.
func takeDefinitions(state *firewall.State, output string) {
	texts := splitTexts(output)
	for _, file := range slices.Backward(slices.Sorted(maps.Keys(texts))) {
		state.TakeDefinition(file, texts[file])
	}
}

var routeInterface = regexp.MustCompile(` dev (\S+)`)

func takeRoutes(s facts.Seat, output string) {
	state := &s.Host.Firewall
	state.Routes = map[string]firewall.Route{}
	addInterface := func(name string) {
		if name != "lo" {
			state.Interfaces = lists.AppendNew(state.Interfaces, name)
		}
	}
	for _, part := range sections(output) {
		route := state.Routes[part.argument]
		switch part.name {
		case "route":
			if match := routeSource.FindStringSubmatch(part.body); match != nil {
				route.Source, _ = netip.ParseAddr(match[1])
			}
			if match := routeInterface.FindStringSubmatch(part.body); match != nil {
				addInterface(match[1])
			}
		case "name":
			route.Resolved = addressesIn(part.body)
		case "addresses":
			for _, name := range interfacesOf(s, part.body) {
				addInterface(name)
			}
			continue
		}
		state.Routes[part.argument] = route
	}
	state.Addresses = listenAddresses(s)
}

// listenAddresses are those at which other hosts can call the member. One that goes by a name listens on all.
func listenAddresses(s facts.Seat) []netip.Addr {
	ip, err := netip.ParseAddr(cmp.Or(s.Listen, s.Address))
	if err == nil && !ip.IsUnspecified() {
		return []netip.Addr{ip}
	}
	return lists.Where(s.Host.Addresses, netip.Addr.IsGlobalUnicast)
}

// interfacesOf finds those that have the member's address, in what ip -o addr has printed.
func interfacesOf(s facts.Seat, listing string) (names []string) {
	for _, line := range Lines(listing) {
		fields := append(strings.Fields(line), "", "", "", "")
		text, _, _ := strings.Cut(fields[3], "/")
		ip, _ := netip.ParseAddr(text)
		if text != "" && text == s.Listen || slices.Contains(s.Host.Firewall.Routes[s.Address].Resolved, ip) {
			names = append(names, fields[1])
		}
	}
	return names
}

// Connections lists those that other hosts have open to a member's ports now.
func Connections(ctx context.Context, f *fleet.Fleet, s facts.Seat) ([]firewall.Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, readDeadline)
	defer cancel()
	out, err := f.Run(ctx, s.SSH, listConnections(s))
	return parseConnections(s.Host, out), err
}

// listConnections is code that prints the kernel's rows for the established connections to the member's ports.
func listConnections(s facts.Seat) shell.Code {
	pattern := fmt.Sprintf(":(%04X|%04X|%04X) [0-9A-F]+:[0-9A-F]+ 01 ", s.ClientPort, s.PeerPort, s.MetricsPort)
	return shell.Format("grep -hsE %s /proc/net/tcp /proc/net/tcp6 || :\n", pattern)
}

func parseConnections(h *facts.Host, rows string) []firewall.Connection {
	var connections []firewall.Connection
	for _, row := range Lines(rows) {
		fields := strings.Fields(row)
		if len(fields) <= remoteColumn {
			continue
		}
		local, remote := kernelAddress(fields[localColumn]), kernelAddress(fields[remoteColumn])
		c := firewall.Connection{From: remote.Addr(), Port: int(local.Port())}
		isLocal := c.From.IsLoopback() || c.From == local.Addr() || slices.Contains(h.Addresses, c.From)
		isAccepted := slices.ContainsFunc(h.Listeners, func(l facts.Listener) bool { return l.Ours && l.Address.Port() == local.Port() })
		if isAccepted && !isLocal {
			connections = lists.AppendNew(connections, c)
		}
	}
	return connections
}
