// Package jobs says what jobs there are, and what each may do. It is plain data.
package jobs

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Job is what the operator asked for. The state folder keeps it as JSON while it is unfinished.
type Job struct {
	Kind Kind
	// Purge makes Destroy delete the data instead of setting it aside.
	Purge bool
	// Nodes are those to Replace or Drain, or to Restart or Reboot if not all, or that Recover is to count as lost.
	Nodes []string
	// File is the snapshot to Restore: a path, s3://BUCKET/KEY, or "-".
	File string
	// Identities are the files of the keys that decrypt it. The live data is saved encrypted to any Recipients.
	Identities []string `json:",omitempty"`
	Recipients []string `json:",omitempty"`
	// Copied lets File be a copy of a member's database, which has no checksum.
	Copied bool
	// SkipBackup lets Restore go ahead without saving the live data on the laptop.
	SkipBackup bool
	// Compact makes Defrag drop the history first, as it does anyway under the alarm NOSPACE.
	Compact bool
	// StopAfter ends RotateCA early, so that outside clients can move over.
	StopAfter Phase
	// Kubeadm makes Renew work on the certificates of kubeadm's clients, and not on the members'.
	Kubeadm bool `json:",omitempty"`
	// Within makes Renew do nothing unless a certificate ends so soon.
	Within time.Duration `json:",omitempty"`
	// Run is the command that Reboot runs on each host first. Wait is how long a host may take to come back.
	Run  string        `json:",omitempty"`
	Wait time.Duration `json:",omitempty"`
	// Round names the round of reboots that the job has begun or gone on with.
	Round string `json:",omitempty"`
	// User is the one that gets a NewPassword.
	User string `json:",omitempty"`
	// Pause is how long a rolling job waits between one member and the next.
	Pause time.Duration `json:",omitempty"`
}

// UsualWait is how long a host may take to come back from a reboot, unless the job says otherwise.
const UsualWait = 15 * time.Minute

// ReturnDeadline is that time.
func (j Job) ReturnDeadline() time.Duration { return cmp.Or(j.Wait, UsualWait) }

// RenewKubeadm is the job that gives kubeadm's API server and health check new certificates.
var RenewKubeadm = Job{Kind: Renew, Kubeadm: true}

// Phase is a part of a CA rotation.
type Phase string

// The phases that a rotation can rest after.
const (
	// Trusted means that the members trust both CAs.
	Trusted Phase = "trust"
	// Swapped means that their certificates come from the new one, too.
	Swapped Phase = "leaves"
)

// Command is the whole command line that asks for the job, for messages.
func (j Job) Command() string { return "etcdwiz " + strings.Join(j.Args(), " ") }

// Args is the command line that asks for the job, without "etcdwiz".
func (j Job) Args() []string {
	args := j.Kind.Args()
	for _, node := range j.Nodes {
		if j.Kind == Recover {
			args = append(args, "--lost")
		}
		args = append(args, node)
	}
	if j.File != "" {
		args = append(args, j.File)
	}
	if j.User != "" {
		args = append(args, j.User)
	}
	for _, identity := range j.Identities {
		args = append(args, "--identity", identity)
	}
	for _, recipient := range j.Recipients {
		args = append(args, "--recipient", recipient)
	}
	if j.Run != "" {
		args = append(args, "--run", j.Run)
	}
	if j.Within > 0 {
		args = append(args, "--within", fmt.Sprintf("%.0fh", j.Within.Hours()))
	}
	if j.Copied {
		args = append(args, "--skip-hash-check")
	}
	if j.SkipBackup {
		args = append(args, "--skip-backup")
	}
	if j.Purge {
		args = append(args, "--purge")
	}
	if j.Compact {
		args = append(args, "--compact")
	}
	if j.Kubeadm {
		args = append(args, "--kubeadm")
	}
	if j.StopAfter != "" {
		args = append(args, "--stop-after", string(j.StopAfter))
	}
	if j.Pause > 0 {
		args = append(args, "--pause", j.Pause.String())
	}
	return args
}
