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

// outage lies between two acknowledgements.
type outage struct {
	period
	// evident is when it could no longer be the fault of a slow machine: it had lasted long, or etcd had been down on every host.
	evident time.Time
}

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
	someStayedUp := slices.ContainsFunc(h.hosts, func(k int) bool { return !slices.Contains(h.refused, k) })
	if len(h.hosts) > 0 && !someStayedUp && h.allRefusedAt.IsZero() {
		h.allRefusedAt = time.Now()
	}
}

// noteServed ends the time without an acknowledgement.
func (h *history) noteServed(now time.Time) {
	evident := h.servedAt.Add(outageLimit)
	if !h.allRefusedAt.IsZero() && h.allRefusedAt.Before(evident) {
		evident = h.allRefusedAt
	}
	if !h.servedAt.IsZero() && evident.Before(now) {
		h.outages = append(h.outages, outage{period{h.servedAt, now}, evident})
	}
	h.servedAt, h.refused, h.allRefusedAt = now, nil, time.Time{}
}

func (h *history) pastOutages() []outage {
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

// accountsFor reports whether the outage began in the period. A cause that came once the outage was evident does not count.
func (p *period) accountsFor(o outage) bool {
	wasOver := !p.to.IsZero() && o.from.After(p.to.Add(afterEffects))
	return p.from.Before(o.evident) && !wasOver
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
	for _, o := range x.client.history.pastOutages() {
		isExcused := slices.ContainsFunc(x.excuses, func(p *period) bool { return p.accountsFor(o) })
		if isExcused {
			x.tell("the outage from %s to %s is accounted for", x.timeOf(o.from), x.timeOf(o.to))
			continue
		}
		x.complain("the cluster did not serve from %s to %s, and neither a fault nor an announced pause accounts for that", x.timeOf(o.from), x.timeOf(o.to))
	}
}
