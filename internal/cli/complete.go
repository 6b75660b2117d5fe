package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/jobs"
	"etcdwiz/internal/spec"
	"etcdwiz/render"
)

// teachCompletion tells the shell what each argument and flag below cmd takes. It goes by their
// placeholders in the help, so a new NODE or FILE completes with no more said.
func (a *app) teachCompletion(cmd *cobra.Command) {
	if cmd.HasParent() {
		use := strings.Fields(cmd.Use)
		last := use[len(use)-1]
		complete := a.completerOf(strings.Trim(last, "[.]"))
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && !strings.Contains(last, "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			words, directive := complete(cmd, args, typed)
			return slices.DeleteFunc(words, func(w string) bool { return slices.Contains(args, w) }), directive
		}
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(f); placeholder != "" {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, a.completerOf(placeholder)) // It fails only for an unknown flag.
		}
	})
	for _, sub := range cmd.Commands() {
		a.teachCompletion(sub)
	}
}

// completerOf never offers the cluster's name, which is asked for so that it must be typed.
func (a *app) completerOf(placeholder string) cobra.CompletionFunc {
	oneOf := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	switch placeholder {
	case "FILE", "KEY", "SOURCE":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "NODE":
		return a.nodeNames
	case "CHECK":
		return oneOf(engine.Waivable()...)
	case "PHASE":
		return oneOf(string(jobs.Trusted), string(jobs.Swapped))
	case "SERVER":
		return oneOf(string(render.BIND), string(render.Dnsmasq))
	case "FORMAT":
		return oneOf(envFormats...)
	}
	return cobra.NoFileCompletions
}

func (a *app) nodeNames(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if c, err := spec.Load(a.file); err == nil {
		names = c.NodeNames()
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// addCompletionCommand adds cobra's own to root, with examples.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short, cmd.Example = "Print the completion script for a shell", ""
	cmd.Long = "Print the script that completes commands, flags, node names and checks."
	// Cobra's own answers an unknown shell with its help and success, and the help would be sourced.
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		return usagef("Name a shell: bash, zsh, fish or powershell.")
	}
	for _, shell := range cmd.Commands() {
		shell.Short = "Print the completion script for " + shell.Name()
		shell.Example = "  " + map[string]string{
			"bash":       "source <(etcdwiz completion bash)",
			"zsh":        `etcdwiz completion zsh > "${fpath[1]}/_etcdwiz"`,
			"fish":       "etcdwiz completion fish > ~/.config/fish/completions/etcdwiz.fish",
			"powershell": "etcdwiz completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+shell.Example, "\n")
	}
}
