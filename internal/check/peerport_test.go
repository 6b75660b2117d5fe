package check_test

import (
	"testing"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	. "etcdwiz/internal/worldtest"
	"etcdwiz/render"
)

func TestPeerPort(t *testing.T) {
	adopted := func(w *facts.World) {
		OpenPeerPorts(w)
		w.Cluster.Etcd.Adopted = true
	}
	withoutFile := func(w *facts.World) {
		OpenPeerPorts(w)
		w.Cluster = nil
		for _, h := range w.Hosts {
			h.Record = nil
		}
	}
	expectOf(t, checkname.PeerPort, Built(Cluster(3)), []fault{
		{"closed", func(*facts.World) {}, "", ""},
		{"open", OpenPeerPorts, "warning ", "etcdwiz apply"},
		{"adopted", adopted, "warning ", "Add `peer-cert-allowed-cn: etcdwiz-peer:prod`"},
		{"adopted without the key", func(w *facts.World) { adopted(w); w.Laptop.CanSign = false }, "warning ", "adopt --ca-key"},
		{"a CA of the peers' own", func(w *facts.World) {
			adopted(w)
			peersCA := Built(Cluster(1)).Laptop.CAFile
			for _, h := range w.Hosts {
				h.Process.Settings.Set("peer-trusted-ca-file", "/peers.crt")
				h.Files["/peers.crt"] = File(render.File{Content: peersCA}, Now)
			}
		}, "", ""},
		{"no file", withoutFile, "", ""},
		{"no file, under authentication", func(w *facts.World) { withoutFile(w); w.Hosts[0].Etcd.Denied = true }, "warning ", "First give every member"},
	})
}
