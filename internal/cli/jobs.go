package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/snapshot"
	"etcdwiz/internal/spec"
)

// addJobCommand adds the command that shows a job's plan, has it accepted, and runs it.
func (a *app) addJobCommand(root *cobra.Command, job jobs.Job) {
	help, words := job.Help(), strings.Fields(job.Rules().Command)
	cmd := &cobra.Command{
		Use: words[len(words)-1], GroupID: string(help.Group), Short: help.Short, Long: help.Long, Example: help.Example, Args: cobra.NoArgs,
	}
	for _, option := range job.Options() {
		if option.Flag == "" {
			cmd.Use += " " + option.Usage
			cmd.Args = takeArguments(option)
			continue
		}
		flag := cmd.Flags().VarPF(optionFlag{option}, option.Flag, option.Letter, option.Usage)
		if option.IsSwitch() {
			flag.NoOptDefVal = jobs.On
		}
	}
	ch := a.newChange(cmd, job.Rules())
	cmd.RunE = a.withCluster(func(ctx context.Context, e *engine.Engine, c *spec.Cluster, _ []string) error {
		return ch.run(ctx, e, c, job)
	})
	parent, _, _ := root.Find(words[:len(words)-1])
	parent.AddCommand(cmd)
}

// takeArguments holds the arguments to the option's pattern, and sets the option from them.
func takeArguments(option jobs.Option) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if err := option.CheckArguments(args); err != nil {
			return err
		}
		for _, arg := range args {
			if err := (optionFlag{option}).Set(arg); err != nil {
				return err
			}
		}
		return nil
	}
}

// optionFlag is an option as package pflag wants it.
type optionFlag struct{ jobs.Option }

func (f optionFlag) Set(word string) error {
	if f.IsPath && snapshot.IsFile(word) {
		word = absolute(word)
	}
	return f.Value.Set(word)
}

func (f optionFlag) String() string { return strings.Join(f.Value.Words(), ",") }

func (f optionFlag) Type() string {
	switch {
	case f.IsSwitch():
		return "bool"
	case f.IsList():
		// Completion offers such a flag again after it was given.
		return "stringArray"
	}
	return "string"
}

// absolute leaves a path as it is if the working folder is gone.
func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}
