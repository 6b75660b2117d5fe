package facts

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"etcdwiz/internal/jobs"
	"etcdwiz/internal/lists"
)

// Drain is a host's note that its member was stopped on purpose.
type Drain struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// ForReboot means that etcdwiz reboot has stopped it, and is to start it again.
	ForReboot bool `json:"for_reboot,omitempty"`
}

// String says who and since when.
func (d Drain) String() string { return Printable("drained by " + d.By + " since " + When(d.At)) }

// IsDrained is false for a member that someone has started in spite of the note.
func (h *Host) IsDrained() bool { return h.Drain != nil && h.Process == nil }

// Drained names the nodes that are.
func (w World) Drained() []string { return w.Hosts.Where((*Host).IsDrained).Nodes() }

// EndDrain is the fix that brings drained members back.
func EndDrain(nodes ...string) Fix {
	job := &jobs.Restart{Nodes: nodes}
	return Sayf("When the work on the host is done, run %s.", jobs.Command(job)).RunningJob(job)
}

// Round is one pass of reboots over some hosts. The journal keeps the latest.
type Round struct {
	ID    string    `json:"id"`
	Began time.Time `json:"began"`
	Nodes []string  `json:"nodes"`
	// Command is the digest of what is run on each host first.
	Command string `json:"command,omitempty"`
	// Told has, for each host that was told to reboot, the boot that it was in then.
	Told map[string]string `json:"told,omitempty"`
}

// roundLapse is how long an unfinished round can be resumed. A later reboot is for the next patches.
const roundLapse = 24 * time.Hour

// HasRebooted reports whether the host is in another boot than when it was told to reboot.
func (r Round) HasRebooted(h *Host) bool {
	return r.Told[h.Node] != "" && h.Failure == nil && h.BootID != r.Told[h.Node]
}

// RebootsLeft names the hosts that the latest round has yet to reboot or to bring back, unless it has lapsed.
func (w World) RebootsLeft() []string {
	round := w.Journal.Round
	if w.Now.Sub(round.Began) > roundLapse {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(round.Nodes), func(node string) bool {
		h := w.Hosts.Node(node)
		return h == nil || round.HasRebooted(h) && (!h.IsDrained() || !h.Drain.ForReboot)
	})
}

// RoundFor is the round that a reboot goes on with or, if there is none, a new one.
func (w World) RoundFor(job *jobs.Reboot) Round {
	nodes := lists.SortedUnique(job.Nodes)
	if len(nodes) == 0 {
		nodes = slices.Sorted(slices.Values(w.Hosts.Nodes()))
	}
	last := w.Journal.Round
	// This laptop's run may have died after the last host was back.
	begun, hasBegun := w.Laptop.Begun.(*jobs.Reboot)
	isOwn := last.ID != "" && hasBegun && begun.Round == last.ID && w.Now.Sub(last.Began) <= roundLapse
	command := fmt.Sprintf("%.8x", sha256.Sum256([]byte(job.Run)))
	// Another command has yet to run on every host, also on those that are done.
	isSame := slices.Equal(nodes, last.Nodes) && (job.Run == "" || command == last.Command)
	if isSame && (isOwn || len(w.RebootsLeft()) > 0) {
		return last
	}
	return Round{ID: w.Nonce, Began: w.Now.UTC().Truncate(time.Second), Nodes: nodes, Command: command}
}
