package observe

import (
	"context"
	_ "embed"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

//go:embed scripts/send_packets.sh
var sendPacketsScript shell.File

// largeWrite is at least what a sender of a large packet has tried to send. The others send a few bytes.
const largeWrite = 9000

// Deliveries measures, for each direction between two members, how many small and large packets arrive.
// That takes three seconds and leaves lines in etcd's log, so it is done only if a link is in doubt.
func Deliveries(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	// A host that is gone explains why the others send packets again.
	if len(hosts.Reached()) < len(hosts) || !slices.ContainsFunc(hosts, hasDoubtfulLink) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	p := prober{f, members, hosts}
	sent, received := make([][]tcpCounts, len(hosts)), make([][]tcpCounts, len(hosts))
	p.onEach(func(m spec.Member, h *facts.Host) {
		var targets []string
		for i, other := range hosts {
			if other != h && other.Process != nil {
				targets = append(targets, members[i].Address, strconv.Itoa(members[i].PeerPort))
			}
		}
		// etcd drops a connection that stays silent for five seconds.
		script := sendPacketsScript.Call(shell.Vars{"small": "12", "large": "8", "count_after": "2.3", "hold": "4"}, targets...)
		out, _ := f.Run(ctx, m.SSH, shell.Format("bash -c %s", string(script)))
		sent[slices.Index(hosts, h)] = parseSockets(out)
	})
	// The receivers count later than the senders, so a busy host cannot make a packet look lost.
	p.onEach(func(m spec.Member, h *facts.Host) {
		out, _ := f.Run(ctx, m.SSH, shell.Format("ss -tinH state established sport = :%s", m.PeerPort))
		received[slices.Index(hosts, h)] = parseSockets(out)
	})
	for from, h := range hosts {
		for to, other := range hosts {
			d := delivery(sent[from], received[to])
			if d.Sent+d.LargeSent > 0 && from != to {
				d.To = other.Node
				h.Deliveries = append(h.Deliveries, d)
			}
		}
	}
}

// hasDoubtfulLink reports whether packets between this host's member and the others may be getting lost.
func hasDoubtfulLink(h *facts.Host) bool {
	if h.Process == nil || h.Probe == nil || h.Root != "" {
		return false
	}
	isUnclear := func(p facts.Path) bool {
		return p.Peer && (p.Unanswered || slices.Contains([]facts.Outcome{facts.Dropped, facts.Withheld, facts.Late}, p.Outcome))
	}
	return h.Inspection != nil && h.Inspection.Resends || slices.ContainsFunc(h.Probe.Paths, isUnclear)
}

// delivery compares both ends of each connection that the two hosts have listed.
func delivery(sent, received []tcpCounts) (d facts.Delivery) {
	for _, out := range sent {
		i := slices.IndexFunc(received, func(in tcpCounts) bool { return in.local == out.remote && in.remote == out.local })
		if i < 0 || out.counts["data_segs_out"] == 0 {
			continue
		}
		in := received[i]
		if out.queued+out.counts["bytes_acked"] < largeWrite {
			d.Sent += out.counts["data_segs_out"]
			d.Arrived += min(in.counts["data_segs_in"], out.counts["data_segs_out"])
			continue
		}
		d.LargeSent++
		d.LargeSize = out.counts["mss"]
		if in.counts["bytes_received"] > 0 {
			d.LargeArrived++
		}
	}
	return d
}

// tcpCounts is a TCP connection, as ss -ti lists it.
type tcpCounts struct {
	local, remote netip.AddrPort
	// queued is the bytes that the other end has not yet acknowledged.
	queued int
	// counts goes by ss's names, such as data_segs_out. Of retrans it has the total.
	counts map[string]int
}

var (
	socketEnds  = regexp.MustCompile(`\d+ +(\d+) +(\S+:\d+) +(\S+:\d+)`)
	socketCount = regexp.MustCompile(`(\w+):(?:\d+/)?(\d+)\b`)
)

// parseSockets reads two lines for each socket: its ends, and then its counts, indented.
func parseSockets(listing string) (sockets []tcpCounts) {
	end := func(text string) netip.AddrPort {
		parsed, _ := netip.ParseAddrPort(text)
		return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
	}
	for _, line := range Lines(listing) {
		if m := socketEnds.FindStringSubmatch(line); m != nil && line[0] != '\t' {
			queued, _ := strconv.Atoi(m[1])
			sockets = append(sockets, tcpCounts{local: end(m[2]), remote: end(m[3]), queued: queued, counts: map[string]int{}})
		} else if len(sockets) > 0 {
			for _, m := range socketCount.FindAllStringSubmatch(line, -1) {
				sockets[len(sockets)-1].counts[m[1]], _ = strconv.Atoi(m[2])
			}
		}
	}
	return sockets
}

// resends reports whether a connection has had to send bytes again: often in its life, or between two listings.
func resends(before, now []tcpCounts) bool {
	return slices.ContainsFunc(now, func(s tcpCounts) bool {
		i := slices.IndexFunc(before, func(old tcpCounts) bool { return old.local == s.local && old.remote == s.remote })
		isRecent := i >= 0 && s.wasted() > before[i].wasted()
		return isRecent || s.counts["backoff"] > 0 || 50*s.wasted() > s.counts["bytes_sent"]
	})
}

// wasted is the bytes that were sent more than once. Unlike ss's retrans, it counts those that the sender's own firewall dropped.
// It is zero if every repeated packet turned out to have arrived, as they do when a busy host answers late.
func (s tcpCounts) wasted() int {
	wasted := s.counts["bytes_sent"] - s.counts["bytes_acked"] - s.queued
	if s.counts["retrans"] <= s.counts["dsack_dups"] {
		wasted -= s.counts["bytes_retrans"]
	}
	return max(wasted, 0)
}
