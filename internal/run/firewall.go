package run

import (
	"context"

	"etcdwiz/internal/firewall"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

func (t task) openFirewall(ctx context.Context, a plan.OpenFirewall) error {
	writeLedger, err := t.putLedger(a.Ours)
	if err != nil {
		return err
	}
	var s shell.Script
	s.Append(writeLedger)
	s.Append(firewall.Add(a.Rules)...)
	return t.change(ctx, s.Code())
}

func (t task) closeFirewall(ctx context.Context, a plan.CloseFirewall) error {
	writeLedger, err := t.putLedger(a.Ours)
	if err != nil {
		return err
	}
	var s shell.Script
	s.Append(t.seat.Host.Firewall.Remove(a.Rules)...)
	s.Append(writeLedger)
	return t.change(ctx, s.Code())
}

// disconnect looks afresh, because a caller may have come in since the plan was made.
func (t task) disconnect(ctx context.Context, a plan.Disconnect) error {
	connections, err := observe.Connections(ctx, t.Fleet, t.seat)
	if err != nil {
		return err
	}
	var s shell.Script
	s.Append(firewall.End(a.Firewall.ShutOut(connections, a.Wanted))...)
	return t.change(ctx, s.Code())
}

func (t task) putLedger(ours firewall.Rules) (shell.Code, error) {
	text, err := firewall.EncodeLedger(ours)
	return put(render.File{Path: render.Paths(t.seat.Member).FirewallLedger, Content: text, Mode: 0o600}), err
}
