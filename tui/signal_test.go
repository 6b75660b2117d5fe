package tui

import (
	"io"
	"os"
	"testing"
	"testing/synctest"
)

func TestAJobOutlivesItsScreenUntilASafePoint(t *testing.T) {
	for _, c := range []struct {
		name          string
		anotherSignal bool
		want          phase
		wantDone      int
	}{
		{"the step ends", false, paused, 8},
		{"another signal comes first", true, running, 7},
	} {
		t.Run(c.name, func(t *testing.T) {
			story(t, func(o *operator) {
				release, leave := make(chan struct{}), make(chan os.Signal, 1)
				o.engine.step = holdAt("etcd2", "upload etcd", release)
				o.reachReview()
				o.press("enter q")
				op := o.app.runningJob()
				go func() {
					synctest.Wait()
					if c.anotherSignal {
						leave <- os.Interrupt
					} else {
						close(release)
					}
				}()
				o.app.reachSafePoint(io.Discard, leave)
				if op.phase != c.want || len(o.engine.done) != c.wantDone {
					t.Errorf("phase %d after %q", op.phase, o.engine.done)
				}
			})
		})
	}
}
