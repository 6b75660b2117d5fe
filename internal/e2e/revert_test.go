//go:build lab

package e2e

import "testing"

// TestSweepARevertIsNotUndone has no git, so each laptop goes by what it has seen.
func TestSweepARevertIsNotUndone(t *testing.T) {
	r := newRig(t, 1)
	schedule := func(laptop *rig, backup keys) {
		laptop.file.Backup = backup
		laptop.save()
	}
	daily := keys{"every": "1d"}
	r.save()
	r.apply()
	schedule(r, daily)
	r.apply()

	r.story("a colleague goes back to the first file")
	colleague := r.checkout()
	schedule(colleague, nil)
	colleague.apply()

	r.story("the laptop that once applied both files is old now")
	r.untouched(func() {
		r.run("apply", "--yes").exits(2).says("went back to an earlier cluster file", "--confirm prod")
	})

	r.story("once it has had the colleague's file, it may change it again")
	schedule(r, nil)
	r.must("apply", "--yes").says("Nothing to do")
	schedule(r, daily)
	r.apply()

	r.story("and now the colleague's is old")
	colleague.run("apply", "--yes").exits(2).says("--confirm prod")
}
