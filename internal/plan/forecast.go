package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/jobs"
	"etcdwiz/render"
)

// forecast is the world as the steps so far would leave it. Its hosts are copies, which assume.go changes.
// Its methods are questions: they change nothing, and add no step.
type forecast struct {
	facts.World
	// journal is as those steps leave it too. Journal gives the one that was observed.
	journal facts.Journal
}

func newForecast(w facts.World) *forecast {
	clone := func(h *facts.Host) *facts.Host {
		h = new(*h)
		h.Files = maps.Clone(h.Files)
		h.Stores = maps.Clone(h.Stores)
		return h
	}
	w.Hosts = slices.Clone(w.Hosts)
	for i, h := range w.Hosts {
		w.Hosts[i] = clone(h)
	}
	w.Departed = slices.Clone(w.Departed)
	for i, s := range w.Departed {
		w.Departed[i].Host = clone(s.Host)
	}
	return &forecast{World: w, journal: w.Journal()}
}

// checkFormed refuses if the cluster is not built yet, or if another job is unfinished.
func (w *forecast) checkFormed() error {
	return cmp.Or(w.checkNothingUnfinished(), w.checkBuilt())
}

func (w *forecast) checkBuilt() error {
	if !w.journal.Formed() {
		return facts.Refusal(checkname.Unfinished, "", "The cluster is not built yet.", facts.RunJob(&jobs.Apply{}))
	}
	return nil
}

// checkNothingUnfinished refuses to begin while another job is unfinished. A job that apply finishes is no obstacle.
func (w *forecast) checkNothingUnfinished() error {
	unfinished := w.journal.Unfinished
	if unfinished == "" || unfinished.FinishedBy() == jobs.ApplyKind {
		return nil
	}
	words := "Run " + jobs.Command(w.Finisher()) + " again to finish it."
	if w.mayTakeOver() && w.journal.Restoration.Phase == facts.Preparing {
		words += " It has replaced no data yet, so etcdwiz apply can give it up."
	}
	return facts.Refusal(checkname.Unfinished, "", fmt.Sprintf("A %s is unfinished.", unfinished.Noun()), facts.Say(words).RunningJob(w.Finisher()))
}

// checkAllReached refuses a job that cannot leave a host out, even if the ssh check is waived.
func (w *forecast) checkAllReached() error {
	for _, h := range w.Hosts {
		if h.Failure != nil {
			return facts.Findings{*h.Failure}
		}
	}
	return nil
}

// unreachedNodes names the file's nodes whose hosts are out of reach.
func (w *forecast) unreachedNodes() []string {
	var nodes []string
	for _, h := range w.Hosts {
		if h.Failure != nil {
			nodes = append(nodes, h.Node)
		}
	}
	return nodes
}

// fileSeats has a seat for each of the file's nodes, whether or not its host could be read.
func (w *forecast) fileSeats() []facts.Seat {
	var seats []facts.Seat
	for _, m := range w.Cluster.Members() {
		seats = append(seats, facts.Seat{Member: m, Host: w.Hosts.Node(m.Name)})
	}
	return seats
}

func (w *forecast) isInFile(s facts.Seat) bool { return w.Hosts.Node(s.Name) != nil }

// hasUnmarkedHosts reports whether a host lacks the cluster's record, or the record lacks the CA.
func (w *forecast) hasUnmarkedHosts() bool {
	unmarked := slices.ContainsFunc(w.Hosts.Reached(), func(h *facts.Host) bool { return h.Record == nil || !w.Owns(h) })
	return unmarked || w.Cluster.TLS.On() && w.journal.CA == ""
}

// hostsAwaitEnd reports whether a host has yet to hear that the last job has ended.
func (w *forecast) hostsAwaitEnd() bool {
	return w.journal.Unfinished != "" || slices.ContainsFunc(w.Seats(), func(s facts.Seat) bool {
		return s.Host.Record == nil || !s.Host.Record.Equal(w.journal) || mayStartEmpty(s)
	})
}

// swappingData reports whether the hosts may hold a mix of old data and new.
func (w *forecast) swappingData() bool { return w.journal.Restoration.Phase == facts.Committed }

func hasData(s facts.Seat) bool { return s.Store().HasData() }

// mayStartEmpty reports whether the host has the marker that lets etcd start without data.
func mayStartEmpty(s facts.Seat) bool { return s.Host.Files[render.Paths(s.Member).FirstStart].Exists }

func serves(s facts.Seat) bool { return s.Host.Etcd.Serving }
