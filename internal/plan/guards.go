package plan

import (
	"cmp"
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
)

// addGuards reads the finished steps, and adds what they call for. No planner asks for these guards,
// so none can forget them. observed is the world before any step.
func (b *builder) addGuards(observed facts.World) error {
	if err := cmp.Or(b.checkDisruptions(), b.checkCanSign()); err != nil {
		return err
	}
	b.guardRemovals(observed)
	b.guardStops(observed)
	b.guardStaleFile(observed)
	b.guardClients(observed)
	b.guardName()
	return nil
}

// guardRemovals wants the name of each member that the plan takes out of the cluster for good.
func (b *builder) guardRemovals(observed facts.World) {
	if b.job.Kind == jobs.Destroy {
		return
	}
	for _, step := range b.Steps {
		name, removes := removedBy(step, observed)
		asked := slices.ContainsFunc(b.Confirmations, func(c Confirmation) bool { return c.Flag == jobs.RemoveFlag && c.Word == name })
		if removes && !asked {
			text := fmt.Sprintf("The member %s leaves the cluster, because the file does not list it.", name)
			b.Confirmations = append(b.Confirmations, Confirmation{Text: text, Word: name, Flag: jobs.RemoveFlag})
		}
	}
}

// removedBy names the member that a step takes out of the cluster for good, if there is one.
func removedBy(step Step, w facts.World) (name string, removes bool) {
	members := w.KnownMembers()
	switch action := step.Action.(type) {
	case RemoveMember:
		for _, m := range members {
			if m.ID == action.ID && m.Started() && !action.Rejoins {
				return action.Name, true
			}
		}
	case Uninstall:
		for _, s := range w.Departed {
			entry, listed := s.Entry(members)
			// Dropping a member without data, or giving it another host, loses nothing. Only a stale file makes that doubtful.
			hasNewHost := s.Name != s.Called()
			isAtStake := w.FileIsStale() || w.HasPresentData(s.Host) && !hasNewHost
			isMember := listed && entry.Started()
			if s.Name == step.Node && isMember && isAtStake {
				return s.Called(), true
			}
		}
	}
	return "", false
}

// guardStaleFile keeps an old checkout from undoing a colleague's work unnoticed.
func (b *builder) guardStaleFile(observed facts.World) {
	if !b.FileIsStale() {
		return
	}
	cause := b.WhyFileIsStale()
	if b.KeepsSettings {
		b.note("%s So the members keep the settings and the backup schedule that they have.", cause)
	}
	warning := cause + " This plan may undo that work."
	if !b.ImposesFile() {
		changes := b.certificateChanges(observed)
		if len(changes) == 0 {
			return
		}
		warning += " From your file, the new certificates get " + facts.Join(changes) + "."
	}
	b.note("%s", warning)
	b.confirm(warning)
}

// guardName holds a job to its row, should its planner have named nothing that is at stake.
func (b *builder) guardName() {
	asked := slices.ContainsFunc(b.Confirmations, func(c Confirmation) bool { return c.Flag == jobs.ConfirmFlag })
	// A plan that only installs packages is followed by the one that asks.
	onlyPackages := !slices.ContainsFunc(b.Steps, func(s Step) bool {
		_, installs := s.Action.(InstallPackage)
		return !installs
	})
	if b.job.Kind.Row().WantsName && !asked && !onlyPackages {
		b.confirm(fmt.Sprintf("This is a %s of the cluster %s.", b.job.Kind.Noun(), b.Cluster.Name))
	}
}

// checkDisruptions refuses a plan with a step that the other members could not bear.
func (b *builder) checkDisruptions() error {
	// A restore or a recovery goes on without the members that it cannot reach.
	if b.job.Kind.Row().Refounds {
		return nil
	}
	unreached := b.unreachedNodes()
	for _, step := range b.Steps {
		if step.Action.Disrupts().NeedsEveryVoter() && len(unreached) > 0 {
			return facts.Refusal(checkname.Quorum, b.Hosts.Node(unreached[0]).Address,
				fmt.Sprintf("Nothing is restarted or added while %s is out of reach.", facts.Join(unreached)),
				facts.Say("Bring that host back. If it is lost, take its node out of the file and apply."))
		}
	}
	if slices.ContainsFunc(b.Steps, func(s Step) bool { return s.Action.Disrupts().NeedsEveryVoter() }) {
		if err := b.checkNoneDrained("no other member is restarted or added"); err != nil {
			return err
		}
	}
	for _, step := range b.Steps {
		switch disruption := step.Action.Disrupts(); {
		case disruption == PausesMember && step.Others.Up < step.Others.All:
			return facts.Refusal(checkname.Quorum, "", step.Node+" is not restarted while another member does not serve.",
				askDoctor("Run etcdwiz doctor to see why, and mend that first."))
		case disruption == RemovesMember && !step.Others.HaveQuorum():
			return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("%q would leave too few members in service for a quorum.", step.Summary),
				facts.Say("Bring the members that are down back first."))
		}
	}
	return nil
}
