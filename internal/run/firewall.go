package run

import (
	"context"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

func openFirewall(ctx context.Context, sh hostShell, a plan.OpenFirewall) error {
	writeLedger, err := putLedger(sh.seat, a.Ours)
	if err != nil {
		return err
	}
	return sh.changeInOrder(ctx, append([]shell.Code{writeLedger}, firewall.Add(a.Rules)...)...)
}

func closeFirewall(ctx context.Context, sh hostShell, a plan.CloseFirewall) error {
	writeLedger, err := putLedger(sh.seat, a.Ours)
	if err != nil {
		return err
	}
	return sh.changeInOrder(ctx, append(sh.seat.Host.Firewall.Remove(a.Rules), writeLedger)...)
}

// disconnect looks afresh, because a caller may have come in since the plan was made.
func disconnect(ctx context.Context, sh hostShell, a plan.Disconnect) error {
	connections, err := observe.Connections(ctx, sh.fleet, sh.seat)
	if err != nil {
		return err
	}
	return sh.changeInOrder(ctx, firewall.End(a.Firewall.ShutOut(connections, a.Wanted))...)
}

func putLedger(seat facts.Seat, ours firewall.Rules) (shell.Code, error) {
	text, err := firewall.EncodeLedger(ours)
	return putPrivate(render.Paths(seat.Member).FirewallLedger, text), err
}
