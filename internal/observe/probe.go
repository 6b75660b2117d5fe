package observe

import (
	"cmp"
	"context"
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
			out, _ := f.Run(ctx, m.SSH, listListeners)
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

// listen stands in for a member that is not installed yet, since a firewall that rejects looks
// the same as a closed port. A caller that sends a line is told the address it came from, which
// costs a walk through the kernel's whole table of sockets. The listener ends with the shell,
// and so with the SSH connection, at the latest. Its watcher gives up before the listener times out,
// since the ID may then be another process's. The script prints the IDs of both.
func listen(m spec.Member) shell.Code {
	const tellSource = `read -r _ || exit; socket=$(readlink /proc/self/fd/0); socket=" ${socket#*[}"
grep -s "${socket%]} " /proc/net/tcp6 || grep "${socket%]} " /proc/net/tcp`
	return shell.Format(`
for p in systemd-socket-activate /usr/lib/systemd/systemd-activate; do command -v $p >/dev/null && activate=$p; done
[ -n "$activate" ] || exit 0
timeout 10 $activate --accept -l %s -l %s sh -c %s </dev/null >/dev/null 2>&1 &
listener=$!
tries=0; while [ $((tries += 1)) -le 200 ]; do
  kill -0 $listener 2>/dev/null || exit 0
  grep -qs %s /proc/net/tcp6 /proc/net/tcp && break
  sleep 0.01
done
(timeout 9 tail --pid=$$ -s 0.1 -f /dev/null & trap 'kill $!; exit' TERM; wait $! && kill $listener) </dev/null >/dev/null 2>&1 &
echo $listener $!`, bindAddress(m, m.ClientPort), bindAddress(m, m.PeerPort), "exec <&3 >&3; "+tellSource,
		strings.ToUpper(":"+strconv.FormatInt(int64(0x10000+m.PeerPort), 16)[1:])+" 0*:0000 0A")
}

func bindAddress(m spec.Member, port int) string {
	if ip, err := netip.ParseAddr(m.Address); err == nil && ip.IsLoopback() {
		return net.JoinHostPort(m.Address, strconv.Itoa(port))
	}
	return strconv.Itoa(port)
}

// dial tries all paths at once. One that has printed nothing when time is up has timed out.
func dial(paths []facts.Path, hosts facts.Hosts) shell.Code {
	var tries shell.Script
	tries.Add(`try() { echo "$1 $( { exec 3<>"/dev/tcp/$2/$3" && echo open && $4 && echo >&3 && read -r -t 1 row <&3 && echo "$row"; } 2>&1 | tr '\n' ' ')"; }`)
	for i, p := range paths {
		host, port, _ := net.SplitHostPort(p.Target)
		tries.Add("try %s %s %s %s &", i, host, port, p.Peer && hosts.Node(p.To).Probe.Listened)
	}
	tries.Add("wait")
	return shell.Format("command -v bash >/dev/null && { section paths; timeout 2 bash -c %s; }\n", string(tries.Code()))
}

// routes asks which of its addresses the host would call each member from.
func routes(paths []facts.Path) shell.Code {
	var addresses []string
	for _, p := range paths {
		if host, _, _ := net.SplitHostPort(p.Target); p.Peer {
			addresses = append(addresses, host)
		}
	}
	return shell.Format(`for p in %s; do section route "$p"
  case $p in *:* | *[0-9].[0-9]*.[0-9]*.[0-9]*) ;; *) p=$(getent ahosts "$p"); p=${p%%%% *} ;; esac
  ip -o route get "$p" 2>/dev/null
done
`, addresses)
}

var routeSource = regexp.MustCompile(` src (\S+)`)

const fsyncSamples = 20

// timeDisk makes synced writes of the size of a small etcd commit, on the data's file system.
// The scratch file has lost its name before the first of them, so it cannot be left behind.
func timeDisk(dir string) shell.Code {
	return shell.Format(`p=%s; while [ ! -d "$p" ]; do p=${p%%/*}; p=${p:-/}; done
p=$p/.etcdwiz-probe-$$; command exec 4>"$p" || exit 0; rm -f -- "$p"
section fsync; timeout 2 sh -c 'i=0; while [ $((i += 1)) -le %s ]; do dd if=/dev/zero bs=2300 count=1 conv=fdatasync 2>&1 >&4; done'; :`, dir, fsyncSamples)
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
