package plan

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/render"
)

// converge brings a cluster that has formed to the file. Each phase leaves the cluster at least as
// sound as it found it: dead members go and stopped ones return before any live one is touched.
func (b *builder) converge() error {
	r, err := b.roster()
	if err != nil {
		return err
	}
	phases := []func(*roster) error{
		b.checkVersions,
		b.setDrainedAside,
		func(*roster) error { return b.checkAuthPossible() },
		b.checkMoves,
		b.checkPeerTrust,
		b.installPackagesFirst,
		b.begin,
		b.openFirewallsFirst,
		b.checkRotation,
		b.restartAllOnNewCA,
		b.regainQuorum,
		b.removeDeadLeavers,
		b.prepareUpgrade,
		b.startStoppedVoters,
		b.completeAddedVoters,
		b.removeUnneededLeavers,
		b.turnAuthOff,
		b.updateVoters,
		b.addNewcomers,
		b.removeLastLeavers,
		b.continueRotation,
		b.closePeerPorts,
		b.conclude,
	}
	for _, phase := range phases {
		if err := phase(r); err != nil {
			return err
		}
		if b.More {
			// The later phases depend on what these steps will bring to light.
			break
		}
	}
	return nil
}

func (b *builder) installPackagesFirst(*roster) error {
	b.installPackages()
	return nil
}

// begin gives the laptop its credentials, and tells the hosts what they must know before any other step.
func (b *builder) begin(r *roster) error {
	begin := Begin{Job: b.journal.Unfinished, Subject: b.journal.Subject, Joining: names(r.joiners)}
	summary := ""
	if b.hasUnmarkedHosts() {
		summary = "Mark the hosts as members of " + b.Cluster.Name
	}
	replaced := r.replaced.String()
	if replaced != "" && replaced != b.journal.Subject {
		if err := checkReplaceable(r); err != nil {
			return err
		}
		begin.Job = jobs.Replace
		begin.Subject = replaced
		summary = "Note on the hosts which members are being replaced"
	}
	rotation, err := b.beginRotation(r)
	if err != nil {
		return err
	}
	if rotation != "" {
		begin.Rotation = rotation
		summary = "Note on the hosts that the cluster is moving to a new CA"
	}
	b.issueLaptopCredentials()
	if summary != "" {
		b.stepAlone("", "claim hosts", summary, begin)
	}
	return nil
}

// hasUnmarkedHosts reports whether a host lacks the cluster's record, or the record lacks the CA.
func (b *builder) hasUnmarkedHosts() bool {
	unmarked := slices.ContainsFunc(b.Hosts.Reached(), func(h *facts.Host) bool { return h.Record == nil || !b.Owns(h) })
	return unmarked || b.Cluster.TLS.On() && b.journal.CA == ""
}

func checkReplaceable(r *roster) error {
	if !r.hasQuorum || !slices.ContainsFunc(r.voters, serves) {
		return facts.Refusal(checkname.Quorum, "", "A member can be replaced only while others serve, with a quorum.",
			askDoctor("If members are only stopped, start them with etcdwiz restart. If they are lost, run etcdwiz recover. etcdwiz doctor says which."))
	}
	// All replaced members leave before any rejoins. That is harmless only for those that are dead already.
	var serving []string
	for _, l := range r.leavers {
		if l.rejoins && l.serves() {
			serving = append(serving, l.name)
		}
	}
	if len(serving) > 1 {
		return facts.Refusal(checkname.Quorum, "", facts.Join(serving)+" still serve, and replacing them together would leave the data on too few members.",
			facts.Say("Replace one at a time, beginning with etcdwiz replace "+serving[0]+".").RunningJob(jobs.Replace, serving[0]))
	}
	return nil
}

// updateVoters gives the members that stay their new files, certificates and version.
func (b *builder) updateVoters(r *roster) error {
	newSeries := upgradeTarget(r)
	b.offerTLS(r)
	b.updateInTurn(r, r.voters, b.changeToFile)
	if newSeries != "" {
		b.stepAlone("", "new version", "Wait until the cluster as a whole runs etcd "+newSeries, AwaitSeries{Series: newSeries})
	}
	return nil
}

// conclude closes the ports that are no longer needed, sets the backup timers and the users, and tells the hosts that the job has ended.
func (b *builder) conclude(r *roster) error {
	b.closeFirewalls(r.voters)
	b.scheduleBackups(r.voters)
	if err := b.keepUsers(r); err != nil {
		return err
	}
	b.removeAuthFiles(r.voters)
	if len(b.Steps) > 0 || b.hostsAwaitEnd() {
		b.verify(Finish{Rotated: b.rotationEnds, Absent: r.drained})
	}
	return nil
}

// hostsAwaitEnd reports whether a host has yet to hear that the last job has ended.
func (b *builder) hostsAwaitEnd() bool {
	return b.journal.Unfinished != "" || slices.ContainsFunc(b.Seats(), func(s facts.Seat) bool {
		return s.Host.Record == nil || !s.Host.Record.Equal(b.journal) || mayStartEmpty(s)
	})
}

func serves(s facts.Seat) bool { return s.Host.Etcd.Serving }

// mayStartEmpty reports whether the host has the marker that lets etcd start without data.
func mayStartEmpty(s facts.Seat) bool { return s.Host.Files[render.Paths(s.Member).FirstStart].Exists }
