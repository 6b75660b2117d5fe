package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
	"etcdwiz/internal/lists"
)

// Ports are opened before any member needs them, and closed once no member does.

// OpenFirewall adds rules to a host's firewall. Ours is what the host's ledger lists from then on.
type OpenFirewall struct {
	fromFile
	Rules, Ours firewall.Rules
}

// CloseFirewall removes rules that etcdwiz has added. Ours is what is left of those.
type CloseFirewall struct {
	noDisruption
	Rules, Ours firewall.Rules
}

// Disconnect ends the connections to a member that are not Wanted, and that its Firewall would not let in again.
type Disconnect struct {
	noDisruption
	Firewall firewall.State
	Wanted   []firewall.Opening
}

// TryMoves fails if a new port or address is blocked. It follows the rules that open it.
type TryMoves struct{ noDisruption }

// TryPaths fails if a host cannot connect to another's peer port. Until the firewalls are open, they
// hide whatever else is in the way.
type TryPaths struct{ noDisruption }

// openFirewalls adds the rules that these seats lack. leavers are members that the file no longer lists.
func openFirewalls(w *forecast, d *draft, seats, leavers []facts.Seat) {
	if !w.Cluster.Firewall.On() {
		noteRulesLeftAlone(w, d)
		return
	}
	members := append(w.Cluster.Members(), facts.MembersOf(leavers)...)
	stepsBefore := len(d.Steps)
	d.nextStage()
	for _, s := range slices.Concat(seats, leavers) {
		openings := w.MemberOpenings(s, members)
		// An old checkout must not let a client back in that a colleague has shut out.
		keepsClients := d.KeepsSettings && len(s.Host.Firewall.Ours) > 0
		if w.isInFile(s) && !keepsClients {
			openings = append(openings, w.ClientOpenings(s)...)
		}
		d.openFirewall(s, s.Host.Firewall.Missing(openings))
	}
	d.nextStage()
	wereProbed := slices.ContainsFunc(seats, func(s facts.Seat) bool { return s.Host.Probe != nil })
	// A restore or a recovery goes on even if some host is cut off.
	if len(d.Steps) > stepsBefore && wereProbed && len(seats) > 1 && !d.refounds {
		d.stepAlone("", "try paths", "Confirm that the hosts now reach each other", TryPaths{})
	}
	if len(d.Steps) > stepsBefore && len(w.MoveTrials) > 0 {
		d.stepAlone("", "try ports", "Confirm that the new ports and addresses can be reached", TryMoves{})
	}
}

func (d *draft) openFirewall(s facts.Seat, rules firewall.Rules) {
	if len(rules) == 0 {
		return
	}
	isForPeers := func(r firewall.Rule) bool { return r.Port == s.PeerPort }
	if s.Host.Process != nil && slices.ContainsFunc(rules.InForce(), isForPeers) {
		d.opensPeerPort = true
	}
	state := &s.Host.Firewall
	*state = state.Adding(rules)
	d.step(s.Name, "firewall", fmt.Sprintf("Open in %s: %s", rules.Programs(), rules), OpenFirewall{Rules: rules, Ours: state.Ours})
}

// closeFirewalls removes our rules that the file no longer calls for, on these seats and on the drained ones.
// It then ends the connections that have come in by those rules, or by any other that is gone.
func closeFirewalls(w *forecast, d *draft, seats []facts.Seat) {
	if !w.Cluster.Firewall.On() {
		return
	}
	d.nextStage()
	for _, s := range w.Seats() {
		inService := isAmong(s.Name, seats)
		if !inService && (!s.Host.IsDrained() || slices.Contains(w.Unfit, s.Name)) {
			continue
		}
		ended := w.EndedRules(s)
		d.closeFirewall(s, ended)
		state, wanted := s.Host.Firewall, w.WantedOpenings(s)
		lingering := state.ShutOut(state.Connections, wanted)
		if inService && len(ended)+len(lingering) > 0 {
			d.step(s.Name, "disconnect", "End the connections that the firewall no longer lets in", Disconnect{Firewall: state, Wanted: wanted})
		}
	}
	d.nextStage()
}

func (d *draft) closeFirewall(s facts.Seat, rules firewall.Rules) {
	if len(rules) == 0 {
		return
	}
	state := &s.Host.Firewall
	*state = state.Removing(rules)
	d.step(s.Name, "close firewall", fmt.Sprintf("Close in %s: %s", rules.Programs(), rules), CloseFirewall{Rules: rules, Ours: state.Ours})
}

func noteRulesLeftAlone(w *forecast, d *draft) {
	if len(w.Cluster.Metrics.From) > 0 {
		d.note("metrics.from has no effect without firewall.enabled: true.")
	}
	withRules := lists.Where(w.Seats(), func(s facts.Seat) bool { return len(s.Host.Firewall.Ours) > 0 })
	if len(withRules) > 0 {
		d.note("The file does not have firewall.enabled: true, so etcdwiz's firewall rules on %s stay as they are.", facts.Join(facts.NamesOf(withRules)))
	}
}

// closedFirewall stops the clients whose addresses a member's firewall no longer lets in.
func (g *guards) closedFirewall(s facts.Seat) []barrier {
	planned := g.world.Hosts.Node(s.Name).Firewall
	closed := s.Host.Firewall.Present.InForce().Without(planned.Present)
	barriers := g.endedConnections(s)
	for _, rule := range closed {
		if rule.Port != s.ClientPort || !planned.Lacks(rule.Opening) {
			continue
		}
		wasForMember := slices.ContainsFunc(closed, func(r firewall.Rule) bool { return r.Port == s.PeerPort && r.From == rule.From })
		reason := "The firewalls close the client port for " + rule.Source() + "."
		if rule.IsForAnyone() {
			reason = "The firewalls close the client port for all who are not listed."
		}
		barriers = append(barriers, barrier{reason: reason, hinders: func(c client) bool {
			if c.connection == nil {
				// Nobody knows where a client with an issued certificate runs. kubeadm's run on the members' hosts.
				return c.node == "" && !wasForMember
			}
			from := c.connection.From
			isLocal := from.IsLoopback() || slices.Contains(s.Host.Addresses, from)
			return !isLocal && rule.Admits(from) && planned.Lacks(firewall.OpenTo(rule.Port, firewall.Only(from)))
		}})
	}
	return barriers
}

// endedConnections stop the clients that a member's firewall shuts out already, and that were still connected.
func (g *guards) endedConnections(s facts.Seat) []barrier {
	disconnects := hasStep[Disconnect](g.plan.Steps, s.Name)
	lingering := s.Host.Firewall.ShutOut(s.Host.Firewall.Connections, g.world.WantedOpenings(s))
	if !disconnects || len(lingering) == 0 {
		return nil
	}
	return []barrier{{reason: "The connections that the firewalls no longer let in are ended.", hinders: func(c client) bool {
		return c.connection != nil && slices.Contains(lingering, firewall.Connection{From: c.connection.From, Port: int(c.connection.To.Port())})
	}}}
}
