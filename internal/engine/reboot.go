package engine

import (
	"context"

	"etcdwiz/internal/event"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/run"
)

// awaitRebooting waits for a host that an earlier run has told to reboot, and then observes again.
func (p *pass) awaitRebooting(ctx context.Context, w facts.World, local laptop) (facts.World, laptop, error) {
	round := w.RoundFor(p.rules.Needs.Reboots)
	for _, m := range w.Cluster.Members() {
		oldBoot, wasTold := round.Told[m.Name]
		if !wasTold || w.Hosts.Node(m.Name).Failure == nil {
			continue
		}
		if p.Events != nil {
			p.Events(event.Event{Kind: event.Note, Text: m.Address + " was told to reboot. Waiting for it to come back."})
		}
		if err := run.AwaitNewBoot(ctx, p.engine.fleet, m, oldBoot, p.rules.Needs.Reboots.ReturnDeadline()); err != nil {
			return w, local, err
		}
		return p.engine.world(ctx, p.look())
	}
	return w, local, nil
}
