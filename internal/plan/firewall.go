package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/firewall"
)

// Ports are opened before any member needs them, and closed once no member does.

// OpenFirewall adds rules to a host's firewall. Ours is what the host's ledger lists from then on.
type OpenFirewall struct {
	fromFile
	Rules, Ours firewall.Rules
}

// CloseFirewall removes rules that etcdwiz has added. Ours is what is left of those.
type CloseFirewall struct {
	harmless
	Rules, Ours firewall.Rules
}

// TryPaths fails if a host cannot connect to another's peer port. Until the firewalls are open, they
// hide whatever else is in the way.
type TryPaths struct{ harmless }

// openFirewallsFirst also lets the newcomers and the members that stay for them reach each other.
func (b *builder) openFirewallsFirst(r *roster) error {
	b.openFirewalls(b.Seats(), r.staying())
	return nil
}

// openFirewalls adds the rules that these seats lack. leavers are members that the file no longer lists.
func (b *builder) openFirewalls(seats, leavers []facts.Seat) {
	if !b.Cluster.Firewall.On() {
		b.noteRulesLeftAlone()
		return
	}
	members := b.Cluster.Members()
	for _, s := range leavers {
		members = append(members, s.Member)
	}
	stepsBefore := len(b.Steps)
	b.nextStage()
	for _, s := range slices.Concat(seats, leavers) {
		openings := b.MemberOpenings(s, members)
		// An old checkout must not let a client back in that a colleague has shut out.
		keepsClients := b.KeepsSettings && len(s.Host.Firewall.Ours) > 0
		if b.isInFile(s) && !keepsClients {
			openings = append(openings, b.ClientOpenings(s)...)
		}
		b.openFirewall(s, s.Host.Firewall.Missing(openings))
	}
	b.nextStage()
	wereProbed := slices.ContainsFunc(seats, func(s facts.Seat) bool { return s.Host.Probe != nil })
	// A restore or a recovery goes on even if some host is cut off.
	if len(b.Steps) > stepsBefore && wereProbed && len(seats) > 1 && !b.job.Kind.Row().Refounds {
		b.stepAlone("", "try paths", "Confirm that the hosts now reach each other", TryPaths{})
	}
}

func (b *builder) openFirewall(s facts.Seat, rules firewall.Rules) {
	if len(rules) == 0 {
		return
	}
	state := &s.Host.Firewall
	state.Ours, state.Present = state.Ours.With(rules...), state.Present.With(rules...)
	b.step(s.Name, "firewall", fmt.Sprintf("Open in %s: %s", rules.Programs(), rules), OpenFirewall{Rules: rules, Ours: state.Ours})
}

// closeFirewalls removes our rules that the file no longer calls for.
func (b *builder) closeFirewalls(seats []facts.Seat) {
	// A host that cannot be asked may call from an address that only it knows.
	if !b.Cluster.Firewall.On() || len(b.unreachedNodes()) > 0 {
		return
	}
	b.nextStage()
	for _, s := range seats {
		b.closeFirewall(s, s.Host.Firewall.Surplus(b.WantedOpenings(s)))
	}
	b.nextStage()
}

func (b *builder) closeFirewall(s facts.Seat, rules firewall.Rules) {
	if len(rules) == 0 {
		return
	}
	state := &s.Host.Firewall
	state.Ours, state.Present = state.Ours.Without(rules), state.Present.Without(rules)
	b.step(s.Name, "close firewall", fmt.Sprintf("Close in %s: %s", rules.Programs(), rules), CloseFirewall{Rules: rules, Ours: state.Ours})
}

func (b *builder) noteRulesLeftAlone() {
	if len(b.Cluster.Metrics.From) > 0 {
		b.note("metrics.from has no effect without firewall.enabled: true.")
	}
	withRules := where(b.Seats(), func(s facts.Seat) bool { return len(s.Host.Firewall.Ours) > 0 })
	if len(withRules) > 0 {
		b.note("The file does not have firewall.enabled: true, so etcdwiz's firewall rules on %s stay as they are.", facts.Join(names(withRules)))
	}
}

// closedFirewall stops the clients whose addresses a member's firewall no longer lets in.
func (b *builder) closedFirewall(s facts.Seat) []barrier {
	planned := b.Hosts.Node(s.Name).Firewall
	closed := s.Host.Firewall.Present.InForce().Without(planned.Present)
	var barriers []barrier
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
