package plan

import (
	"fmt"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// A half-added voter is on the member list and has never started. It counts towards the quorum all the same.

// isReadyToJoin reports whether a host has all that a new member needs for its first start.
func isReadyToJoin(s facts.Seat) bool {
	return !s.Store().HasData() && s.Host.Configured != nil && mayStartEmpty(s)
}

// CheckHalfAdded refuses to wait for a quorum that the running nodes lack only because of a half-added voter.
func CheckHalfAdded(w facts.World, members []facts.Member, running []string) error {
	voters := len(facts.Voters(members))
	runningSeats := lists.Where(w.AllSeats(), func(s facts.Seat) bool { return slices.Contains(running, s.Name) })
	absent := membersOtherThan(facts.Voters(members), runningSeats)
	present := voters - len(absent)
	halfAdded := lists.Where(absent, func(m facts.Member) bool { return !m.Started() })
	if present >= facts.Quorum(voters) || present < facts.Quorum(voters-len(halfAdded)) {
		return nil
	}
	summary := facts.Printable(fmt.Sprintf("The cluster has no quorum without the voter at %s, which was added and has never started.", facts.Join(halfAdded[0].PeerURLs)))
	for _, s := range w.Seats() {
		if _, isThatVoter := s.Entry(halfAdded); isThatVoter {
			return facts.Refusal(checkname.Quorum, s.Address, summary, facts.Sayf("Run etcdwiz apply, which sets %s up and starts it.", s.Name).RunningJob(&jobs.Apply{}))
		}
	}
	return facts.Refusal(checkname.Quorum, "", summary,
		facts.Say("Start etcd there, if you can. Otherwise run etcdwiz recover, which founds the cluster anew without that voter, and loses no write.").RunningJob(&jobs.Recover{}))
}
