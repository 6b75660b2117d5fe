package adopt_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"etcdwiz/internal/adopt"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/golden"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

// handmade is three members with no record, and with the given NAME=VALUE settings. IP stands for
// each one's address, and an empty value removes the setting.
func handmade(pairs ...string) facts.World {
	w := Built(Cluster(3))
	for _, h := range w.Hosts {
		l := slices.Clone(h.Settings())
		for _, pair := range pairs {
			name, value, _ := strings.Cut(strings.ReplaceAll(pair, "IP", h.Address), "=")
			if l.Set(name, value); value == "" {
				l = l.Filter(func(other string) bool { return other != name })
			}
		}
		h.Stores[l.Get("data-dir")] = h.Store()
		h.Record, h.Bin, h.Configured.Settings, h.Process.Settings = nil, "/usr/local/bin", l, l
	}
	return w
}

func describe(hosts facts.Hosts) (*spec.Cluster, string, error) {
	var sites []adopt.Site
	for _, h := range hosts {
		sites = append(sites, adopt.Site{SSH: spec.SSH{User: "ops", Host: h.Address}, Host: h})
	}
	c := &spec.Cluster{Version: spec.FormatVersion, Name: "prod"}
	notes, err := adopt.Describe(c, sites, adopt.Members(hosts))
	if err == nil {
		err = c.Validate()
	}
	return c, strings.Join(notes, "\n"), err
}

func TestNoSettingIsDropped(t *testing.T) {
	for _, pairs := range [][]string{
		nil,
		{"listen-client-urls=https://IP:2379,http://127.0.0.1:2379"},
		{"listen-client-urls=https://0.0.0.0:2379", "listen-peer-urls=https://0.0.0.0:2380"},
		{"listen-client-urls=https://IP:4001", "advertise-client-urls=https://IP:4001,https://db.corp:443"},
		{"data-dir=/data/IP", "wal-dir=/fast/etcd/wal"},
		{"wal-dir=/var/lib/etcd/wal"},
		{"client-cert-auth=", "pre-vote=", "auto-compaction-mode=", "auto-compaction-retention="},
		{"cors=*", "listen-metrics-urls=http://IP:2381", "log-outputs=stderr,/var/log/etcd.log"},
	} {
		t.Run(cmp.Or(strings.Join(pairs, " "), "no extra setting"), func(t *testing.T) {
			w := handmade(pairs...)
			c, notes, err := describe(w.Hosts)
			if err != nil || notes != "" || len(c.Nodes) != 3 {
				t.Fatalf("%q: %v, with the notes %q", pairs, err, notes)
			}
			for i, m := range c.Members() {
				m.Version = w.Hosts[i].Runs().String()
				runs := w.Hosts[i].Settings()
				if names := runs.Differences(render.Settings(c, m, runs.Filter(settings.IsBootstrap))); names != nil {
					t.Errorf("%q: %s would change %q", pairs, m.Name, names)
				}
			}
		})
	}
}

func TestOnlyWhatSuitsANewNodeIsShared(t *testing.T) {
	c, _, err := describe(handmade("snapshot-count=7", "data-dir=/data", "log-outputs=/var/log/etcd.log", "listen-metrics-urls=http://IP:2381").Hosts)
	if err != nil {
		t.Fatal(err)
	}
	c.Nodes = append(c.Nodes, Node(4))
	m := c.Members()[3]
	options := settings.List(m.Options)
	if m.SSH.User != "ops" || m.DataDir != "/data" || m.Source != spec.OnHost || options.Get("snapshot-count") != "7" ||
		options.Get("log-outputs")+options.Get("listen-metrics-urls")+options.Get("cert-file") != "" {
		t.Errorf("a new node gets %+v", m)
	}
}

func TestTheLogsParentIsNotClaimed(t *testing.T) {
	c, _, err := describe(handmade("wal-dir=/var/lib/wal").Hosts)
	if err != nil {
		t.Fatal(err)
	}
	if got := render.DataFolders(c.Members()[0]); !slices.Equal(got, []string{"/var/lib/etcd", "/var/lib/wal"}) {
		t.Errorf("the member's own folders are %q", got)
	}
}

func TestNotes(t *testing.T) {
	for want, do := range map[string]func(*facts.World){
		"10.0.0.12 could not be read": func(w *facts.World) { Unplug(w.Hosts[1]) },
		"leaves it out":               func(w *facts.World) { *w = handmade("force-new-cluster=true") },
		"has proxy=on":                func(w *facts.World) { *w = handmade("proxy=on") },
		"--novel": func(w *facts.World) {
			w.Hosts[0].Process.Flaws = []settings.Flaw{{Kind: settings.UnknownFlag, Setting: settings.Setting{Name: "novel"}}}
		},
		"say other things": func(w *facts.World) { w.Hosts[0].Configured = handmade("cors=*").Hosts[0].Configured },
		"": func(w *facts.World) {
			for _, h := range w.Hosts {
				Stop(h)
			}
		},
	} {
		t.Run(cmp.Or(want, "stopped members"), func(t *testing.T) {
			w := handmade()
			do(&w)
			c, notes, err := describe(w.Hosts)
			golden.Add(t, cmp.Or(notes, "no notes"))
			if err != nil || len(c.Nodes) != 3 || !strings.Contains(notes, want) || want == "" && notes != "" {
				t.Fatalf("want %q, got %q and %v", want, notes, err)
			}
			if options := settings.List(c.Members()[0].Options); options.Get("force-new-cluster")+options.Get("cors") != "" {
				t.Errorf("%s: the options are %q", want, options)
			}
		})
	}
}

func TestDataInsideAContainerIsRefused(t *testing.T) {
	w := handmade()
	w.Hosts[0].Runtime, w.Hosts[0].Container = spec.Docker, &settings.Container{Image: "etcd:v3.6.17"}
	if _, _, err := describe(w.Hosts); err == nil || !strings.Contains(err.Error(), "inside its container") {
		t.Errorf("got %v", err)
	}
}
