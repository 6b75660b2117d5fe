package plan_test

import (
	"testing"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func adopted(c *spec.Cluster) { c.Etcd.Adopted = true }

// handWritten gives the first member a unit of someone else's, and a drop-in.
func handWritten(service, dropIn string) func(*facts.World) {
	return func(w *facts.World) {
		h, override := w.Hosts[0], unit+".d/override.conf"
		Edit(h, unit, func(f *facts.File) { f.Text = "[Service]\nExecStart=/usr/local/bin/etcd\n" + service })
		h.Files[override] = facts.File{Exists: true, Text: "[Service]\n" + dropIn}
		h.Service.Paths = append(h.Service.Paths, override)
	}
}

func TestAdopted(t *testing.T) {
	const first = "1:write | 1:restart | finish"
	tell(t, []story{
		{name: "nothing to do", file: adopted},
		{name: "a unit with another name", file: adopted, then: func(w *facts.World) { w.Hosts[0].Service.Name = "etcd3.service" }, want: first, says: "from etcdwiz's files"},
		{name: "started by hand", file: adopted, then: func(w *facts.World) { w.Hosts[0].Runtime = "" }, want: first, says: "go back"},
		{name: "a drop-in that would outrank the file goes", file: adopted, then: handWritten("", "Environment=ETCD_CORS=*\n"), want: first, says: "-Environment=ETCD_CORS", never: "adopted.conf"},
		{name: "any other stays", file: adopted, then: handWritten("LimitNOFILE=65536\n", "Restart=on-failure\n"), want: first, never: ".conf"},
		{name: "tuning is kept", file: adopted, then: handWritten("Nice=-10\nExecStartPre=/bin/true\n", "User=etcd\nLimitNOFILE=1048576\n"), want: first,
			says: "+[Service]\n+Nice=-10\n+LimitNOFILE=1048576\n", never: "+ExecStartPre"},
		{name: "and the user's groups", file: adopted, then: handWritten("User=etcd\nGroup=certs\n", "SupplementaryGroups=ssl-cert etcd\n"), want: first,
			says: "+SupplementaryGroups=certs ssl-cert\n"},
		{name: "but not another user's", file: adopted, then: handWritten("User=root\nGroup=root\n", ""), want: first, never: "adopted.conf"},
		{name: "Go's variables are kept", file: adopted, want: first, says: "+Environment=GOMAXPROCS=2\n", never: "TOKEN=x", then: func(w *facts.World) {
			handWritten("", "")(w)
			w.Hosts[0].Configured.Env.Set("GOMAXPROCS", "2")
			w.Hosts[0].Configured.Env.Set("TOKEN", "x")
		}},
	})
}
