package check

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// UnmetFirewalls are the ways in which the members' firewalls differ from the file, and that no rule of etcdwiz's can mend.
func UnmetFirewalls(w facts.World) facts.Findings {
	r := report{check: checkname.FirewallRules}
	for _, s := range w.Seats() {
		if keepsFirewalls(w) && s.Store().HasData() {
			reportUnmetFirewall(w, &r, s)
		}
	}
	return r.findings(w)
}

// reportUnmetFirewall judges a firewall by what it does once it has the rules that the file asks for.
func reportUnmetFirewall(w facts.World, r *report, s facts.Seat) {
	if s.Host.Firewall.Problem != "" {
		return
	}
	if len(s.Host.Firewall.Running) == 0 {
		if w.Cluster.Firewall.Clients != nil {
			r.fail(s.Address, "Neither firewalld nor ufw runs on %s, so firewall.clients keeps nobody out there.", s.Address).
				advise("Switch one of them on, and run etcdwiz apply at once. If something else guards that host, add --skip-check firewall.")
		}
		return
	}
	wanted := w.WantedOpenings(s)
	kept := s.Host.Firewall.Keeping(wanted)
	for _, port := range []int{s.ClientPort, s.PeerPort, s.MetricsPort} {
		leak, leaks := kept.Leak(port, wanted)
		if leaks && port != 0 && kept.IsListed {
			r.add(errorIf(port == s.ClientPort), s.Address, "%s on %s opens port %d to more addresses than the file lists.", leak.Kind, s.Address, port).
				evidence("they get in by %s", leak.Reason).
				advise("etcdwiz changes nothing but its own rules. Narrow or remove that, or list those addresses in the file.")
		}
	}
	reportOverruled(r, s, kept, wanted)
}

// reportOverruled names the openings that someone else's rule keeps shut. One that is shut only in part may be meant so.
func reportOverruled(r *report, s facts.Seat, kept firewall.State, wanted []firewall.Opening) {
	var shut, partlyShut firewall.Rules
	var reasons, partReasons []string
	for _, o := range wanted {
		verdict, some, all := kept.Blocker(o, wanted)
		switch {
		case all:
			shut = shut.With(firewall.Rule{Kind: verdict.Kind, Opening: o})
			reasons = append(reasons, verdict.Reason)
		case some && !o.IsForAnyone():
			partlyShut = partlyShut.With(firewall.Rule{Kind: verdict.Kind, Opening: o})
			partReasons = append(partReasons, verdict.Reason)
		}
	}
	explain := func(d *draft, reasons []string) {
		for _, reason := range reasons {
			d.evidence("it is shut by %s", reason)
		}
		d.advise("etcdwiz changes nothing but its own rules. Narrow or remove that, and run etcdwiz apply.")
	}
	if len(shut) > 0 {
		d := r.fail(s.Address, "%s on %s shuts %s, though the file opens it.", shut.Programs(), s.Address, shut)
		if slices.ContainsFunc(shut, func(rule firewall.Rule) bool { return rule.Port == s.PeerPort }) {
			d.withEffect(memberIsolated)
		}
		explain(d, reasons)
	}
	if len(partlyShut) > 0 {
		explain(r.warn(s.Address, "%s on %s shuts a part of %s.", partlyShut.Programs(), s.Address, partlyShut), partReasons)
	}
}

// reportUnguardedOpening refuses to open a client port to anyone, if it asks its callers for nothing.
// The file cannot ask for that without TLS, but an adopted member may have TLS and check no certificate.
func reportUnguardedOpening(w facts.World, r *report, s facts.Seat) {
	opens := len(s.Host.Firewall.Missing([]firewall.Opening{{Port: s.ClientPort}})) > 0
	if w.Cluster.Firewall.Clients != nil || !opens || s.Auth {
		return
	}
	if !render.Settings(w.Cluster, s.Member, nil).RequiresCertificate(settings.ClientPort, render.Version(s.Member)) {
		r.fail(s.Address, "The client port of %s wants no certificate, and the file would open it to anyone.", s.Address).
			advise("List the clients' addresses in firewall.clients, or write [] for none.")
	}
}

// reportLingering names the connections that have outlasted the rule which let them in.
func reportLingering(w facts.World, r *report, s facts.Seat) {
	state := s.Host.Firewall
	lingering := state.ShutOut(state.Connections, w.WantedOpenings(s))
	if len(lingering) == 0 {
		return
	}
	d := r.fail(s.Address, "The firewall on %s shuts out a caller that is still connected.", s.Address)
	for _, c := range lingering {
		d.evidence("%s is connected to port %d", c.From, c.Port)
	}
	d.fix(runApply("ends the connection"), facts.Sayf("If the host cannot end it, run etcdwiz restart %s. If the caller is wanted, list it in the file.", s.Name))
}
