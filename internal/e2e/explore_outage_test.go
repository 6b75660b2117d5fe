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

// outageJudge wants a cause for each of the client's outages.
type outageJudge struct {
	evidence *evidence
	client   *steadyClient

	// excuses are the times in which an outage may begin.
	excuses []*period
}

// excuse accounts for an outage that begins from then on, until the caller ends the period.
func (j *outageJudge) excuse(from time.Time) *period {
	p := &period{from: from}
	j.excuses = append(j.excuses, p)
	return p
}

// accountsFor reports whether the outage began in the period. A cause that came once the outage was evident does not count.
func (p *period) accountsFor(o outage) bool {
	wasOver := !p.to.IsZero() && o.from.After(p.to.Add(afterEffects))
	return p.from.Before(o.evident) && !wasOver
}

func (j *outageJudge) checkKeptServing() {
	for _, o := range j.client.history.pastOutages() {
		isExcused := slices.ContainsFunc(j.excuses, func(p *period) bool { return p.accountsFor(o) })
		if isExcused {
			j.evidence.tell("the outage from %s to %s is accounted for", j.evidence.timeOf(o.from), j.evidence.timeOf(o.to))
			continue
		}
		j.evidence.complain("the cluster did not serve from %s to %s, and neither a fault nor an announced pause accounts for that", j.evidence.timeOf(o.from), j.evidence.timeOf(o.to))
	}
}
