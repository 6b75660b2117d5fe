package observe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// TryMoves calls both ends of each move from the other members' hosts. It calls a client port from the
// member's own host and from the laptop too. Stand-ins hold the ports that etcd does not.
func TryMoves(ctx context.Context, f *fleet.Fleet, w facts.World, moves []facts.Move) []facts.MoveTrial {
	var trials []facts.MoveTrial
	for _, move := range moves {
		for _, s := range w.Seats() {
			if s.Name != move.Node || !move.Peer {
				trials = append(trials, facts.MoveTrial{Move: move, Caller: s.Name})
			}
		}
		if !move.Peer {
			trials = append(trials, facts.MoveTrial{Move: move})
		}
	}
	for _, t := range []try{firstTry, secondTry} {
		var undecided []*facts.MoveTrial
		for i, trial := range trials {
			if trial.New != facts.Open && trial.New != facts.NotChecked {
				undecided = append(undecided, &trials[i])
			}
		}
		tryOnce(ctx, f, w.AllSeats(), t, undecided)
	}
	return trials
}

// heldPort is a port on a node's host.
type heldPort struct {
	node string
	port uint16
}

func portAt(node, target string) heldPort {
	_, text, _ := net.SplitHostPort(target)
	port, _ := strconv.ParseUint(text, 10, 16)
	return heldPort{node, uint16(port)}
}

func tryOnce(ctx context.Context, f *fleet.Fleet, seats []facts.Seat, t try, trials []*facts.MoveTrial) {
	if len(trials) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, t.lifetime+probeDeadline)
	defer cancel()
	var ports []heldPort
	for _, trial := range trials {
		ports = append(ports, portAt(trial.OldNode, trial.From), portAt(trial.Node, trial.To))
	}
	standIns := make([][]string, len(seats))
	lists.AtOnce(seats, func(i int, s facts.Seat) {
		out, _ := f.Run(ctx, s.SSH, holdPorts(s, ports, t.lifetime))
		standIns[i] = strings.Fields(out)
	})

	var laptop sync.WaitGroup
	for _, trial := range trials {
		if trial.Caller == "" {
			laptop.Go(func() { tryFromLaptop(ctx, trial, t.wait) })
		}
	}
	lists.AtOnce(seats, func(_ int, s facts.Seat) { tryFromHost(ctx, f, s, trials, t.wait) })
	laptop.Wait()

	ending, cancelEnding := context.WithTimeout(context.WithoutCancel(ctx), probeDeadline)
	defer cancelEnding()
	lists.AtOnce(seats, func(i int, s facts.Seat) {
		script := functions + "listeners\n"
		for _, pid := range standIns[i] {
			script += endStandIn(pid)
		}
		out, _ := f.Run(ending, s.SSH, script)
		for _, trial := range trials {
			if trial.Node == s.Name && trial.New == facts.Refused && isHeld(s.Host, trial.To, parseListeners(out)) {
				trial.New = facts.Rejected
			}
		}
	})
}

// holdPorts is code that starts stand-ins for the host's share of the ports, wherever nothing listens on them yet.
// It prints their process IDs.
func holdPorts(s facts.Seat, ports []heldPort, lifetime time.Duration) shell.Code {
	var script shell.Script
	script.Add(":")
	for i, p := range ports {
		if p.node != s.Name || slices.Index(ports, p) < i {
			continue
		}
		// A member that is starting must find its own ports free.
		if s.Host.Service.State == "activating" && s.Host.UsesPort(int(p.port)) {
			continue
		}
		held := listenersOn(p.port, s.Host.Listeners)
		free := freeAddresses(s.Host, p.port, held)
		if len(free) > 0 {
			script.Append(listen(free, int(p.port), len(held)+len(free), lifetime))
		}
	}
	return script.Code()
}

func listenersOn(port uint16, listeners []facts.Listener) []netip.Addr {
	onPort := lists.Where(listeners, func(l facts.Listener) bool { return l.Address.Port() == port })
	return lists.Map(onPort, func(l facts.Listener) netip.Addr { return l.Address.Addr() })
}

// freeAddresses are those at which a stand-in can take a port that is held at others.
func freeAddresses(h *facts.Host, port uint16, held []netip.Addr) []string {
	switch {
	case h.Root != "" || slices.ContainsFunc(held, netip.Addr.IsUnspecified):
		return nil
	case len(held) == 0:
		return []string{strconv.Itoa(int(port))}
	}
	free := lists.Where(h.Addresses, func(ip netip.Addr) bool { return ip.IsGlobalUnicast() && !slices.Contains(held, ip) })
	return lists.Map(free, func(ip netip.Addr) string { return netip.AddrPortFrom(ip, port).String() })
}

// isHeld reports whether something on the host listens for the calls to a target.
func isHeld(h *facts.Host, target string, listeners []facts.Listener) bool {
	held := listenersOn(portAt(h.Node, target).port, listeners)
	called, err := netip.ParseAddrPort(target)
	if err != nil || !h.Has(called.Addr()) {
		// A name, or an address outside a NAT, may stand for any of the host's.
		return slices.ContainsFunc(held, func(ip netip.Addr) bool { return !ip.IsLoopback() })
	}
	return slices.ContainsFunc(held, func(ip netip.Addr) bool { return ip.IsUnspecified() || ip == called.Addr() })
}

func tryFromHost(ctx context.Context, f *fleet.Fleet, s facts.Seat, trials []*facts.MoveTrial, wait time.Duration) {
	own := lists.Where(trials, func(t *facts.MoveTrial) bool { return t.Caller == s.Name })
	targets := lists.FlatMap(own, func(t *facts.MoveTrial) []string { return []string{t.From, t.To} })
	outcomes := call(ctx, f, s, targets, wait)
	for i, trial := range own {
		trial.Old, trial.New = outcomes[2*i], outcomes[2*i+1]
	}
}

// call connects from a host to all targets at once.
func call(ctx context.Context, f *fleet.Fleet, from facts.Seat, targets []string, wait time.Duration) []facts.Outcome {
	if len(targets) == 0 {
		return nil
	}
	paths := lists.Map(targets, func(target string) *facts.Path { return &facts.Path{Target: target} })
	out, _ := f.Run(ctx, from.SSH, functions+dial(paths, func(*facts.Path) bool { return false }, wait))
	takePaths(paths, sections(out))
	lists.AtOnce(paths, func(_ int, p *facts.Path) {
		if p.Outcome == facts.NotChecked {
			// The host has no bash, so its SSH server calls.
			p.Outcome = connectFrom(ctx, f, from.SSH, p.Target, wait)
		}
	})
	return lists.Map(paths, func(p *facts.Path) facts.Outcome { return p.Outcome })
}

// tryFromLaptop leaves the new port alone unless the old one answers: most laptops reach the hosts by SSH only.
func tryFromLaptop(ctx context.Context, trial *facts.MoveTrial, wait time.Duration) {
	direct := func(target string) (facts.Outcome, netip.Addr) {
		return connect(ctx, wait, func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", target) })
	}
	trial.Old, trial.Source = direct(trial.From)
	trial.New = facts.NotChecked
	if trial.Old == facts.Open {
		trial.New, _ = direct(trial.To)
	}
}

// connectFrom has a host's SSH server make the call.
func connectFrom(ctx context.Context, f *fleet.Fleet, ssh spec.SSH, target string, wait time.Duration) facts.Outcome {
	outcome, _ := connect(ctx, wait, func(ctx context.Context) (net.Conn, error) { return f.Dial(ctx, ssh, target) })
	return outcome
}

// connect says how a call has ended, and from which address it was made.
func connect(ctx context.Context, wait time.Duration, open func(context.Context) (net.Conn, error)) (facts.Outcome, netip.Addr) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	conn, err := open(waiting)
	netErr, isNetErr := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		defer conn.Close()
		local, _ := netip.ParseAddrPort(conn.LocalAddr().String())
		return facts.Open, local.Addr().Unmap()
	case ctx.Err() != nil:
		return facts.Late, netip.Addr{}
	case waiting.Err() != nil || isNetErr && netErr.Timeout():
		return facts.Dropped, netip.Addr{}
	}
	return failure(err.Error()), netip.Addr{}
}

// Unanswered calls the targets from each host, twice if need be. It words each call that did not get through.
func Unanswered(ctx context.Context, f *fleet.Fleet, callers []facts.Seat, targets []string) []string {
	failed := make([][]string, len(callers))
	lists.AtOnce(callers, func(i int, s facts.Seat) {
		for _, t := range []try{firstTry, secondTry} {
			ctx, cancel := context.WithTimeout(ctx, t.lifetime)
			outcomes := call(ctx, f, s, targets, t.wait)
			cancel()
			failed[i] = nil
			for n, outcome := range outcomes {
				if outcome != facts.Open {
					failed[i] = append(failed[i], s.Address+" to "+targets[n]+": "+string(outcome))
				}
			}
			if failed[i] == nil {
				return
			}
		}
	})
	return slices.Concat(failed...)
}
