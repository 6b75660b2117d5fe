package jobs

import (
	"cmp"
	"strings"
)

// Kind names a job.
type Kind string

// The kinds of job. Each has a row in Table.
const (
	Apply Kind = "apply"
	// Bootstrap is Apply on a cluster that has not formed yet. Only the journal uses it.
	Bootstrap Kind = "bootstrap"
	Replace   Kind = "replace"
	RotateCA  Kind = "rotate-ca"
	Renew     Kind = "renew"
	Restart   Kind = "restart"
	Defrag    Kind = "defrag"
	Drain     Kind = "drain"
	Reboot    Kind = "reboot"
	Restore   Kind = "restore"
	Recover   Kind = "recover"
	Destroy   Kind = "destroy"
	// NewPassword gives one of etcd's users another password.
	NewPassword Kind = "password"
)

// Mend is doctor --fix. It has no row, because its steps come from findings and it needs no cluster file.
const Mend Kind = "doctor --fix"

// Args is the command that starts the job, without "etcdwiz".
func (k Kind) Args() []string { return strings.Fields(k.Row().Command) }

// Noun names the job in a sentence, as in "A recovery is unfinished".
func (k Kind) Noun() string { return cmp.Or(k.Row().Noun, string(k)) }

// FinishedBy is the job that goes on with this one, once the journal says that it is unfinished.
func (k Kind) FinishedBy() Kind { return cmp.Or(k.Row().FinishedBy, k) }

// Command is the whole command line of the job, for messages.
func (k Kind) Command() string { return "etcdwiz " + cmp.Or(k.Row().Command, string(k)) }

// Refounds reports whether the job founds the cluster anew.
func (k Kind) Refounds() bool { return k.Row().Refounds }

// Reminder says that the job is unfinished.
func (k Kind) Reminder() string {
	return "A " + k.Noun() + " is unfinished. Run " + k.FinishedBy().Command() + " to finish it."
}

// storedRecover is how format 1 of the journal spells Recover.
const storedRecover = "recovery"

// MarshalText gives the spelling that the journal uses.
func (k Kind) MarshalText() ([]byte, error) {
	if k == Recover {
		return []byte(storedRecover), nil
	}
	return []byte(k), nil
}

// UnmarshalText reads both spellings.
func (k *Kind) UnmarshalText(text []byte) error {
	*k = Kind(text)
	if *k == storedRecover {
		*k = Recover
	}
	return nil
}
