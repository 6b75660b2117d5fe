package plan_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestUpgrade(t *testing.T) {
	const roll = "2:install 3:install 1:install | 2:write | 2:restart | 3:write | 3:restart | 1:write | 1:restart | "
	to := func(v string, more ...func(*facts.World)) func(*facts.World) {
		return func(w *facts.World) {
			w.Cluster.Etcd.Version = v
			for _, change := range more {
				change(w)
			}
		}
	}
	auth := func(w *facts.World) { w.Auth = true }
	halfWay := func(c *spec.Cluster) { c.Nodes[1].Etcd.Version = "3.7.4" }
	alike := func(w *facts.World) { w.Cluster.Nodes[1].Etcd.Version = "" }
	tell(t, []story{
		{name: "a patch", then: to("3.6.18"), want: "snapshot | " + roll + "verify"},
		{name: "a minor", then: to("3.7.4"), want: "old | snapshot | " + roll + "new | verify", says: "undoes the upgrade"},
		{name: "to 3.6 after the v2 check", file: version("3.5.36"), then: to("3.6.17"), want: "old | flush | 1:check 2:check 3:check | snapshot | " + roll + "new | verify"},
		{name: "resumed", file: halfWay, then: to("3.7.4"), want: "3:install 1:install | 3:write | 3:restart | 1:write | 1:restart | new | verify"},
		{name: "undone half-way", file: halfWay, then: alike, want: "2:install | 2:write | 2:restart | verify", says: "to run etcd 3.6.17"},
		{name: "a skipped minor", file: version("3.3.15"), then: to("3.7.4"), want: "refused", says: "the latest 3.4, 3.5.32 or a later 3.5, 3.6.11 or a later 3.6 and 3.7.4."},
		{name: "too old a 3.5", file: version("3.5.21"), then: to("3.6.17"), want: "refused", says: "in turn: 3.5.32 or a later 3.5 and 3.6.17."},
		{name: "too old a 3.6", file: version("3.6.4"), then: to("3.7.4"), want: "refused", says: "in turn: 3.6.11 or a later 3.6 and 3.7.4."},
		{name: "a downgrade", then: to("3.5.36"), want: "refused", says: "restore the snapshot"},
		{name: "3.4 to 3.5 with auth", file: version("3.4.23"), then: to("3.5.36", auth), want: "refused", says: "etcdctl auth disable"},
		{name: "3.4 to 3.5 without", file: version("3.4.23"), then: to("3.5.36"), want: "old | checkpoint | snapshot | " + roll + "new | verify"},
		{name: "one member with auth does not roll", nodes: 1, file: version("3.4.23"), then: to("3.5.36", auth), want: "old | checkpoint | snapshot | 1:install | 1:write | 1:restart | new | verify"},
		{name: "a stopped cluster", then: to("3.7.4", stopAll), want: "refused", says: "begins with a snapshot"},
		{name: "while exchanging members", then: to("3.7.4", func(w *facts.World) { Add(w, 4); Drop(w, 3) }), want: "refused", says: "also exchanges members"},
		{name: "by exchanging every member", nodes: 1, then: to("3.5.36", func(w *facts.World) { Add(w, 4); Drop(w, 1) }), want: "refused", says: "does not downgrade"},
		{name: "a newcomer on another series", then: func(w *facts.World) { Add(w, 4); w.Cluster.Nodes[3].Etcd.Version = "3.7.4" }, want: "refused", says: "one release series"},
		{name: "drops a bootstrap setting that the release lacks", nodes: 1, then: to("3.7.4", func(w *facts.World) {
			h := w.Hosts[0]
			h.Configured.Settings.Put(settings.Setting{Name: "discovery", Value: "http://10.0.0.9:2379/v2/keys/t"})
			Edit(h, env, func(f *facts.File) { f.Text += "ETCD_DISCOVERY=http://10.0.0.9:2379/v2/keys/t\n" })
		}), want: "old | snapshot | 1:install | 1:write | 1:restart | new | verify", says: "-ETCD_DISCOVERY=", never: "+ETCD_DISCOVERY="},
	})
}
