package check

import (
	"math"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
)

// These keep chance from passing for a fault.
const (
	leastLoss         = 0.1
	fewestLostPackets = 5
	fewestLargeTries  = 3
)

func losesPackets(d facts.Delivery) bool {
	return d.Sent-d.Arrived >= fewestLostPackets && d.Loss() >= leastLoss
}

func dropsLargePackets(d facts.Delivery) bool {
	return d.LargeSent >= fewestLargeTries && d.LargeArrived == 0 && d.Arrived > 0 && !losesPackets(d)
}

func checkPackets(w facts.World, r *report) {
	for h, own := range byCommonHost(w, directionsWhere(w, dropsLargePackets)) {
		d := r.fail(h.Address, "Large packets vanish between %s and other members, and small ones arrive: the link's MTU is smaller than the hosts assume.", h.Address)
		for _, p := range own {
			delivery := deliveryOf(p)
			d.evidence("%s to %s: none of %d packets with %d bytes of data arrived, and %d of %d small ones",
				p.from.Address, w.Hosts.Node(p.To).Address, delivery.LargeSent, delivery.LargeSize, delivery.Arrived, delivery.Sent)
		}
		d.alsoAffects = stalledEnds(w, own)
		d.withEffect(memberIsolated).advise("Lower the MTU of %s's interface to what the path carries, or raise that of the switch or tunnel between. Let ICMP \"packet too big\" through.", h.Address)
	}
	for h, own := range byCommonHost(w, directionsWhere(w, losesPackets)) {
		reportLoss(w, r, h, own)
	}
}

func reportLoss(w facts.World, r *report, h *facts.Host, paths []triedPath) {
	var total facts.Delivery
	for _, p := range paths {
		total.Sent += deliveryOf(p).Sent
		total.Arrived += deliveryOf(p).Arrived
	}
	outgoing, incoming := lists.Partition(paths, func(p triedPath) bool { return p.from == h })
	which := "between " + h.Address + " and other members"
	if len(incoming) == 0 {
		which = "that " + h.Address + " sends to other members"
	} else if len(outgoing) == 0 {
		which = "that other members send to " + h.Address
	}
	d := r.fail(h.Address, "Packet loss: about %.0f%% of the packets %s are lost.", 5*math.Round(20*total.Loss()), which)
	for _, from := range w.Hosts {
		for _, delivery := range from.Deliveries {
			if from == h || delivery.To == h.Node {
				d.evidence("%s to %s: %d of %d packets arrived", from.Address, w.Hosts.Node(delivery.To).Address, delivery.Arrived, delivery.Sent)
			}
		}
	}
	d.alsoAffects = stalledEnds(w, paths)
	d.withEffect(memberIsolated).advise("The ports are open. Look at the link of %s: its errors and drops (ip -s link), any rate limit or shaping (tc qdisc, nft list ruleset), and its switch port.", h.Address)
}

// stalledEnds are the addresses at either end of the paths whose members do not serve.
// A follower with a sound link stalls too, if its leader is behind the faulty one.
func stalledEnds(w facts.World, paths []triedPath) []string {
	ends := facts.Hosts(lists.FlatMap(paths, func(p triedPath) []*facts.Host { return []*facts.Host{p.from, w.Hosts.Node(p.To)} }))
	return ends.Where(func(h *facts.Host) bool { return !h.Etcd.Serving }).Addresses()
}

func directionsWhere(w facts.World, isFaulty func(facts.Delivery) bool) []triedPath {
	var paths []triedPath
	for _, h := range w.Hosts {
		for _, d := range lists.Where(h.Deliveries, isFaulty) {
			paths = append(paths, triedPath{h, facts.Path{To: d.To, Peer: true}})
		}
	}
	return paths
}

func deliveryOf(p triedPath) facts.Delivery {
	d, _ := lists.Find(p.from.Deliveries, func(d facts.Delivery) bool { return d.To == p.To })
	return d
}

// isOnlyLossy reports whether a path that seemed blocked belongs to a host whose link loses packets.
func isOnlyLossy(w facts.World, r *report, p triedPath) bool {
	gotNoAnswer := p.Outcome == facts.Dropped || p.Outcome == facts.Withheld
	return gotNoAnswer && (r.hasFailed(checkname.Packets, p.from) || r.hasFailed(checkname.Packets, w.Hosts.Node(p.To)))
}
