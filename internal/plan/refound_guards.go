package plan

import (
	"fmt"
	"strings"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
	"etcdwiz/render"
)

// checkNotServingElsewhere refuses to give up a cluster that serves on hosts which the file does not list.
func checkNotServingElsewhere(w facts.World) error {
	addresses := w.Elsewhere.Serving().With(facts.HostMember).Addresses()
	if len(addresses) == 0 {
		return nil
	}
	return facts.Refusal(checkname.Owner, addresses[0],
		fmt.Sprintf("The cluster %s still serves on %s, which the file does not list. This restore would give it up.", w.Cluster.Name, facts.Join(addresses)),
		facts.Say("For a drill or a migration, put this file in a folder of its own, without the state folder. To move the cluster with no pause, list the old hosts beside the new ones, and apply."))
}

// confirmFormerHosts names the hosts on which this state folder's cluster is given up. One that cannot be read,
// and whose client port answers all the same, may be serving.
func (j *restoreJob) confirmFormerHosts() {
	addresses := j.world.Elsewhere.Addresses()
	for _, h := range j.world.Elsewhere {
		if h.PortAnswers {
			j.plan.askFor(jobs.FencedFlag, h.Node, fmt.Sprintf(
				"%s, at %s, cannot be read, and its client port answers. It must be switched off. For a drill, put this file in a folder of its own instead.", h.Node, h.Address))
		}
	}
	if len(addresses) > 0 {
		j.plan.confirm("The cluster on " + facts.Join(addresses) + " is given up.")
	}
}

// checkNewClusterCanForm holds a restore and a recovery to what apply refuses too.
func (w *forecast) checkNewClusterCanForm() error {
	seats := w.Seats()
	for _, s := range seats {
		hadTLS := s.Host.Standing == facts.HostMember && strings.HasPrefix(s.Host.Settings().Get(settings.PeerPort.Advertise()), "https:")
		if hadTLS && !strings.HasPrefix(render.PeerURL(w.Cluster, s.Member), "https:") {
			return errTLSTakenAway
		}
	}
	newcomers := lists.Where(seats, func(s facts.Seat) bool {
		return s.Host.Standing != facts.HostMember && Settings(w.World, s).TrustFile(settings.PeerPort) != ""
	})
	return w.checkPeerTrust(&roster{voters: seats, joiners: newcomers})
}
