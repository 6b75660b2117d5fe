package jobs

import "cmp"

// Kind names a job in the journal, the history and the state folder. Each job's file declares its own.
type Kind string

// KindOf is empty for no job.
func KindOf(job Job) Kind {
	if job == nil {
		return ""
	}
	return job.Rules().Kind
}

// Rules are those of the job with no option set.
func (k Kind) Rules() Rules { return New(k).Rules() }

// Noun names the job in a sentence, as in "A recovery is unfinished".
func (k Kind) Noun() string { return cmp.Or(k.Rules().Noun, string(k)) }

// FinishedBy is the job that goes on with this one, once the journal says that it is unfinished.
func (k Kind) FinishedBy() Kind { return cmp.Or(k.Rules().FinishedBy, k) }

// Command is the whole command line of the job, for messages.
func (k Kind) Command() string { return Command(New(k)) }

// Refounds reports whether the job founds the cluster anew.
func (k Kind) Refounds() bool { return k.Rules().Refounds }

// Reminder says that the job is unfinished.
func (k Kind) Reminder() string {
	return "A " + k.Noun() + " is unfinished. Run " + k.FinishedBy().Command() + " to finish it."
}

// storedRecover is how format 1 of the journal spells RecoverKind.
const storedRecover = "recovery"

// MarshalText gives the spelling that the journal uses.
func (k Kind) MarshalText() ([]byte, error) {
	if k == RecoverKind {
		return []byte(storedRecover), nil
	}
	return []byte(k), nil
}

// UnmarshalText reads both spellings.
func (k *Kind) UnmarshalText(text []byte) error {
	*k = Kind(text)
	if *k == storedRecover {
		*k = RecoverKind
	}
	return nil
}
