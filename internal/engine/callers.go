package engine

import (
	"context"

	"etcdwiz/internal/observe"
)

// decideWithCallers plans again, knowing who is connected to the members, if the plan could shut a client out.
// Callers come and go, so they are listed only once: otherwise the operator would be asked again and again.
func (p *pass) decideWithCallers(ctx context.Context) error {
	if !p.preview.Plan.ChangesAccess {
		return nil
	}
	if p.callers == nil {
		callers, err := observe.Callers(ctx, p.engine.fleet, p.world.Seats())
		if err != nil {
			return err
		}
		p.callers = callers
	}
	for _, h := range p.world.Hosts {
		h.Callers = p.callers[h.Node]
	}
	return p.decide()
}
