package check

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
)

// blocked reports whether a path failed for a reason other than that nothing listens at its end.
func blocked(p facts.Path) bool {
	return p.Outcome != facts.Open && p.Outcome != facts.NotChecked && p.Outcome != facts.Refused
}

// Connected reports whether the probes found every path to a host's peer port clear. checked is
// false if they did not run.
func Connected(w facts.World, to *facts.Host) (clear, checked bool) {
	clear = true
	for _, from := range w.Hosts {
		for _, p := range paths(from) {
			if p.To == to.Node && p.Peer && p.Outcome != facts.NotChecked {
				clear, checked = clear && !blocked(p), true
			}
		}
	}
	return clear, checked
}

func paths(h *facts.Host) []facts.Path {
	if h.Probe == nil {
		return nil
	}
	return h.Probe.Paths
}

type broken struct {
	from *facts.Host
	facts.Path
}

func network(w facts.World, r *report) {
	for _, peer := range []bool{true, false} {
		var all []broken
		for _, from := range w.Hosts {
			for _, p := range paths(from) {
				if p.Peer == peer && blocked(p) && !misdirected(r, w.Hosts.Node(p.To)) {
					all = append(all, broken{from, p})
				}
			}
		}
		for len(all) > 0 {
			var own []broken
			var culprit *facts.Host
			culprit, own, all = mostBlamed(w, all)
			reportPaths(r, culprit, own)
		}
	}
	for _, h := range w.Hosts {
		if slices.ContainsFunc(paths(h), func(p facts.Path) bool { return p.Outcome == facts.NotChecked }) {
			r.warn(h.Address, "The paths from %s to the other hosts were not checked.", h.Address).fix("Install bash there to have them checked.")
		}
	}
}

// misdirected reports whether the paths to a host were tried at an address that is wrong anyway.
func misdirected(r *report, h *facts.Host) bool {
	return slices.ContainsFunc(r.drafts, func(d *draft) bool {
		return d.Address == h.Address && d.Severity == facts.Error && (d.Check == checkname.Address || d.Check == checkname.Advertise)
	})
}

// mostBlamed finds the host that most broken paths have in common, which is the one to mend.
// The rest are another fault.
func mostBlamed(w facts.World, all []broken) (culprit *facts.Host, own, rest []broken) {
	culprit = slices.MaxFunc(w.Hosts, func(a, b *facts.Host) int { return blame(all, a) - blame(all, b) })
	for _, b := range all {
		if b.from == culprit || b.To == culprit.Node {
			own = append(own, b)
		} else {
			rest = append(rest, b)
		}
	}
	return culprit, own, rest
}

// blame counts a host's broken paths. Inbound ones weigh more, since firewalls mostly filter those.
func blame(all []broken, h *facts.Host) (score int) {
	for _, b := range all {
		if b.To == h.Node && b.Outcome != facts.NoSuchName {
			score += 3
		} else if b.To == h.Node || b.from == h {
			score += 2
		}
	}
	return score
}

func reportPaths(r *report, h *facts.Host, own []broken) {
	var callers, targets []string
	port := ""
	for _, b := range own {
		if b.To == h.Node {
			callers = append(callers, b.from.Address)
			_, port, _ = net.SplitHostPort(b.Target)
		} else {
			targets = append(targets, b.Target)
		}
	}
	// Members need only each other's peer ports; clients may come by another way.
	severity := facts.Warning
	if own[0].Peer {
		severity = facts.Error
	}
	var d *draft
	switch name, _, _ := net.SplitHostPort(own[0].Target); {
	case own[0].Outcome == facts.NoSuchName:
		d = r.add(severity, h.Address, "%s cannot resolve the name %s.", own[0].from.Address, name)
		d.fix("Publish %s in DNS, or add it to /etc/hosts on every host.", name)
	case len(callers) > 0:
		d = r.add(severity, h.Address, "A firewall blocks port %s of %s from %s.", port, h.Address, facts.Join(callers))
		d.fix("Allow TCP port %s both ways between %s and the other members, on the host (nft list ruleset, firewall-cmd, ufw) and in any security group.", port, h.Address)
	default:
		d = r.add(severity, h.Address, "%s cannot connect to %s.", h.Address, facts.Join(targets))
		d.fix("Allow those connections out of %s, in its firewall and its routes.", h.Address)
	}
	d.so(isolates)
	for _, b := range own {
		d.seen("%s to %s: %s", b.from.Address, b.Target, b.Outcome)
	}
}

func proxy(w facts.World, r *report) {
	all := members(w)
	for _, m := range all {
		env := m.config().Env
		either := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
		choose := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
		var captured []string
		for _, other := range all {
			for _, u := range other.list.URLs(settings.PeerPort.Advertise()) {
				if via, _ := choose(u); via != nil && other.Host != m.Host {
					captured = append(captured, u.Hostname())
				}
			}
		}
		if len(captured) == 0 {
			continue
		}
		d := r.add(errorIf(!m.Etcd.Serving), m.Address, "etcd on %s sends its calls to %s through an HTTP proxy.", m.Address, facts.Join(captured)).so(isolates)
		for _, variable := range env {
			// The value may hold a password.
			if strings.HasSuffix(strings.ToUpper(variable.Name), "_PROXY") {
				d.seen("%s is set in %s", variable.Name, variable.Origin)
			}
		}
		d.steps("Add "+strings.Join(captured, ",")+" to NO_PROXY in etcd's environment, or remove the proxy variables from it.", m.restart())
	}
}

// peerCalls names the directions that fail for a reason which no earlier check has found.
func peerCalls(w facts.World, r *report) {
	var all []broken
	for _, m := range members(w) {
		for _, p := range paths(m.Host) {
			if to := w.Hosts.Node(p.To); p.Rebuff == "" || to.Process.Frozen {
				continue
			} else if cause := r.cause(isolates, m.Host, to); cause != nil {
				cause.hence("a call from %s to %s fails: %s", m.Address, p.Target, p.Rebuff)
			} else {
				all = append(all, broken{m.Host, p})
			}
		}
	}
	for len(all) > 0 {
		var own []broken
		var culprit *facts.Host
		// Hosts with an outdated trust are to blame even where they outnumber the one that they refuse.
		first, outdated := find(all, func(b broken) bool {
			return outdatedTrust(w.Hosts.Node(b.To)) && translated(w, []broken{b}) == ""
		})
		if outdated {
			culprit = w.Hosts.Node(first.To)
			own = slices.DeleteFunc(slices.Clone(all), func(b broken) bool { return b.To != first.To })
			all = slices.DeleteFunc(all, func(b broken) bool { return b.To == first.To })
		} else {
			culprit, own, all = mostBlamed(w, all)
		}
		m := memberOn(w, culprit)
		var d *draft
		switch {
		case outdated:
			d = r.fail(m.Address, "etcd on %s still trusts the CAs that it started with; it does not read %s again.", m.Address, m.list.TrustFile(settings.PeerPort))
			d.steps("Restart it.", m.restart())
		case slices.ContainsFunc(own, func(b broken) bool { return b.To == m.Node }):
			d = r.fail(m.Address, "%s turns away calls from other members.", m.Address)
			for _, s := range m.list.Filter(func(name string) bool { return peerRule.MatchString(name) }) {
				d.seen("%s", m.quote(s.Name))
			}
			d.fix("Its log says why. Have the callers' certificates meet its rules, or relax the rule and restart it.")
		case translated(w, own) != "" && len(m.Files[m.list.Get(m.list.Outgoing(settings.PeerPort))].Certs) > 0:
			source, flag := translated(w, own), m.list.Outgoing(settings.PeerPort)
			l := leaf{member: m, flag: flag, file: m.list.Get(flag), chain: m.Files[m.list.Get(flag)].Certs}
			d = r.fail(m.Address, "The calls of %s reach the other members from %s, through a NAT, and its certificate %s lacks that address.", m.Address, source, l.file)
			if l.reissue(d, source); m.managed {
				d.fix("Exempt the calls between members from the NAT, or have the member's certificate carry %s.", source)
			}
		default:
			d = r.fail(m.Address, "Other members turn away the calls of %s.", m.Address)
			d.fix("Their logs say why. If they see the calls come from a NAT, put its address in %s too.", m.list.Get(m.list.Outgoing(settings.PeerPort)))
		}
		for _, b := range own {
			to := w.Hosts.Node(b.To)
			if outdated && !b.from.Etcd.Serving {
				d.victims = append(d.victims, b.from.Address)
			}
			d.so(isolates).seen("%s to %s: %s", b.from.Address, b.Target, b.Rebuff).logged(to.Address, facts.Rebuffs(to.Log))
		}
	}
}

func outdatedTrust(h *facts.Host) bool {
	return h.Files[h.Settings().TrustFile(settings.PeerPort)].Modified.After(h.Process.Started)
}

var strangeSource = regexp.MustCompile(`is valid for .*, not ([\da-f.:]*[.:][\da-f]+)|"([\da-f.:]+)\\?" does not match any of`)

// translated is the source address for which the called members say they turn calls away, or "".
// Only they see what a NAT has made of it.
func translated(w facts.World, own []broken) string {
	for _, b := range own {
		for _, line := range facts.Rebuffs(w.Hosts.Node(b.To).Log) {
			if found := strangeSource.FindStringSubmatch(line); found != nil {
				return found[1] + found[2]
			}
		}
	}
	return ""
}

var peerRule = regexp.MustCompile(`^(peer-cert-allowed|peer-crl|cipher-suites|tls-m)`)
