package check_test

import (
	"testing"
	"time"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/spec"
	. "etcdwiz/internal/worldtest"
)

func TestListedClients(t *testing.T) {
	app := spec.Client{Name: "app", Hosts: []string{"10.0.9.1", "10.0.9.2"}, Dir: "/etc/app"}
	on := func(change func(w *facts.World, h *facts.ClientHost)) func(*facts.World) {
		return func(w *facts.World) {
			Deliver(w, app, 0)
			change(w, w.ClientHosts[1])
		}
	}
	expect(t, Built, []fault{
		{"sound", on(func(*facts.World, *facts.ClientHost) {}), "", ""},
		{"not set up", func(w *facts.World) { List(w, app) }, "clients warning 10.0.9.1", "does not have its files"},
		{"down", on(func(w *facts.World, _ *facts.ClientHost) { SwitchOffClient(w, 1) }), "client-hosts warning 10.0.9.2", "cannot be reached"},
		{"another host key", on(func(w *facts.World, _ *facts.ClientHost) {
			SwitchOffClient(w, 1)
			w.ClientHosts[1].IsDown, w.ClientHosts[1].Failure.Fix = false, facts.Say("Check the key.")
		}), "client-hosts error 10.0.9.2", "cannot be used"},
		{"one machine twice", on(func(w *facts.World, h *facts.ClientHost) { h.Identity = w.ClientHosts[0].Identity }), "client-hosts error 10.0.9.2", "would share"},
		{"a file is gone", on(func(_ *facts.World, h *facts.ClientHost) { h.Intact = h.Intact[1:] }), "clients error 10.0.9.2", "/etc/app/ca.crt"},
		{"a key is open", on(func(_ *facts.World, h *facts.ClientHost) { h.Exposed = h.Intact[2:3] }), "clients warning 10.0.9.2", "client.key"},
		{"all its members have left", on(func(_ *facts.World, h *facts.ClientHost) {
			h.Record.Setup.Endpoints = []string{"https://10.0.0.99:2379"}
		}), "clients error 10.0.9.2", "none of its endpoints"},
		{"half delivered", on(func(_ *facts.World, h *facts.ClientHost) { h.Record.Pending = facts.ReloadPending }), "clients warning 10.0.9.2", "not been finished"},
		{"near its end, with its host unread", func(w *facts.World) {
			Deliver(w, app, 4*24*time.Hour)
			w.ClientHosts = nil
		}, "expiry error", "app on 10.0.9.1"},
		{"issued by a colleague", func(w *facts.World) {
			Issue(w, "theirs", 90*24*time.Hour)
			w.Laptop.Clients, w.Now = nil, w.Now.AddDate(0, 0, 85)
		}, "expiry error", "theirs"},
	})
}
