package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"etcdwiz/internal/spec"
)

// Option is a flag of a job's command, or its arguments.
type Option struct {
	// Flag is empty for the arguments. Letter is its short form, if it has one.
	Flag, Letter string
	// Usage is the flag's help, with any placeholder in backquotes. For the arguments it is their pattern, such as [NODE...].
	Usage string
	// Advice is the error for a wrong number of arguments.
	Advice string
	// IsPath means that the value is a file on the laptop. It is kept absolute, since another folder may resume the job.
	IsPath bool
	Value  Value

	// Label, if set, puts the option in the job's dialog.
	Label string
	// Choices are its answers there. A switch without any gets no and yes, and any other option is typed.
	Choices []Choice
	// Hint explains a typed answer, and Placeholder says what an empty one means.
	Hint, Placeholder string
}

// Choice is one answer in a dialog. The first is the default there.
type Choice struct{ Value, Label, Help string }

// SelectedNode, as the Value of a Choice, stands for the member that is selected on the dashboard.
const SelectedNode = "NODE"

// Value reads and writes one field of a job.
type Value interface {
	// Set takes one word of a command line.
	Set(word string) error
	// Words would set it to what it is. There are none for the default.
	Words() []string
}

// IsSwitch reports whether the flag takes no value.
func (o Option) IsSwitch() bool {
	_, is := o.Value.(onOff)
	return is
}

// IsList reports whether the option takes several words.
func (o Option) IsList() bool {
	_, is := o.Value.(list)
	return is
}

// CheckArguments holds the arguments to the pattern in Usage.
func (o Option) CheckArguments(args []string) error {
	isOptional, takesMany := strings.HasPrefix(o.Usage, "["), strings.Contains(o.Usage, "...")
	// A script gives an empty argument when a variable is not set.
	if len(args) == 0 && !isOptional || len(args) > 1 && !takesMany || slices.Contains(args, "") {
		return errors.New(cmp.Or(o.Advice, "an argument is empty"))
	}
	return nil
}

// words is the option's part of a command line.
func (o Option) words() []string {
	var words []string
	for _, word := range o.Value.Words() {
		if o.Flag != "" {
			words = append(words, "--"+o.Flag)
		}
		if !o.IsSwitch() {
			words = append(words, word)
		}
	}
	return words
}

// On is the word that turns a switch on.
const On = "true"

type onOff struct{ field *bool }

func (v onOff) Set(word string) (err error) {
	*v.field, err = strconv.ParseBool(word)
	return err
}

func (v onOff) Words() []string { return wordIf(*v.field, On) }

// text is any word or, if allowed lists some, one of those.
type text struct {
	field   *string
	allowed []string
}

func (v text) Set(word string) error {
	if v.allowed != nil && word != "" && !slices.Contains(v.allowed, word) {
		return errors.New("it takes " + strings.Join(v.allowed, " or "))
	}
	*v.field = word
	return nil
}

func (v text) Words() []string { return wordIf(*v.field != "", *v.field) }

type list struct{ field *[]string }

func (v list) Set(word string) error {
	*v.field = append(*v.field, word)
	return nil
}

func (v list) Words() []string { return *v.field }

// wait is a time such as 30s.
type wait struct {
	field     *time.Duration
	mayBeZero bool
}

func (v wait) Set(word string) error {
	duration, err := time.ParseDuration(word)
	if err != nil || duration < 0 || duration == 0 && !v.mayBeZero {
		return errors.New("it takes a time to wait, such as 30s or 15m")
	}
	*v.field = duration
	return nil
}

func (v wait) Words() []string { return wordIf(*v.field > 0, v.field.String()) }

// lifetime is a time such as 30d.
type lifetime struct{ field *time.Duration }

func (v lifetime) Set(word string) error {
	*v.field = spec.Lifetime(strings.ToLower(word)).Duration()
	if *v.field == 0 {
		return errors.New("it takes hours, days or years, such as 12h or 30d")
	}
	return nil
}

func (v lifetime) Words() []string {
	return wordIf(*v.field > 0, fmt.Sprintf("%.0fh", v.field.Hours()))
}

func wordIf(isSet bool, word string) []string {
	if !isSet {
		return nil
	}
	return []string{word}
}

// pauseOption is for a job that may take the members out of service in turn.
func pauseOption(field *time.Duration) Option {
	return Option{Flag: "pause", Usage: "wait for a `DURATION`, such as 30s, between one member and the next", Value: wait{field: field, mayBeZero: true}}
}
