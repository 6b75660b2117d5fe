package observe

import (
	"context"

	"etcdwiz/internal/etcd"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/fleet"
	"etcdwiz/internal/spec"
)

// CountLoneKeys counts the keys of each lone etcd. One whose keys cannot all be counted keeps no count.
func CountLoneKeys(ctx context.Context, f *fleet.Fleet, members []spec.Member, hosts facts.Hosts) {
	prober{f, members, hosts}.onEach(func(m spec.Member, h *facts.Host) {
		if !h.RunsLoneEtcd() {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, answerDeadline+8*h.ClockDoubt)
		defer cancel()
		client := f.Client(m.SSH, h.Etcd.URL)
		tally, err := client.Tally(ctx)
		if err != nil {
			return
		}
		pages := etcd.NewPages(client.PagesConfig(h.Settings().LocalHTTPURL()))
		defer pages.Close()
		v2Keys, err := pages.CountV2Keys(ctx)
		if err == nil {
			h.LoneKeys = facts.LoneKeys{IsCounted: true, Count: tally.Keys + v2Keys, WasWritten: tally.Revision > 1}
		}
	})
}
