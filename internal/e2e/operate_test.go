//go:build lab

package e2e

import "testing"

func TestLabOperate(t *testing.T) {
	r := newRig(t, 3)
	r.save()
	t.Log(r.killAt(12, "apply", "--yes"))
	t.Log(r.must("apply", "--yes"))
	r.oneCluster()
	r.untouched(r.settled)
	term := r.open()
	t.Log(term.sees("healthy", "leader"))
	term.press("q")
	term.exits(0)
}
