package observe

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/service"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

const probeDeadline = 10 * time.Second

// Probe times each host's disk, tries every path between the hosts and the access to each
// member's files, and adds what it finds to their facts. It removes its scratch files and
// listeners. members holds the address and the ports that each of hosts is to be reached on.
func Probe(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	ctx, cancel := context.WithTimeout(ctx, probeDeadline)
	defer cancel()
	each := func(do func(int, spec.Member, *facts.Host)) {
		var wg sync.WaitGroup
		for i, h := range hosts {
			if h.Failure == nil {
				wg.Go(func() { do(i, members[i], h) })
			}
		}
		wg.Wait()
	}
	listeners := make([][]string, len(hosts))
	each(func(i int, m spec.Member, h *facts.Host) {
		h.Probe = &facts.Probe{}
		if h.Process == nil && h.Service.State != "activating" && len(hosts) > 1 {
			out, _ := f.Run(ctx, m.SSH, listen(m))
			listeners[i] = strings.Fields(out)
			h.Probe.Listened = len(listeners[i]) > 0
		}
	})
	each(func(_ int, m spec.Member, h *facts.Host) {
		for i, other := range members {
			if other.Name != m.Name && hosts[i].Failure == nil {
				h.Probe.Paths = append(h.Probe.Paths,
					facts.Path{To: other.Name, Target: other.PeerAddress(), Peer: true, Outcome: facts.NotChecked},
					facts.Path{To: other.Name, Target: other.ClientAddress(), Outcome: facts.NotChecked})
			}
		}
		out, _ := f.Run(ctx, m.SSH, functions+dial(h.Probe.Paths, hosts)+routes(h.Probe.Paths)+access(h)+timeDisk(cmp.Or(m.WALDir, m.DataDir)))
		for _, s := range sections(out) {
			takeProbe(h.Probe, s)
		}
		callPeers(ctx, f, m, h, hosts)
	})
	after := make([][]facts.Listener, len(hosts))
	each(func(i int, m spec.Member, h *facts.Host) {
		if len(refusals(h, hosts)) > 0 {
			out, _ := f.Run(ctx, m.SSH, functions+"listeners")
			after[i] = parseListeners(out)
		}
		if len(listeners[i]) > 0 {
			_, _ = f.Run(ctx, m.SSH, shell.Format("kill %s", listeners[i]))
		}
		if rebuffs(h, hosts) {
			h.Log = Log(ctx, f, m.SSH, service.Found(m, h))
		}
	})
	for i, h := range hosts {
		markRejected(h, hosts, after[i])
	}
}

// refusals are the paths to a host that it refused.
func refusals(to *facts.Host, hosts facts.Hosts) (refused []*facts.Path) {
	for _, from := range hosts.Reached() {
		for i, p := range from.Probe.Paths {
			if p.To == to.Node && p.Outcome == facts.Refused {
				refused = append(refused, &from.Probe.Paths[i])
			}
		}
	}
	return refused
}

// markRejected tells a firewall from a closed port. A member may start or exit at any moment, so
// only a socket that was there before the tries and is still there after them counts.
func markRejected(to *facts.Host, hosts facts.Hosts, after []facts.Listener) {
	for _, p := range refusals(to, hosts) {
		for _, l := range after {
			there := l.Address.String() == p.Target || l.Address.Addr().IsUnspecified() && strings.HasSuffix(p.Target, ":"+strconv.Itoa(int(l.Address.Port())))
			before := to.Probe.Listened || slices.ContainsFunc(to.Listeners, func(earlier facts.Listener) bool { return earlier.Socket == l.Socket })
			if there && before {
				p.Outcome = facts.Rejected
			}
		}
	}
}

//go:embed scripts/listen.sh
var listenScript shell.File

// listen stands in for a member that is not installed yet, since a firewall that rejects looks
// the same as a closed port. The script prints the IDs of the processes to end afterwards.
func listen(m spec.Member) shell.Code {
	return listenScript.Call(shell.Vars{
		"client_address": bindAddress(m, m.ClientPort), "peer_address": bindAddress(m, m.PeerPort), "peer_port_hex": fmt.Sprintf("%04X", m.PeerPort),
	})
}

func bindAddress(m spec.Member, port int) string {
	if ip, err := netip.ParseAddr(m.Address); err == nil && ip.IsLoopback() {
		return net.JoinHostPort(m.Address, strconv.Itoa(port))
	}
	return strconv.Itoa(port)
}

//go:embed scripts/dial.sh
var dialScript shell.File

// dial tries all paths at once. One that has printed nothing when time is up has timed out.
func dial(paths []facts.Path, hosts facts.Hosts) shell.Code {
	var args []string
	for _, p := range paths {
		host, port, _ := net.SplitHostPort(p.Target)
		askSource := p.Peer && hosts.Node(p.To).Probe.Listened
		args = append(args, host, port, strconv.FormatBool(askSource))
	}
	return shell.Format("command -v bash >/dev/null && { section paths; timeout 2 bash -c %s; }\n", string(dialScript.Call(nil, args...)))
}

//go:embed scripts/find_routes.sh
var findRoutesScript shell.File

// routes asks which of its addresses the host would call each member from.
func routes(paths []facts.Path) shell.Code {
	var addresses []string
	for _, p := range paths {
		if host, _, _ := net.SplitHostPort(p.Target); p.Peer {
			addresses = append(addresses, host)
		}
	}
	return findRoutesScript.Call(nil, addresses...)
}

var routeSource = regexp.MustCompile(` src (\S+)`)

const fsyncSamples = 20

//go:embed scripts/time_disk.sh
var timeDiskScript shell.File

// timeDisk times synced writes on the folder's file system.
func timeDisk(dir string) shell.Code {
	return timeDiskScript.Call(shell.Vars{"dir": dir, "samples": strconv.Itoa(fsyncSamples)})
}

var ddTime = regexp.MustCompile(`copied, ([0-9.e-]+) s`)

func takeProbe(p *facts.Probe, s section) {
	switch s.name {
	case "route":
		for i, path := range p.Paths {
			if m := routeSource.FindStringSubmatch(s.body); m != nil && strings.HasPrefix(path.Target, net.JoinHostPort(s.argument, "")) {
				p.Paths[i].Route, _ = netip.ParseAddr(m[1])
			}
		}
	case "fsync":
		var times []time.Duration
		for _, m := range ddTime.FindAllStringSubmatch(s.body, -1) {
			seconds, _ := strconv.ParseFloat(m[1], 64)
			times = append(times, time.Duration(seconds*float64(time.Second)))
		}
		if slices.Sort(times); len(times) > 0 {
			p.Fsync = times[(len(times)*9-1)/10]
		}
	case "paths":
		takePaths(p, s)
	default:
		takeAccess(p, s)
	}
}

func takePaths(p *facts.Probe, s section) {
	for i := range p.Paths {
		p.Paths[i].Outcome = facts.TimedOut
	}
	for _, line := range lines(s.body) {
		number, said, _ := strings.Cut(line, " ")
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(p.Paths) {
			p.Paths[i].Outcome = outcome(said)
			if f := strings.Fields(said); len(f) > 3 && f[0] == "open" {
				p.Paths[i].Source = kernelAddress(f[3]).Addr()
			}
		}
	}
}

func outcome(said string) facts.Outcome {
	switch {
	case strings.HasPrefix(said, "open"):
		return facts.Open
	case strings.Contains(said, "refused"):
		return facts.Refused
	case strings.Contains(said, "timed out"):
		return facts.TimedOut
	case strings.Contains(said, "not known"), strings.Contains(said, "name resolution"), strings.Contains(said, "No address"):
		return facts.NoSuchName
	case strings.Contains(said, "No route"), strings.Contains(said, "unreachable"), strings.Contains(said, "not permitted"), strings.Contains(said, "denied"):
		return facts.NoRoute
	}
	return facts.NotChecked
}
