package cli

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
	"etcdwiz/internal/spec"
)

// jsonObject is the one object that a command prints under --json. The command fills it as it
// goes, and it is printed however the command ends. Each embeds outcome.
type jsonObject interface {
	fail(error)
	nameFile(file string)
}

// outcome holds the fields that any command adds when it has something to warn of, or fails.
type outcome struct {
	Error    string        `json:"error,omitempty"`
	Findings []findingJSON `json:"findings,omitempty"`
	Problems spec.Problems `json:"problems,omitempty"`
}

func (o *outcome) fail(err error) {
	o.Error = err.Error()
	if findings, ok := errors.AsType[facts.Findings](err); ok {
		o.add(findings)
	}
	o.Problems, _ = errors.AsType[spec.Problems](err)
}

func (o *outcome) add(findings facts.Findings) {
	o.Findings = append(o.Findings, findingsJSON(findings)...)
}

func (o *outcome) nameFile(file string) { nameFile(o.Findings, file) }

// withJSON gives cmd the --json flag, under which it prints object.
func (a *app) withJSON(cmd *cobra.Command, object jsonObject) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object on standard output")
	if a.objects == nil {
		a.objects = map[*cobra.Command]jsonObject{}
	}
	a.objects[cmd] = object
	return cmd
}

func (a *app) printJSON(cmd *cobra.Command, err error) error {
	object, ok := a.objects[cmd]
	if !ok {
		object = &outcome{}
	}
	if err != nil {
		object.fail(err)
	}
	if a.file != spec.DefaultFile {
		object.nameFile(a.file)
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	if !a.events {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(object)
}

// asksForJSON looks for the flag in a command line that could not be parsed.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		flag := strings.TrimSuffix(arg, "=true")
		return flag == "--json" || flag == "--events"
	})
}

type findingJSON struct {
	Check    checkname.Name `json:"check"`
	Severity facts.Severity `json:"severity"`
	Address  string         `json:"address"`
	Summary  string         `json:"summary"`
	Evidence []string       `json:"evidence"`
	Fix      string         `json:"fix"`
	Commands []commandJSON  `json:"commands"`
	Waived   bool           `json:"waived,omitempty"`
}

type commandJSON struct {
	// Address is left out for a command that runs on the laptop.
	Address string     `json:"address,omitempty"`
	Command shell.Code `json:"command"`
	// args are etcdwiz's, if the command is a run of it.
	args []string
}

func findingsJSON(findings facts.Findings) []findingJSON {
	list := []findingJSON{}
	for _, f := range findings {
		commands := []commandJSON{}
		for _, c := range f.Fix.Commands() {
			if c.Args != nil {
				commands = append(commands, ownCommand(c.Args))
			} else {
				commands = append(commands, commandJSON{Address: c.Address, Command: c.Script})
			}
		}
		list = append(list, findingJSON{
			Check: f.Check, Severity: f.Severity, Address: f.Address, Summary: f.Summary,
			Evidence: append([]string{}, f.Evidence...), Fix: f.Fix.String(), Commands: commands, Waived: f.Waived,
		})
	}
	return list
}

func ownCommand(args []string) commandJSON {
	return commandJSON{Command: shell.Format("etcdwiz %s", args), args: args}
}

// nameFile adds -f to the runs of etcdwiz. Without it they would work on another cluster's file.
func nameFile(findings []findingJSON, file string) {
	for _, f := range findings {
		for i, c := range f.Commands {
			if c.args != nil {
				f.Commands[i] = ownCommand(slices.Concat([]string{"-f", file}, c.args))
			}
		}
	}
}
