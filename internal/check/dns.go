package check

import (
	"fmt"
	"net/netip"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// dnsFault is one thing that is wrong with the records, as one host sees them.
type dnsFault struct {
	summary, advice string
	// harmless faults do not keep a member from starting.
	harmless bool
}

// checkDNS reports each fault once, with the hosts that see it.
func checkDNS(w facts.World, r *report) {
	reportPlainSRVOn34(w, r)
	hosts := w.Hosts.Where(func(h *facts.Host) bool { return h.DNS != nil })
	var faults []dnsFault
	seenBy := map[dnsFault]facts.Hosts{}
	for _, h := range hosts {
		for _, f := range dnsFaults(w, h) {
			if seenBy[f] == nil {
				faults = append(faults, f)
			}
			seenBy[f] = append(seenBy[f], h)
		}
	}
	for _, f := range faults {
		address := seenBy[f][0].Address
		// A fault that all hosts see is in the zone, and so belongs to none of them.
		seenByAll := len(hosts) > 1 && len(seenBy[f]) == len(hosts)
		if seenByAll && w.Cluster != nil {
			address = ""
		}
		d := r.add(errorIf(!f.harmless), address, "%s", f.summary)
		for _, h := range seenBy[f] {
			d.evidence("as %s resolves it, through %s", h.Address, facts.Join(h.DNS.Servers))
		}
		d.advise("%s", f.advice)
	}
}

// reportPlainSRVOn34 refuses a founding that etcd 3.4 cannot do: it exits unless it finds -ssl records.
func reportPlainSRVOn34(w facts.World, r *report) {
	c := w.Cluster
	if c == nil || w.Journal.Formed() {
		return
	}
	usesPlainSRV := c.Discovery.Mode == spec.DNS && !c.TLS.On()
	is34 := func(m spec.Member) bool { return render.Version(m).Minor == 4 }
	if usesPlainSRV && slices.ContainsFunc(c.Members(), is34) {
		r.fail("", "etcd 3.4 cannot find its peers through SRV records without TLS.").
			advise("Turn TLS on, or use etcd 3.5 or later, or set discovery.mode to static.")
	}
}

func dnsFaults(w facts.World, h *facts.Host) []dnsFault {
	faults := addressRecordFaults(w, h)
	problem := h.DNS.Problem
	switch {
	case h.DNS.Domain == "":
		return faults
	case problem == "":
		return append(faults, srvFaults(w, h)...)
	case len(faults) == 0 || resolvesOthers(w, h):
		// Names do resolve, so only the query for SRV records, which goes over TCP, has failed.
		return append(faults, dnsFault{summary: "The SRV records were not checked: " + problem + ".", advice: "Allow DNS over TCP to have them checked.", harmless: true})
	}
	return []dnsFault{{summary: "DNS does not work: " + problem + ".", advice: "Name a working server in /etc/resolv.conf."}}
}

// addressRecordFaults holds what a host resolves the members' names to against their addresses.
func addressRecordFaults(w facts.World, h *facts.Host) []dnsFault {
	var faults []dnsFault
	for _, s := range w.Seats() {
		if s.Hostname == "" {
			continue
		}
		got := h.DNS.Addresses[s.Hostname]
		record := render.Record{Name: s.Hostname, Target: s.Address}.Line(render.BIND)
		if len(got) == 0 {
			faults = append(faults, dnsFault{summary: s.Hostname + " has no address record.", advice: "Publish: " + record})
			continue
		}
		// A host may resolve its own name to a loopback or private address, since only the others call it.
		if s.Host == h && areAllLocal(h, got) {
			continue
		}
		want, err := netip.ParseAddr(s.Address)
		if err == nil && !slices.Contains(got, want) {
			faults = append(faults, dnsFault{
				summary: fmt.Sprintf("%s resolves to %s, not to %s.", s.Hostname, got[0], s.Address),
				advice:  "Publish this, and check /etc/hosts: " + record,
			})
		}
	}
	return faults
}

func areAllLocal(h *facts.Host, ips []netip.Addr) bool {
	for _, ip := range ips {
		if !ip.IsLoopback() && !slices.Contains(h.Addresses, ip) {
			return false
		}
	}
	return true
}

// resolvesOthers reports whether the host finds an address for some member other than its own.
func resolvesOthers(w facts.World, h *facts.Host) bool {
	return slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool { return s.Host != h && len(h.DNS.Addresses[s.Hostname]) > 0 })
}
