package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// converge brings a cluster that has formed to the file. Each part leaves the cluster at least as
// sound as it found it: dead members go and stopped ones return before any live one is touched.
func (b *builder) converge() error {
	r, err := b.roster()
	if err != nil {
		return err
	}
	if err := b.versionsAllowed(r); err != nil {
		return err
	}
	if err := b.moveAllowed(r); err != nil {
		return err
	}
	if err := b.peersAllowed(r); err != nil {
		return err
	}
	if b.packages(b.Seats()) {
		return nil
	}
	if err := b.begin(r); err != nil {
		return err
	}
	if err := b.rotationAllowed(r); err != nil {
		return err
	}
	if b.journal.Rotation == facts.AtOnce && b.hasCA() && b.restartAll(r) && len(r.joiners)+len(r.leavers) > 0 {
		b.More = true
		return nil
	}
	if !r.live {
		if err := b.revive(r); err != nil || b.More {
			return err
		}
	}
	b.leave(r, func(l leaver) bool { return !l.serves() })
	b.beforeUpgrade(r)
	if err := b.mend(r); err != nil {
		return err
	}
	b.join(r, func(s facts.Seat) bool {
		return r.votes(s) && !slices.ContainsFunc(r.leavers, func(l leaver) bool { return l.name == s.Name })
	})
	b.leave(r, func(l leaver) bool { return l.rejoins || len(r.joiners) == 0 })
	upgraded := b.upgradeTarget(r)
	b.offerTLS(r)
	b.roll(r, r.voters, b.final)
	if upgraded != "" {
		b.alone("", "new version", "Wait until the cluster as a whole runs etcd "+upgraded, AwaitSeries{Series: upgraded})
	}
	b.join(r, func(facts.Seat) bool { return true })
	b.leave(r, func(leaver) bool { return true })
	rotated := b.rotate(r)
	b.schedule(r.voters)
	if len(b.Steps) > 0 || b.unsettled() {
		b.finish(Finish{Rotated: rotated})
	}
	return b.undisturbed(r)
}

// begin gives the laptop its credentials, and tells the hosts what they must know first.
func (b *builder) begin(r *roster) error {
	begin := Begin{Job: b.journal.Unfinished, Subject: b.journal.Subject, Joining: names(r.joiners)}
	summary := ""
	if len(b.Hosts.Reached().Where(func(h *facts.Host) bool { return !b.Owns(h) || h.Record == nil })) > 0 || b.Cluster.TLS.On() && b.journal.CA == "" {
		summary = "Mark the hosts as members of " + b.Cluster.Name
	}
	if subject := r.replaced.String(); subject != "" && subject != b.journal.Subject {
		if err := b.replaceable(r); err != nil {
			return err
		}
		begin.Job, begin.Subject, summary = jobs.Replace, subject, "Note on the hosts which members are being replaced"
	}
	var err error
	if begin.Rotation, err = b.beginRotation(r); begin.Rotation != "" {
		summary = "Note on the hosts that the cluster is moving to a new CA"
	}
	b.credentials()
	if summary != "" {
		b.alone("", "claim hosts", summary, begin)
	}
	return err
}

func (b *builder) replaceable(r *roster) error {
	left := 0
	for _, s := range r.voters {
		if s.Host.Etcd.Serving {
			left++
		}
	}
	if !r.live || left == 0 {
		return facts.Refusal(checkname.Quorum, "", "A member can be replaced only while others serve, with a quorum.",
			facts.Say("If members are only stopped, start them with etcdwiz restart. If they are lost, run etcdwiz recover."))
	}
	// All leave before any rejoins, which costs nothing only for those that are dead already.
	var serving []string
	for _, l := range r.leavers {
		if l.rejoins && l.serves() {
			serving = append(serving, l.name)
		}
	}
	if len(serving) > 1 {
		return facts.Refusal(checkname.Quorum, "", facts.Join(serving)+" still serve, and replacing them together would leave the data on too few members.",
			facts.Say("Replace one at a time, beginning with etcdwiz replace "+serving[0]+"."))
	}
	return nil
}

// revive starts a cluster that has no quorum. Only then can its member list be known or changed.
func (b *builder) revive(r *roster) error {
	able := len(r.voters)
	var halfIn, unsure []facts.Seat
	for _, s := range r.joiners {
		entry, _ := s.Entry(r.entries)
		old, rebuilt := r.replaced[s.Name]
		switch store := s.Store(); {
		case store.ClusterID == b.journal.ClusterID && s.Host.Configured != nil && (!rebuilt || store.MemberID != old):
			// It may have been promoted since the hosts' record was written.
			unsure = append(unsure, s)
		case r.votes(s) && !store.HasData() && !entry.Started() && slices.Contains(entry.PeerURLs, render.PeerURL(b.Cluster, s.Member)):
			halfIn = append(halfIn, s)
			able++
		case b.Members() == nil && !store.HasData() && s.Host.Configured != nil && !s.Host.Version.Has(settings.Learners) && s.Host.Files[render.Paths(s.Member).FirstStart].Exists:
			// It is staged, and votes if it was added. If it was not, it only exits again.
			unsure = append(unsure, s)
		}
	}
	var departed []facts.Seat
	for _, l := range r.leavers {
		if l.PeerURLs != nil && l.seat != nil && l.seat.Host.Store().ClusterID == b.journal.ClusterID {
			departed = append(departed, *l.seat)
		}
	}
	if able+len(departed) < facts.Quorum(r.size()) {
		return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("The cluster has no quorum: only %d of its %s can be started.", able+len(departed), facts.Count(r.size(), "voter")),
			facts.Say("Bring the other hosts back. If they are lost, run etcdwiz recover."))
	}
	changes, err := b.revivals(r)
	if err != nil {
		return err
	}
	for _, s := range halfIn {
		changes = append(changes, b.compare(s, b.joining(s, r.entries)))
	}
	// A vote that nobody knows of yet raises the quorum too.
	if able < facts.Quorum(r.size()+len(unsure)) {
		unsure = append(unsure, departed...)
	}
	b.More = len(r.joiners)+len(r.leavers) > 0 || slices.ContainsFunc(r.voters, func(s facts.Seat) bool { return b.moves(r, s) })
	b.startTogether(changes, unsure...)
	if b.More {
		b.note("The rest is planned once the cluster has a quorum.")
	}
	return nil
}

// revivals are the changes that start each voter which is down and can be started.
func (b *builder) revivals(r *roster) ([]*change, error) {
	var changes []*change
	for _, s := range r.voters {
		c, err := b.revival(r, s)
		if err != nil {
			return nil, err
		}
		if c != nil {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// mend starts the voters that do not serve, while the others do.
func (b *builder) mend(r *roster) error {
	changes, err := b.revivals(r)
	if err != nil {
		return err
	}
	b.startTogether(changes)
	return nil
}

// revival is what brings a voter back, or nil if it serves.
func (b *builder) revival(r *roster, s facts.Seat) (*change, error) {
	a := s.Host.Etcd
	if a.Serving {
		return nil, nil
	}
	wanted, err := b.restartable(r, s)
	if err != nil {
		return nil, err
	}
	c := b.compare(s, wanted)
	if c.restart != "" && !a.Up && (a.Blind || s.Host.Service.State == "active") && r.up() < facts.Quorum(r.size()) {
		if len(c.write.Leaves) > 0 || b.adminIssued {
			// With valid certificates it can be asked again, and then takes its turn like any other.
			c.restart = ""
			return c, nil
		}
		// For all that is known it serves, and the quorum rests on it.
		return nil, facts.Refusal(checkname.Quorum, s.Address, fmt.Sprintf("%s needs a restart, but cannot be asked whether it serves: %s.", s.Name, a.Problem),
			facts.Say("Mend that first. If the member is of no use as it is, stop it (systemctl stop etcd) and apply again."))
	}
	return c, nil
}

// roll changes members that serve. Those that need a restart take turns, the leader last.
func (b *builder) roll(r *roster, seats []facts.Seat, want func(*roster, facts.Seat) *change) {
	var restarts []*change
	b.then()
	for _, s := range leaderLast(seats) {
		c := want(r, s)
		if b.stock(c); c.restart != "" {
			restarts = append(restarts, c)
			continue
		}
		if b.writeFiles(c); c.peerURL != "" {
			b.update(r, c.Seat, c.peerURL)
		}
	}
	for _, c := range restarts {
		b.then()
		c.write.Trial = true
		b.writeFiles(c)
		b.bounce(r, c)
	}
	b.then()
}

// bounce restarts one member, and says what that costs.
func (b *builder) bounce(r *roster, c *change) {
	voters := r.size()
	others := r.up()
	if c.Host.Etcd.Serving {
		others--
	}
	if others < voters-1 && r.strained == "" {
		r.strained = c.Name
	}
	pause := voters-1 < facts.Quorum(voters)
	if pause {
		b.note("With %s, the cluster pauses for a few seconds at each restart.", facts.Count(voters, "member"))
	} else {
		b.note("Members restart one at a time. Meanwhile %d of %d vote, and %d more may fail.", voters-1, voters, voters-1-facts.Quorum(voters))
	}
	b.then()
	b.disrupt(c.Name, "restart", "Restart etcd "+c.restart+" (meanwhile %s)", Restart{URL: c.settings.LocalURL(), PeerURL: c.peerURL}, Votes{voters - 1, voters - 1})
	b.then()
	if c.assumeRunning(); c.peerURL != "" {
		r.setURL(c.Seat, c.peerURL)
	}
}

func leaderLast(seats []facts.Seat) []facts.Seat {
	leads := func(s facts.Seat) bool { return s.Host.Etcd.Leads() }
	if i := slices.IndexFunc(seats, leads); i >= 0 {
		return append(slices.DeleteFunc(slices.Clone(seats), leads), seats[i])
	}
	return seats
}

// undisturbed refuses a plan that takes a member out of service, or adds one, while another is out of reach.
func (b *builder) undisturbed(r *roster) error {
	for _, s := range b.Steps {
		switch s.Action.(type) {
		case Restart, AddMember, Defragment:
			if len(r.absent) > 0 {
				return facts.Refusal(checkname.Quorum, b.Hosts.Node(r.absent[0]).Address, fmt.Sprintf("Nothing is restarted or added while %s is out of reach.", facts.Join(r.absent)),
					facts.Say("Bring that host back. If it is lost, take its node out of the file and apply."))
			}
		}
	}
	if r.strained != "" {
		return facts.Refusal(checkname.Quorum, "", r.strained+" is not restarted while another member does not serve.", facts.Say("Run etcdwiz doctor to see why, and mend that first."))
	}
	for _, s := range b.Steps {
		if remove, ok := s.Action.(RemoveMember); ok && slices.Contains(r.costly, remove.ID) {
			return facts.Refusal(checkname.Quorum, "", fmt.Sprintf("%q would leave too few members in service for a quorum.", s.Summary), facts.Say("Bring the members that are down back first."))
		}
	}
	return nil
}

// unsettled reports whether a host has yet to hear that the last job has ended.
func (b *builder) unsettled() bool {
	return b.journal.Unfinished != "" || slices.ContainsFunc(b.Seats(), func(s facts.Seat) bool {
		return s.Host.Record == nil || s.Host.Record.Journal != b.journal || s.Host.Files[render.Paths(s.Member).FirstStart].Exists
	})
}
