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
		{name: "a patch", then: to("3.6.18"), want: "snapshot | " + roll + "finish"},
		{name: "a minor", then: to("3.7.4"), want: "await-series(3.6) | snapshot | " + roll + "await-series(3.7) | finish", says: "undoes the upgrade"},
		{name: "to 3.6 after the v2 check", file: version("3.5.36"), then: to("3.6.17"), want: "await-series(3.5) | flush-v2 | 1:check-v2 2:check-v2 3:check-v2 | snapshot | " + roll + "await-series(3.6) | finish"},
		{name: "resumed", file: halfWay, then: to("3.7.4"), want: "3:install 1:install | 3:write | 3:restart | 1:write | 1:restart | await-series(3.7) | finish"},
		{name: "undone half-way", file: halfWay, then: alike, want: "2:install | 2:write | 2:restart | finish", says: "to run etcd 3.6.17"},
		{name: "a skipped minor", file: version("3.3.15"), then: to("3.7.4"), want: "refused version 10.0.0.11", says: "latest 3.4 ... 3.5.32 ... 3.6.11 ... 3.7.4"},
		{name: "too old a 3.5", file: version("3.5.21"), then: to("3.6.17"), want: "refused version 10.0.0.11", says: "turn: 3.5.32 ... 3.6.17"},
		{name: "too old a 3.6", file: version("3.6.4"), then: to("3.7.4"), want: "refused version 10.0.0.11", says: "turn: 3.6.11 ... 3.7.4"},
		{name: "a downgrade", then: to("3.5.36"), want: "refused version 10.0.0.11", says: "restore the snapshot"},
		{name: "3.4 to 3.5 with auth", file: version("3.4.23"), then: to("3.5.36", auth), want: "refused version 10.0.0.11", says: "etcdctl auth disable"},
		{name: "3.4 to 3.5 without", file: version("3.4.23"), then: to("3.5.36"), want: "await-series(3.4) | checkpoint | snapshot | " + roll + "await-series(3.5) | finish"},
		{name: "one member with auth does not roll", nodes: 1, file: version("3.4.23"), then: to("3.5.36", auth), want: "await-series(3.4) | checkpoint | snapshot | 1:install | 1:write | 1:restart | await-series(3.5) | finish"},
		{name: "a stopped cluster", then: to("3.7.4", stopAll), want: "refused version 10.0.0.11", says: "a snapshot"},
		{name: "while exchanging members", then: to("3.7.4", func(w *facts.World) { Add(w, 4); Drop(w, 3) }), want: "refused version 10.0.0.11", says: "also exchanges members"},
		{name: "by exchanging every member", nodes: 1, then: to("3.5.36", func(w *facts.World) { Add(w, 4); Drop(w, 1) }), want: "refused version 10.0.0.14", says: "does not downgrade"},
		{name: "a newcomer on another series", then: func(w *facts.World) { Add(w, 4); w.Cluster.Nodes[3].Etcd.Version = "3.7.4" }, want: "refused version 10.0.0.14", says: "one release series"},
		{name: "drops a bootstrap setting that the release lacks", nodes: 1, then: to("3.7.4", func(w *facts.World) {
			h := w.Hosts[0]
			h.Configured.Settings.Put(settings.Setting{Name: "discovery", Value: "http://10.0.0.9:2379/v2/keys/t"})
			Edit(h, env, func(f *facts.File) { f.Text += "ETCD_DISCOVERY=http://10.0.0.9:2379/v2/keys/t\n" })
		}), want: "await-series(3.6) | snapshot | 1:install | 1:write | 1:restart | await-series(3.7) | finish", says: "-ETCD_DISCOVERY=", never: "+ETCD_DISCOVERY="},
	})
}
