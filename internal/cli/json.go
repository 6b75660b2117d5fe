package cli

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/facts"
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
	Problems []problemJSON `json:"problems,omitempty"`
}

type problemJSON struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Key   string `json:"key"`
	Cause string `json:"cause"`
}

func (o *outcome) fail(err error) {
	o.Error = err.Error()
	if findings, ok := errors.AsType[facts.Findings](err); ok {
		o.add(findings)
	}
	problems, _ := errors.AsType[spec.Problems](err)
	for _, p := range problems {
		o.Problems = append(o.Problems, problemJSON(p))
	}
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
