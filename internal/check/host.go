package check

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

func system(w facts.World, r *report) {
	for _, s := range w.Seats() {
		h := s.Host
		switch {
		case len(h.Missing) > 0:
			r.fail(s.Address, "%s lacks %s.", s.Address, facts.Join(h.Missing)).
				fix("Hosts need systemd, coreutils, util-linux and tar. Install what is missing.")
		case h.Service.State == "":
			r.fail(s.Address, "systemd does not run on %s.", s.Address).fix("Use a host that boots with systemd.")
		case h.Service.Masked:
			r.fail(s.Address, "%s is masked on %s.", render.UnitName, s.Address).fix("Run systemctl unmask etcd there.")
		case h.Root != "" && h.Root != s.Root:
			r.fail(s.Address, "%s keeps its files under %s, and the file does not say so.", s.Address, h.Root).
				fix("Set root: %s on the node %s.", h.Root, s.Name)
		}
	}
}

func architecture(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if s.Source.IsOnHost() || s.Source == spec.FromImage || slices.Contains(s.Host.Installed, render.Version(s.Member)) {
			continue
		}
		switch built, arch := w.SourceArch[s.Name], s.Host.Arch; {
		case built != "" && built != arch:
			r.fail(s.Address, "%s is an %s host, but the etcd in %s is built for %s.", s.Address, arch, s.Source, built).
				fix("Give the node an etcd.source built for %s, or use source: %s, which fetches the right one for each host.", arch, spec.Release)
		case arch != "amd64" && arch != "arm64":
			r.fail(s.Address, "%s has a %s processor.", s.Address, arch).fix("Use an amd64 or arm64 host.")
		}
	}
}

func program(w facts.World, r *report) {
	var first facts.Seat
	for _, s := range w.Seats() {
		own := s.Host.Own
		if s.Source.IsOnHost() && own != nil && !own.Utl && own.Version.Has(settings.EtcdutlAlone) {
			r.warn(s.Address, "%s has no etcdutl beside %s, so no backup can be restored there.", s.Address, own.Path).fix("Put the one from the same release there.")
		}
		switch {
		case !s.Source.IsOnHost() || own == nil && s.Source == spec.Package:
		case own == nil:
			r.fail(s.Address, "%s has no etcd at %s.", s.Address, render.Program(s.Member, "etcd")).fix("Put etcd and etcdctl there, name their folder in etcd.bin-dir, or choose another source.")
		case own.Version.IsZero():
			r.fail(s.Address, "%s on %s does not tell its version.", own.Path, s.Address).fix("Run %s --version there to see why.", own.Path)
		case own.Version.Supported() != nil:
			r.fail(s.Address, "On %s, %v.", s.Address, own.Version.Supported()).fix("Choose another source.")
		case own.Version != render.Version(s.Member):
			r.fail(s.Address, "%s on %s is etcd %s, and the file asks for %s.", own.Path, s.Address, own.Version, s.Version).fix("Install that version there, or leave etcd.version out.")
		case !own.Ctl && s.Source == spec.OnHost:
			r.fail(s.Address, "%s has no etcdctl beside %s.", s.Address, own.Path).fix("Put it there; backups and restores need it.")
		case first.Host == nil:
			first = s
		case first.Host.Own.Version.Series() != own.Version.Series() && !w.Journal().Formed():
			r.fail(s.Address, "%s has etcd %s, and %s has %s.", s.Address, own.Version, first.Address, first.Host.Own.Version).fix("Found a cluster on one release series; choose a source that gives every host the same.")
		}
	}
}

func noTLS(w facts.World, r *report) {
	if w.Cluster != nil && !w.Cluster.TLS.On() {
		r.warn("", "The cluster has no TLS: whoever can reach its ports can read and change everything in it.").fix("Keep it on a network that you trust, or remove tls.enabled: false from the file.")
	}
}

func address(w facts.World, r *report) {
	for _, s := range w.Seats() {
		if ip, err := netip.ParseAddr(cmp.Or(s.Listen, s.Address)); err == nil && !s.Host.Has(ip) {
			r.fail(s.Address, "The host of %s does not have the address %s.", s.Name, ip).
				seen("it has %s", facts.Join(s.Host.Reachable())).
				so(kills).fix("Put one of those in the node's address or, if the host is behind a NAT, in its listen key.")
		}
	}
	if w.Cluster == nil {
		listenAddresses(w, r)
	}
}

func port(w facts.World, r *report) {
	for _, s := range w.Seats() {
		taken(r, s.Host, cmp.Or(s.Listen, s.Address), s.ClientPort, "set etcd.client-port to a free port")
		taken(r, s.Host, cmp.Or(s.Listen, s.Address), s.PeerPort, "set etcd.peer-port to a free port")
	}
	for _, m := range members(w) {
		for _, flag := range settings.ListenFlags {
			for _, u := range m.list.URLs(flag) {
				if number, _ := strconv.Atoi(u.Port()); w.Cluster == nil && m.Process == nil {
					taken(r, m.Host, settings.IP(u).String(), number, "give "+flag+" a free port")
				}
			}
		}
	}
}

func taken(r *report, h *facts.Host, address string, number int, otherwise string) {
	for _, l := range h.Listeners {
		if !l.Ours && int(l.Address.Port()) == number && binds(address, l.Address.Addr()) {
			d := r.fail(h.Address, "Port %d on %s is taken by another program.", number, h.Address).so(kills)
			if l.Owner != "" {
				d.seen("%s is held by %s", l.Address, l.Owner)
			}
			d.fix("Stop that program, or %s.", otherwise)
		}
	}
}

// binds reports whether a member at address would need a port that is held on ip.
func binds(address string, ip netip.Addr) bool {
	own, err := netip.ParseAddr(address)
	return err != nil || own.IsUnspecified() || ip.IsUnspecified() || ip == own || !own.IsLoopback() && ip.String() == "127.0.0.1"
}

const (
	// A new member allocates two log files of 64 MB at once, and its programs take about as much.
	leastSpace = 300 << 20
	// roomySpace holds a database at etcd's default quota.
	roomySpace  = 2 << 30
	leastInodes = 100
)

// dataStores calls visit with the data folder of each host: the file's, or else the one in use.
func dataStores(w facts.World, visit func(h *facts.Host, dir string, store facts.Store)) {
	for _, h := range w.Hosts.Reached() {
		dirs := []string{h.Settings().Get("data-dir")}
		if w.Cluster != nil {
			if m, ok := w.Cluster.Member(h.Node); ok {
				dirs = []string{m.DataDir, m.WALDir}
			}
		}
		for _, dir := range dirs {
			if store := h.Stores[dir]; store.FileSystem != "" {
				visit(h, dir, store)
			}
		}
	}
}

func diskSpace(w facts.World, r *report) {
	dataStores(w, func(h *facts.Host, dir string, store facts.Store) {
		const fix = "Free some space there, or grow the file system."
		switch {
		// A member that runs has its log files already.
		case store.Free < leastSpace && (!h.Etcd.Serving || store.Free < leastSpace/4):
			r.fail(h.Address, "The disk of %s on %s is full: %s is free, and etcd needs %s.", dir, h.Address, facts.Size(store.Free), facts.Size(leastSpace)).so(kills).
				seen("the file system is %s", store.FileSystem).fix(fix)
		case store.FreeInodes >= 0 && store.FreeInodes < leastInodes:
			r.fail(h.Address, "The disk of %s on %s has run out of inodes.", dir, h.Address).seen("%d are free", store.FreeInodes).so(kills).
				fix("Delete files that are not needed on that file system.")
		case store.Free+store.DBSize < roomySpace:
			r.warn(h.Address, "%s on %s has only %s free, less than etcd's default quota.", dir, h.Address, facts.Size(store.Free)).fix(fix)
		}
	})
}

func mount(w facts.World, r *report) {
	dataStores(w, func(h *facts.Host, dir string, store facts.Store) {
		// A host under a root of its own is a sandbox, which is not meant to outlive a reboot.
		if (store.FileSystem == "tmpfs" || store.FileSystem == "ramfs") && h.Root == "" {
			r.fail(h.Address, "%s on %s is in memory (%s), so a reboot would wipe the member.", dir, h.Address, store.FileSystem).
				fix("Keep the data folder on a disk.")
		}
	})
}

const (
	// etcd itself complains of this much drift between members.
	noticedDrift = time.Second
	// Certificates are backdated by an hour; beyond this they may not be valid yet on a host.
	harmfulDrift = 30 * time.Minute
)

func clock(w facts.World, r *report) {
	hosts := w.Hosts.Reached()
	if len(hosts) == 0 {
		return
	}
	// The laptop votes too, so that of two hosts the wrong one is named.
	offsets := []time.Duration{0}
	for _, h := range hosts {
		offsets = append(offsets, h.Clock)
	}
	slices.SortFunc(offsets, func(a, b time.Duration) int { return int(a.Abs() - b.Abs()) })
	agreed := slices.MinFunc(offsets, func(a, b time.Duration) int { return int(spread(offsets, a) - spread(offsets, b)) })
	const fix = "Set the clock and keep it set: timedatectl set-ntp true."
	for _, h := range hosts {
		if off := h.Clock - agreed; off.Abs()-h.ClockDoubt > noticedDrift {
			r.add(driftSeverity(off), h.Address, "The clock of %s is %s.", h.Address, ahead(off)).so(isolates).seen("it reads %s", h.Now.UTC().Format(time.DateTime+" UTC")).fix(fix)
		}
	}
	if agreed.Abs() > time.Minute {
		r.add(driftSeverity(agreed), "", "Against the hosts, this machine's clock is %s.", ahead(-agreed)).fix("Set this machine's clock, or else the hosts'; certificates are dated by it.")
	}
}

func spread(offsets []time.Duration, from time.Duration) (sum time.Duration) {
	for _, o := range offsets {
		sum += (o - from).Abs()
	}
	return sum
}

func driftSeverity(off time.Duration) facts.Severity {
	if off.Abs() > harmfulDrift {
		return facts.Error
	}
	return facts.Warning
}

func ahead(off time.Duration) string {
	if off < 0 {
		return (-off).Round(100*time.Millisecond).String() + " behind"
	}
	return off.Round(100*time.Millisecond).String() + " ahead"
}

const slowSync = 10 * time.Millisecond

func fsync(w facts.World, r *report) {
	for _, h := range w.Hosts.Reached() {
		if h.Probe != nil && h.Probe.Fsync > slowSync {
			r.warn(h.Address, "The disk of %s is slow to sync, which causes needless elections.", h.Address).
				seen("one synced write in ten took %s or more; etcd wants under %s", h.Probe.Fsync.Round(100*time.Microsecond), slowSync).
				fix("Keep the data, or at least the write-ahead log, on an SSD that nothing else is busy with.")
		}
	}
}
