// Package jobs has one type for each job that changes a cluster. A job's fields are its options.
// Its command, its flags, its dialog and its mention in advice all derive from that type.
package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"etcdwiz/internal/lists"
)

// Job is what the operator asked for. It is a pointer to one of this package's structs.
type Job interface {
	Rules() Rules
	Help() Help
	// Options are bound to the job's fields, in the order in which a command line gives them.
	Options() []Option
}

// Help is how a job is offered on the command line and in the dashboard's menu.
type Help struct {
	// Group is the heading in the list of commands. It is empty for a subcommand.
	Group                Group
	Short, Long, Example string
	// Title names the job on the screens. MenuLine is its description in the menu, and Intro is its dialog's question.
	Title, MenuLine, Intro string
}

// Group is a heading in the list of commands.
type Group string

const (
	Building   Group = "Build and change:"
	Upkeep     Group = "Keep running:"
	Recovering Group = "Back up and recover:"
)

// makers has a function for each job that makes it, with no option set. Each job's file adds its own.
var makers []func() Job

func register(newJob func() Job) { makers = append(makers, newJob) }

// All returns one of each job that has a command of its own.
func All() []Job {
	return lists.Map(makers, func(newJob func() Job) Job { return newJob() })
}

// New returns the job of that kind, with no option set.
func New(kind Kind) Job {
	for _, job := range append(All(), &bootstrap{}, &Mend{}, &NoteIssued{}) {
		if job.Rules().Kind == kind {
			return job
		}
	}
	return &unknown{kind}
}

// unknown is a job that only a newer etcdwiz knows.
type unknown struct{ kind Kind }

func (j *unknown) Rules() Rules    { return Rules{Kind: j.kind, Command: string(j.kind)} }
func (*unknown) Help() Help        { return Help{} }
func (*unknown) Options() []Option { return nil }

// Args is the command line that asks for the job, without "etcdwiz".
func Args(job Job) []string {
	return append(strings.Fields(job.Rules().Command), lists.FlatMap(job.Options(), Option.words)...)
}

// SetArgs gives a job the options of a command line that follows its command. It is the reverse of Args.
func SetArgs(job Job, args []string) error {
	var arguments []string
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		flag, value, hasValue := "", word, true
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
			flag, value, hasValue = strings.Cut(name, "=")
		} else {
			arguments = append(arguments, word)
		}
		option, isKnown := lists.Find(job.Options(), func(o Option) bool { return o.Flag == flag })
		switch {
		case !isKnown:
			return fmt.Errorf("%s does not take %s", job.Rules().Command, word)
		case hasValue:
		case option.IsSwitch():
			value = On
		case len(args) == 0:
			return fmt.Errorf("%s needs a value", word)
		default:
			value, args = args[0], args[1:]
		}
		if err := option.Value.Set(value); err != nil {
			return fmt.Errorf("%s: %w", word, err)
		}
	}
	if option, takesAny := lists.Find(job.Options(), func(o Option) bool { return o.Flag == "" }); takesAny {
		return option.CheckArguments(arguments)
	}
	return nil
}

// Command is the whole command line that asks for the job, for messages.
func Command(job Job) string { return "etcdwiz " + strings.Join(Args(job), " ") }

// Encode gives the job as the state folder keeps it: its fields, and its Kind beside them.
func Encode(job Job) ([]byte, error) {
	text, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	fields["Kind"], err = json.Marshal(job.Rules().Kind)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Decode is the reverse of Encode.
func Decode(text []byte) (Job, error) {
	var head struct{ Kind Kind }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, err
	}
	if head.Kind == "" {
		return nil, errors.New("the job has no kind")
	}
	job := New(head.Kind)
	return job, json.Unmarshal(text, job)
}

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
