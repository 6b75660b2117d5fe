package check

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// dnsFault is one thing wrong with the records as one host sees them.
type dnsFault struct {
	summary, fix string
	// harmless faults do not keep a member from starting.
	harmless bool
}

// dns reports each fault once, with the hosts that see it. One that all see lies with the zone.
func dns(w facts.World, r *report) {
	plainSRV(w, r)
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
		address, severity := seenBy[f][0].Address, facts.Error
		if len(seenBy[f]) == len(hosts) && len(hosts) > 1 && w.Cluster != nil {
			address = ""
		}
		if f.harmless {
			severity = facts.Warning
		}
		d := r.add(severity, address, "%s", f.summary)
		for _, h := range seenBy[f] {
			d.seen("as %s resolves it, through %s", h.Address, facts.Join(h.DNS.Servers))
		}
		d.fix("%s", f.fix)
	}
}

// plainSRV refuses a founding that etcd 3.4 cannot do: it exits unless it finds -ssl records.
func plainSRV(w facts.World, r *report) {
	c := w.Cluster
	if c == nil || c.Discovery.Mode != spec.DNS || c.TLS.On() || w.Journal().Formed() {
		return
	}
	if slices.ContainsFunc(c.Members(), func(m spec.Member) bool { return render.Version(m).Minor == 4 }) {
		r.add(facts.Error, "", "etcd 3.4 cannot find its peers through SRV records without TLS.").
			fix("Turn TLS on, or use etcd 3.5 or later, or set discovery.mode to static.")
	}
}

func dnsFaults(w facts.World, h *facts.Host) []dnsFault {
	d := h.DNS
	var faults []dnsFault
	for _, s := range w.Seats() {
		want, err := netip.ParseAddr(s.Address)
		got := d.Addresses[s.Hostname]
		record := render.Record{Name: s.Hostname, Target: s.Address}.Line(render.BIND)
		// A host may know its own name by a loopback or private address; only the others dial it.
		own := s.Host == h && !slices.ContainsFunc(got, func(ip netip.Addr) bool { return !ip.IsLoopback() && !slices.Contains(h.Addresses, ip) })
		switch {
		case s.Hostname == "":
		case len(got) == 0:
			faults = append(faults, dnsFault{summary: s.Hostname + " has no address record.", fix: "Publish: " + record})
		case err == nil && !slices.Contains(got, want) && !own:
			faults = append(faults, dnsFault{summary: fmt.Sprintf("%s resolves to %s, not to %s.", s.Hostname, got[0], s.Address), fix: "Publish this, and check /etc/hosts: " + record})
		}
	}
	switch {
	case d.Domain == "":
		return faults
	case d.Problem != "" && (len(faults) == 0 || resolvesOthers(w, h)):
		return append(faults, dnsFault{"The SRV records were not checked: " + d.Problem + ".", "Allow DNS over TCP to have them checked.", true})
	case d.Problem != "":
		return []dnsFault{{summary: "DNS does not work: " + d.Problem + ".", fix: "Name a working server in /etc/resolv.conf."}}
	}
	// Members read the records only at their first start.
	settled := w.Journal().Formed() || w.Cluster == nil && h.Stores[h.Settings().Get("data-dir")].HasData()
	tls, peers, clients := wantedRecords(w)
	for _, f := range srvFaults(d, "server", tls, peers) {
		f.harmless = settled
		faults = append(faults, f)
	}
	if w.Cluster != nil {
		for _, f := range srvFaults(d, "client", tls, clients) {
			f.harmless = true
			faults = append(faults, f)
		}
	}
	return faults
}

// resolvesOthers reports whether the host finds an address for some member other than its own.
func resolvesOthers(w facts.World, h *facts.Host) bool {
	return slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool { return s.Host != h && len(h.DNS.Addresses[s.Hostname]) > 0 })
}

// wantedRecords are the file's SRV targets or, with no file, those that the members advertise.
func wantedRecords(w facts.World) (tls bool, peers, clients []render.Record) {
	if w.Cluster != nil {
		for _, m := range w.Cluster.Members() {
			peers = append(peers, render.Record{Target: m.Hostname, Port: m.PeerPort})
			clients = append(clients, render.Record{Target: m.Hostname, Port: m.ClientPort})
		}
		return w.Cluster.TLS.On(), peers, clients
	}
	for _, h := range w.Hosts {
		for _, text := range h.Settings().Items("initial-advertise-peer-urls") {
			if u, err := url.Parse(text); err == nil {
				port, _ := strconv.Atoi(u.Port())
				tls, peers = u.Scheme == "https", append(peers, render.Record{Target: strings.ToLower(u.Hostname()), Port: port})
			}
		}
	}
	return tls, peers, nil
}

func srvFaults(d *facts.DNS, role string, tls bool, wanted []render.Record) []dnsFault {
	name, twin := render.SRVName(role, tls, d.Service, d.Domain), render.SRVName(role, !tls, d.Service, d.Domain)
	const printed = "etcdwiz dns prints the records."
	needs := map[bool]string{true: "a cluster with TLS", false: "a cluster without TLS"}[tls]
	switch {
	case len(d.SRV[name]) == 0 && len(d.SRV[twin]) > 0:
		return []dnsFault{{summary: fmt.Sprintf("The SRV records are under %s, but %s needs them under %s.", twin, needs, name), fix: "Rename them. " + printed}}
	case len(d.SRV[name]) == 0:
		return []dnsFault{{summary: "There are no SRV records under " + name + ".", fix: "Publish them. " + printed}}
	case len(d.SRV[twin]) > 0:
		return []dnsFault{{summary: fmt.Sprintf("There are SRV records under %s as well as %s, and etcd would use both.", twin, name), fix: "Remove those under " + twin + "."}}
	}
	var faults []dnsFault
	extra := slices.Clone(d.SRV[name])
	for _, want := range wanted {
		want.Name = name
		// etcd matches by address, so a member that advertises one may be listed by name.
		ip, _ := netip.ParseAddr(want.Target)
		i := slices.IndexFunc(extra, func(r facts.SRV) bool { return r.Target == want.Target || slices.Contains(d.Addresses[r.Target], ip) })
		if i < 0 {
			faults = append(faults, dnsFault{summary: fmt.Sprintf("%s has no record with the target %s.", name, want.Target), fix: "Publish: " + want.Line(render.BIND)})
			continue
		}
		if got := extra[i]; got.Port != want.Port {
			summary := fmt.Sprintf("%s gives port %d for %s, which listens on %d.", name, got.Port, got.Target, want.Port)
			if got.Priority == want.Port || got.Weight == want.Port {
				summary += " The port stands in the wrong field."
			}
			want.Target = got.Target
			faults = append(faults, dnsFault{summary: summary, fix: "Change the record to: " + want.Line(render.BIND)})
		}
		extra = slices.Delete(extra, i, i+1)
	}
	for _, r := range extra {
		faults = append(faults, dnsFault{summary: fmt.Sprintf("%s has the target %s, port %d, which is no member.", name, r.Target, r.Port), fix: "Remove that record."})
	}
	return faults
}
