//go:build lab

package e2e

import (
	"slices"
	"time"
)

const (
	// outageLimit is longer than an election takes, even on a machine that is overloaded.
	outageLimit = 20 * time.Second
	// afterEffects is how long after its cause an outage may begin. A host finishes the command of a run that was killed.
	afterEffects = 5 * time.Second
)

// period is a stretch of time. Its end is zero while it lasts.
type period struct{ from, to time.Time }

func (h *history) setHosts(hosts []int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hosts = hosts
}

func (h *history) noteRefusal(host int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.refused, host) {
		h.refused = append(h.refused, host)
	}
}

// noteServed ends the time without an acknowledgement. That was an outage if it was long. A short
// one may be the fault of a slow machine, and so counts only if etcd was down on every host.
func (h *history) noteServed(now time.Time) {
	someStayedUp := slices.ContainsFunc(h.hosts, func(k int) bool { return !slices.Contains(h.refused, k) })
	allWentDown := len(h.hosts) > 0 && !someStayedUp
	if !h.servedAt.IsZero() && (allWentDown || now.Sub(h.servedAt) > outageLimit) {
		h.outages = append(h.outages, period{h.servedAt, now})
	}
	h.servedAt, h.refused = now, nil
}

func (h *history) pastOutages() []period {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.outages)
}

// excuse accounts for an outage that begins from then on, until the caller ends the period.
func (x *exploration) excuse(from time.Time) *period {
	p := &period{from: from}
	x.excuses = append(x.excuses, p)
	return p
}

// accountsFor reports whether the outage began in the period. A cause that came once the outage was long does not count.
func (p *period) accountsFor(outage period) bool {
	cameInTime := p.from.Before(outage.to) && p.from.Before(outage.from.Add(outageLimit))
	return cameInTime && (p.to.IsZero() || outage.from.Before(p.to.Add(afterEffects)))
}

// harm takes host k out of service. That excuses an outage unless the other hosts are a quorum.
// A run that is under way may rightly have one of those out of service too.
func (x *exploration) harm(k int, duringRun bool, do func()) {
	left := len(slices.DeleteFunc(x.servingHosts(), func(other int) bool { return other == k }))
	if duringRun {
		left--
	}
	began := time.Now()
	do()
	x.machines[k].harmed = time.Now()
	// The member list may still have the nodes that the file has dropped.
	quorum := max(x.size, len(x.listed()))/2 + 1
	if left < quorum {
		x.excuse(began).to = time.Now()
	}
}

// servingHosts returns the file's hosts that have taken a write just now, and since they were last harmed.
func (x *exploration) servingHosts() []int {
	serves := map[int]bool{}
	for _, a := range x.client.acknowledged() {
		if time.Since(a.sent) < requestLimit && a.sent.After(x.machines[a.host].harmed) {
			serves[a.host] = true
		}
	}
	return slices.DeleteFunc(x.listed(), func(k int) bool { return !serves[k] })
}

// checkServesAfter holds a job that has succeeded to that, so that no pause outlasts its run.
func (x *exploration) checkServesAfter(line string) {
	hasFullDisk := len(x.hostsWhere(x.listed(), func(m *machine) bool { return m.full && !m.declaredLost })) > 0
	reachable := x.hostsWhere(x.listed(), (*machine).reachable)
	if !hasFullDisk && !holdsWithin(outageLimit, func() bool { return slices.ContainsFunc(reachable, x.client.servesAt) }) {
		x.complain("%s has succeeded, and the cluster does not serve", line)
	}
}

func (x *exploration) checkKeptServing() {
	for _, outage := range x.client.history.pastOutages() {
		isExcused := slices.ContainsFunc(x.excuses, func(p *period) bool { return p.accountsFor(outage) })
		if isExcused {
			x.tell("the outage from %s to %s is accounted for", x.timeOf(outage.from), x.timeOf(outage.to))
			continue
		}
		x.complain("the cluster did not serve from %s to %s, and neither a fault nor an announced pause accounts for that", x.timeOf(outage.from), x.timeOf(outage.to))
	}
}
