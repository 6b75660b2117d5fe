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
	// owed holds the steps that must still run, because they end a disruption that has begun.
	owed map[int]bool
}

func newSafePoints(p plan.Plan, pause <-chan struct{}) *safePoints {
	return &safePoints{plan: p, pause: pause, owed: map[int]bool{}}
}

// enter reports whether step i is to run.
func (s *safePoints) enter(i int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.pause:
		if len(s.owed) == 0 {
			return false
		}
	default:
	}
	if end, lasts := s.plan.DisruptionEnd(i); lasts {
		s.owed[end] = true
	}
	return true
}

// leave notes that step i is done.
func (s *safePoints) leave(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.owed, i)
}

// interruption is closed when a step that only waits may give up. It is nil during a disruption.
func (s *safePoints) interruption() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.owed) > 0 {
		return nil
	}
	return s.pause
}
