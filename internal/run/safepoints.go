package run

import (
	"sync"

	"etcdwiz/internal/plan"
)

// safePoints decides where a run that was asked to pause may stop: wherever no step has left a
// disruption for a later step to end.
type safePoints struct {
	plan  plan.Plan
	pause <-chan struct{}

	mu sync.Mutex
	// mustRun holds the steps that must still run, because they end a disruption that has begun.
	mustRun map[int]bool
}

func newSafePoints(p plan.Plan, pause <-chan struct{}) *safePoints {
	return &safePoints{plan: p, pause: pause, mustRun: map[int]bool{}}
}

func (s *safePoints) pauseRequested() bool {
	select {
	case <-s.pause:
		return true
	default:
		return false
	}
}

// enter reports whether step i is to run. If it is, and begins a disruption, the run cannot pause
// until the step that ends the disruption is done.
func (s *safePoints) enter(i int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pauseRequested() && len(s.mustRun) == 0 {
		return false
	}
	if end, lasts := s.plan.DisruptionEnd(i); lasts {
		s.mustRun[end] = true
	}
	return true
}

// leave notes that step i is done.
func (s *safePoints) leave(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.mustRun, i)
}

// interruption is closed when a step that only waits may give up. It is nil during a disruption.
func (s *safePoints) interruption() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.mustRun) > 0 {
		return nil
	}
	return s.pause
}
