package observe

import (
	"context"
	"net"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// formerPortWait is how long a former host's client port gets to answer.
const formerPortWait = 2 * time.Second

// FormerHosts reads the hosts that have held the cluster's members. If SSH fails on one, its client port is
// tried from the first of the new hosts.
func FormerHosts(ctx context.Context, f *fleet.Fleet, former []spec.Member, newSeats []facts.Seat) facts.Hosts {
	hosts := All(ctx, f, former)
	lists.AtOnce(hosts, func(i int, h *facts.Host) {
		if h.Failure == nil || len(newSeats) == 0 {
			return
		}
		dial := func(ctx context.Context) (net.Conn, error) {
			return f.Dial(ctx, newSeats[0].SSH, former[i].ClientAddress())
		}
		outcome, _ := connect(ctx, formerPortWait, dial)
		h.PortAnswers = outcome == facts.Open
	})
	return hosts
}
