package check

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/render"
)

// srvFaults holds the SRV records that a host sees against those that the cluster needs.
func srvFaults(w facts.World, h *facts.Host) []dnsFault {
	// Members read the records only at their first start.
	pastFirstStart := w.Journal.Formed() || (w.Cluster == nil && h.Store().HasData())
	tls, peers, clients := wantedRecords(w)
	var faults []dnsFault
	for _, f := range srvFaultsOfRole(h.DNS, "server", tls, peers) {
		f.harmless = pastFirstStart
		faults = append(faults, f)
	}
	if w.Cluster != nil {
		for _, f := range srvFaultsOfRole(h.DNS, "client", tls, clients) {
			f.harmless = true
			faults = append(faults, f)
		}
	}
	return faults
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
