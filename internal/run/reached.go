package run

import (
	"context"
	"fmt"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/observe"
	"etcdwiz/internal/plan"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// A member that nobody can call still serves, as long as it can call the others. So its health does not show
// that its move has failed, and the next move would cost the quorum.

// movesPeerPort reports whether a restart has the member listen for its peers elsewhere.
func (t task) movesPeerPort(a plan.Restart) bool {
	listen := settings.PeerPort.Listen()
	return a.PeerURL != "" || t.seat.Host.Settings().Get(listen) != plan.Settings(t.World, t.seat).Get(listen)
}

// checkOthersReached keeps a member in place until those that need not move, or have moved already, are reached.
// An earlier run may have ended between a move and its check.
func (t task) checkOthersReached(ctx context.Context, v view) error {
	for _, other := range v.serving {
		entry, _ := other.Entry(v.members)
		isInPlace := strings.Join(entry.PeerURLs, ",") == render.PeerURL(t.Cluster, other.Member)
		if other.Name == t.seat.Name || !isInPlace {
			continue
		}
		if err := t.checkReached(ctx, v, other.Seat, entry.PeerURLs); err != nil {
			return err
		}
	}
	return nil
}

// checkReached fails unless each other member that serves in the view can connect to a member at these URLs.
func (t task) checkReached(ctx context.Context, v view, s facts.Seat, peerURLs []string) error {
	var targets []string
	for _, u := range settings.ParseURLs(peerURLs) {
		targets = append(targets, u.Host)
	}
	var callers []facts.Seat
	for _, other := range v.serving {
		if other.Name != s.Name {
			callers = append(callers, other.Seat)
		}
	}
	failed := observe.Unanswered(ctx, t.Fleet, callers, targets)
	if len(failed) == 0 {
		return nil
	}
	return facts.Refusal(checkname.Network, s.Address,
		fmt.Sprintf("Not every member reaches %s at %s, so no further member moves.", s.Name, facts.Join(targets)), fixAndRerun, failed...)
}
