package check

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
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
			faults = lists.AppendNew(faults, f)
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
		isLocal := func(ip netip.Addr) bool { return ip.IsLoopback() || slices.Contains(h.Addresses, ip) }
		if s.Host == h && lists.All(got, isLocal) {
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

// resolvesOthers reports whether the host finds an address for some member other than its own.
func resolvesOthers(w facts.World, h *facts.Host) bool {
	return slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool { return s.Host != h && len(h.DNS.Addresses[s.Hostname]) > 0 })
}

// srvFaults holds the SRV records that a host sees against those that the cluster needs.
func srvFaults(w facts.World, h *facts.Host) []dnsFault {
	// Members read the records only at their first start.
	pastFirstStart := w.Journal.Formed() || (w.Cluster == nil && h.Store().HasData())
	tls, peers, clients := wantedRecords(w)
	faults := harmlessIf(pastFirstStart, srvFaultsOfRole(h.DNS, "server", tls, peers))
	if w.Cluster != nil {
		faults = append(faults, harmlessIf(true, srvFaultsOfRole(h.DNS, "client", tls, clients))...)
	}
	return faults
}

func harmlessIf(harmless bool, faults []dnsFault) []dnsFault {
	return lists.Map(faults, func(f dnsFault) dnsFault { return dnsFault{f.summary, f.advice, harmless} })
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
			u, err := url.Parse(text)
			if err != nil {
				continue
			}
			port, _ := strconv.Atoi(u.Port())
			tls = u.Scheme == "https"
			peers = append(peers, render.Record{Target: strings.ToLower(u.Hostname()), Port: port})
		}
	}
	return tls, peers, nil
}

// srvFaultsOfRole checks the records for peers, whose role is "server", or those for clients.
func srvFaultsOfRole(d *facts.DNS, role string, tls bool, wanted []render.Record) []dnsFault {
	name := render.SRVName(role, tls, d.Service, d.Domain)
	wrongName := render.SRVName(role, !tls, d.Service, d.Domain)
	published, misplaced := len(d.SRV[name]) > 0, len(d.SRV[wrongName]) > 0
	cluster := "a cluster without TLS"
	if tls {
		cluster = "a cluster with TLS"
	}
	switch {
	case !published && misplaced:
		return []dnsFault{{
			summary: fmt.Sprintf("The SRV records are under %s, but %s needs them under %s.", wrongName, cluster, name),
			advice:  "Rename them. etcdwiz dns prints the records.",
		}}
	case !published:
		return []dnsFault{{summary: "There are no SRV records under " + name + ".", advice: "Publish them. etcdwiz dns prints the records."}}
	case misplaced:
		return []dnsFault{{
			summary: fmt.Sprintf("There are SRV records under %s as well as %s, and etcd would use both.", wrongName, name),
			advice:  "Remove those under " + wrongName + ".",
		}}
	}
	return srvTargetFaults(d, name, wanted)
}

// srvTargetFaults pairs each wanted record with a published one, and names what is left of either.
func srvTargetFaults(d *facts.DNS, name string, wanted []render.Record) []dnsFault {
	var faults []dnsFault
	unmatched := slices.Clone(d.SRV[name])
	for _, want := range wanted {
		want.Name = name
		// etcd matches by address, so a member that advertises an address may be listed by name.
		ip, _ := netip.ParseAddr(want.Target)
		i := slices.IndexFunc(unmatched, func(got facts.SRV) bool {
			return got.Target == want.Target || slices.Contains(d.Addresses[got.Target], ip)
		})
		if i < 0 {
			faults = append(faults, dnsFault{
				summary: fmt.Sprintf("%s has no record with the target %s.", name, want.Target),
				advice:  "Publish: " + want.Line(render.BIND),
			})
			continue
		}
		if unmatched[i].Port != want.Port {
			faults = append(faults, wrongPortFault(unmatched[i], want))
		}
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	for _, got := range unmatched {
		faults = append(faults, dnsFault{
			summary: fmt.Sprintf("%s has the target %s, port %d, which is no member.", name, got.Target, got.Port),
			advice:  "Remove that record.",
		})
	}
	return faults
}

func wrongPortFault(got facts.SRV, want render.Record) dnsFault {
	hint := ""
	if got.Priority == want.Port || got.Weight == want.Port {
		hint = " The port stands in the wrong field."
	}
	want.Target = got.Target
	return dnsFault{
		summary: fmt.Sprintf("%s gives port %d for %s, which listens on %d.%s", want.Name, got.Port, got.Target, want.Port, hint),
		advice:  "Change the record to: " + want.Line(render.BIND),
	}
}
