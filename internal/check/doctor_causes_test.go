package check_test

import (
	"net/netip"
	"strings"
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	. "etcdwiz/internal/worldtest"
)

// defaults has a host run with no settings at all, alone on localhost.
func defaults(h *facts.Host) {
	const dir, id = "/default.etcd", 0xdef
	list := settings.List{{Name: "data-dir", Value: dir, Origin: "etcd's default"}}
	h.Configured.Settings, h.Process.Settings = list, list
	h.Stores[dir] = facts.Store{WALDir: dir + "/member/wal", ClusterID: id, MemberID: id}
	h.Etcd.ID, h.Etcd.ClusterID, h.Etcd.Leader = id, id, id
	h.Etcd.Members = []facts.Member{{ID: id, Name: "default", PeerURLs: []string{"http://localhost:2380"}, ClientURLs: []string{"http://localhost:2379"}}}
}

var optionalFile = settings.List{{Name: "EnvironmentFile", Value: "/etc/default/etcd"}}

func lostFile(h *facts.Host) { defaults(h); h.Configured.Skipped = optionalFile }

func masked(h *facts.Host) { Stop(h); h.Configured, h.Service.Masked = nil, true }

// clone starts the second host on the first one's data, whose entry then takes its name.
func clone(w *facts.World) {
	store(w.Hosts[1], func(s *facts.Store) { s.MemberID = 1 })
	editMembers(w, func(all []facts.Member) []facts.Member {
		all[0].Name = "etcd2"
		return all
	})
}

// recoveredOnFirstHost leaves the first host as the only member of a new cluster, while the other two serve the old one.
func recoveredOnFirstHost(w *facts.World) {
	const newID = 7
	founder := w.Hosts[0]
	founder.Record = &facts.Record{Journal: facts.Journal{Serial: 2, ClusterID: newID, GivenUp: []uint64{founder.ClusterID()}}}
	store(founder, func(s *facts.Store) { s.ClusterID = newID })
	founder.Etcd.ClusterID, founder.Etcd.Leader, founder.Etcd.Members = newID, founder.Etcd.ID, founder.Etcd.Members[:1]
}

func exits(log ...string) func(*facts.World) {
	return second(func(h *facts.Host) { crash(h, log...) })
}

func fatal(text string) string {
	return `{"level":"fatal","msg":"discovery failed","error":"` + text + `"}`
}

func nat(line string) func(*facts.World) {
	return func(w *facts.World) {
		rebuff(w, func(from, _ *facts.Host) bool { return from == w.Hosts[1] })
		w.Hosts[0].Log = []string{"rejected connection on peer endpoint: " + line}
	}
}

func TestDoctorLooksPastTheSymptom(t *testing.T) {
	expect(t, handmade, []fault{
		{"an optional file that held everything", second(lostFile), "settings error 10.0.0.12", "/etc/default/etcd is missing"},
		{"an optional file that nobody needs", second(func(h *facts.Host) { h.Configured.Skipped = optionalFile }), "", ""},
		{"three packages as installed", func(w *facts.World) {
			for _, h := range w.Hosts {
				defaults(h)
			}
		}, "cluster-id error 10.0.0.12", "cluster of their own"},
		{"two old members that outnumber the recovered one", recoveredOnFirstHost, "returned error 10.0.0.12", "the cluster is now 7"},
		{"a clone that took its twin's entry", clone, "cluster-id error 10.0.0.12", "member remove 2"},
		{"a clone that unsettles all", func(w *facts.World) {
			clone(w)
			for _, h := range w.Hosts {
				cutOff(h)
			}
		}, "cluster-id error 10.0.0.12", "Stop etcd on 10.0.0.12"},
		{"a port that closed with its process", func(w *facts.World) {
			probe(w, func(_, to int) facts.Outcome { return when(to == 1, facts.Refused) })
			h := w.Hosts[1]
			h.Listeners = []facts.Listener{{Address: netip.MustParseAddrPort("10.0.0.12:2380"), Ours: true}}
			h.Etcd, h.Service.Restarts, h.Process.Started, h.Log = facts.Answer{}, 3, Now, []string{"panic: again"}
		}, "member error 10.0.0.12", "panic: again"},
		{"one member back on http", second(func(h *facts.Host) {
			set(h, "listen-peer-urls", "http://10.0.0.12:2380")
			set(h, "initial-advertise-peer-urls", "http://10.0.0.12:2380")
		}), "membership error 10.0.0.12", "Set listen-peer-urls to https://10.0.0.12:2380"},
		{"a NAT", nat("x509: certificate is valid for 10.0.0.12, not 10.0.0.52"), "peer-calls error 10.0.0.12", "from 10.0.0.52, through a NAT"},
		{"a NAT and DNS names", nat(`tls: "10.0.0.52" does not match any of DNSNames ["db2"]`), "peer-calls error 10.0.0.12", "from 10.0.0.52, through a NAT"},
		{"a new CA that only one member has read", func(w *facts.World) {
			rebuff(w, func(from, _ *facts.Host) bool { return from == w.Hosts[1] })
			cutOff(w.Hosts[1])
			for _, h := range []*facts.Host{w.Hosts[0], w.Hosts[2]} {
				Edit(h, h.Settings().Get("peer-trusted-ca-file"), func(f *facts.File) { f.Modified = Now })
			}
		}, "peer-calls error 10.0.0.11", "result, 10.0.0.12"},
		{"a taken metrics port", second(func(h *facts.Host) {
			crash(h)
			set(h, "listen-metrics-urls", "http://0.0.0.0:2381")
			h.Listeners = []facts.Listener{{Address: netip.MustParseAddrPort("0.0.0.0:2381")}}
		}), "port error 10.0.0.12", "listen-metrics-urls"},
		{"a damaged database", exits("panic: failed to open database"), "member error 10.0.0.12", "member remove 2"},
		{"a damaged log", exits(fatal("walpb: crc mismatch")), "member error 10.0.0.12", "is damaged, so"},
		{"a sandbox", exits(fatal("open /var/lib/etcd/.touch: read-only file system")), "member error 10.0.0.12", "ReadWritePaths"},
		{"no program", exits("etcd.service: Failed at step EXEC spawning /usr/bin/etcd: No such file or directory"), "member error 10.0.0.12", "correct ExecStart"},
		{"no word of discovery", exits(fatal("bad cipher")), "member error 10.0.0.12", "exits on 10.0.0.12: bad cipher"},
		{"killed", second(func(h *facts.Host) {
			crash(h, `{"level":"warn","msg":"harmless"}`)
			h.Service.Result = "signal"
		}), "member error 10.0.0.12", "10.0.0.12: a signal"},
	})
}

func TestDoctorGivesNoHarmfulAdvice(t *testing.T) {
	for name, c := range map[string]struct {
		do    func(*facts.World)
		never string
	}{
		"a lost file costs no member":    {second(lostFile), "member remove"},
		"a clone's twin stays":           {clone, "member remove 1"},
		"a clone's twin has its name":    {clone, "etcd2=https://10.0.0.11"},
		"a wrapper's host was looked at": {second(func(h *facts.Host) { crash(h); h.Configured.Program = "/opt/run.sh" }), "Name its host"},
		"an unread file opens no port": {func(w *facts.World) {
			defaults(w.Hosts[1])
			flaw(settings.BadFile, "config-file")(w)
		}, "Move the cluster to TLS"},
		"a masked host was looked at": {second(masked), "Name its host"},
	} {
		t.Run(name, func(t *testing.T) {
			w := handmade(Cluster(3))
			c.do(&w)
			findings := doctor(t, w)
			if !findings.Blocking() {
				t.Errorf("no error in %+v", findings)
			}
			for _, f := range findings {
				if strings.Contains(f.Fix.String(), c.never) {
					t.Errorf("the fix says %q: %+v", c.never, f)
				}
			}
		})
	}
}
