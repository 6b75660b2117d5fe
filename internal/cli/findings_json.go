package cli

import (
	"slices"

	"etcdwiz/internal/checkname"
	"etcdwiz/internal/facts"
	"etcdwiz/internal/shell"
)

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
