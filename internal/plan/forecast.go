package plan

import (
	"fmt"
	"maps"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// forecast is the world as the steps so far would leave it. Its hosts are copies, which assume.go changes.
// Its methods are questions: they change nothing, and add no step.
// Each host keeps the standing that it was observed with.
type forecast struct{ facts.World }

func newForecast(w facts.World) *forecast {
	w = facts.NewWorld(w.Observation)
	for _, h := range w.AllHosts() {
		h.Files, h.Stores = maps.Clone(h.Files), maps.Clone(h.Stores)
	}
	return &forecast{w}
}

// checkFormed refuses if the cluster is not built yet.
func (w *forecast) checkFormed() error {
	if !w.Journal.Formed() {
		return facts.Refusal(checkname.Unfinished, "", "The cluster is not built yet.", facts.RunJob(&jobs.Apply{}))
	}
	return nil
}

// finishFirst refuses a job because another is unfinished.
func (w *forecast) finishFirst() error {
	u := w.Unfinished
	words := "Run " + jobs.Command(u.Finisher) + " again to finish it."
	if u.Obstacle == jobs.Refounding && w.Journal.Restoration.Phase == facts.Preparing {
		words += " It has replaced no data yet, so etcdwiz apply can give it up."
	}
	return facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("A %s is unfinished.", u.Kind.Noun()), facts.Say(words).RunningJob(u.Finisher))
}

// checkAllReached refuses a job that cannot leave a host out, even if the ssh check is waived.
func (w *forecast) checkAllReached() error {
	if failures := w.Hosts.Failures(); len(failures) > 0 {
		return failures[:1]
	}
	return nil
}

// unreachedNodes names the file's nodes whose hosts are out of reach.
func (w *forecast) unreachedNodes() []string { return w.Hosts.With(facts.HostUnreached).Nodes() }

// fileSeats has a seat for each of the file's nodes, whether or not its host could be read.
func (w *forecast) fileSeats() []facts.Seat {
	return lists.Map(w.Cluster.Members(), func(m spec.Member) facts.Seat { return facts.Seat{Member: m, Host: w.Hosts.Node(m.Name)} })
}

func (w *forecast) isInFile(s facts.Seat) bool { return w.Hosts.Node(s.Name) != nil }

// hasUnmarkedHosts reports whether a host lacks the cluster's record, or the record lacks the CA.
func (w *forecast) hasUnmarkedHosts() bool {
	unmarked := slices.ContainsFunc(w.Hosts.Reached(), func(h *facts.Host) bool { return h.Record == nil || !h.Claimed })
	return unmarked || w.Cluster.TLS.On() && w.Journal.CA == ""
}

// hostsAwaitEnd reports whether a host has yet to hear that the last job has ended.
func (w *forecast) hostsAwaitEnd() bool {
	return w.Journal.Unfinished != "" || slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool {
		return s.Host.Record == nil || !s.Host.Record.Equal(w.Journal) || mayStartEmpty(s)
	})
}

func hasData(s facts.Seat) bool { return s.Store().HasData() }

// mayStartEmpty reports whether the host has the marker that lets etcd start without data.
func mayStartEmpty(s facts.Seat) bool { return s.Host.Files[render.Paths(s.Member).FirstStart].Exists }

// isStagedNewcomer reports whether a host is marked for a first start, and no such start has got as far as joining.
// It may have a database: etcd makes that before it asks the members, and its log only once they have answered.
func isStagedNewcomer(s facts.Seat) bool { return mayStartEmpty(s) && !s.Store().HasLog() }

// hasMemberData reports whether a host has data, other than the database of a first start that was cut short.
func hasMemberData(s facts.Seat) bool { return hasData(s) && !isStagedNewcomer(s) }

// isAmong reports whether one of the seats is that node's.
func isAmong(node string, seats []facts.Seat) bool {
	return slices.Contains(facts.NamesOf(seats), node)
}

func serves(s facts.Seat) bool { return s.Host.Etcd.Serving }
