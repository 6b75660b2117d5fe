package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

func withSubcommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, withSubcommands(sub)...)
	}
	return all
}

// manual holds the README and the pages, by file name.
func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Base(path)] = string(text)
	}
	return pages
}

func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

var commandLine = regexp.MustCompile(`(?m)(?:^ *|\()etcdwiz( [^#>|)&\n]*|$)`)

// parses checks the flags and arguments of each call of etcdwiz in some shell code, and counts the calls.
func parses(t *testing.T, code string) int {
	calls := commandLine.FindAllStringSubmatch(code, -1)
	for _, call := range calls {
		cmd, args, err := newSession(t).commands().Find(strings.Fields(call[1]))
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil {
			t.Errorf("etcdwiz%s: %v", call[1], err)
		}
	}
	return len(calls)
}

func TestEveryCommandHasExamplesAndDocs(t *testing.T) {
	pages, whole := manual(t), ""
	for _, page := range pages {
		whole += page
	}
	for _, cmd := range withSubcommands(newSession(t).commands()) {
		path := cmd.CommandPath()
		if !strings.Contains(cmd.Example, path) || parses(t, cmd.Example) == 0 {
			t.Errorf("%s needs an Example that runs it", path)
		}
		status, help, _ := execute(t, strings.TrimPrefix(path, "etcdwiz")+" --help")
		if status != exitDone || !strings.Contains(help, "Examples:") {
			t.Errorf("%s: status %d, help:\n%s", path, status, help)
		}
		if strings.HasPrefix(path, "etcdwiz completion ") {
			continue
		}
		if name := strings.TrimPrefix(path, "etcdwiz "); !strings.Contains(pages["commands.md"], "`"+name) {
			t.Errorf("docs/commands.md must have `%s` in backquotes, with no \"etcdwiz\" before it", name)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !strings.Contains(whole, "--"+f.Name) && (f.Shorthand == "" || !strings.Contains(whole, "`-"+f.Shorthand)) {
				t.Errorf("the manual lacks %s --%s", path, f.Name)
			}
		})
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	calls := 0
	for _, page := range manual(t) {
		for _, code := range blocks(page, "sh") {
			calls += parses(t, code)
		}
	}
	if calls < 10 {
		t.Errorf("found only %d calls", calls)
	}
}

// An example that shows a few keys is laid over the least file that there can be.
func TestTheManualsFilesRender(t *testing.T) {
	examples := map[string][]string{}
	for name, page := range manual(t) {
		if found := blocks(page, "yaml"); found != nil {
			examples[name] = found
		}
	}
	if len(examples["cluster-yaml.md"]) == 0 {
		t.Fatal("found no example")
	}
	for name, found := range examples {
		for _, example := range found {
			t.Run(name, func(t *testing.T) {
				if !strings.HasPrefix(example, "version:") {
					example = clusterFile + example
				}
				var file struct{ Nodes []struct{ Name string } }
				if err := yaml.Unmarshal([]byte(example), &file); err != nil {
					t.Fatal(err)
				}
				inFolderWith(t, map[string]string{"cluster.yaml": example})
				status, _, stderr := execute(t, "render --out out")
				if rendered, _ := os.ReadDir("out"); status != exitDone || len(rendered) != len(file.Nodes) {
					t.Errorf("status %d and %d nodes: %s", status, len(rendered), stderr)
				}
			})
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\((?:docs/)?([\w-]+\.md)?(#[\w-]+)?\)`).FindAllStringSubmatch(page, -1) {
			target := page
			if link[1] != "" {
				target = pages[link[1]]
			}
			anchors := strings.NewReplacer("# ", "#", " ", "-", "'", "", "`", "", ",", "", ".", "").Replace(strings.ToLower(target))
			if target == "" || !strings.Contains(anchors, link[2]+"\n") {
				t.Errorf("%s has the dead link %s", name, link[0])
			}
		}
		if name != "README.md" && !strings.Contains(pages["README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not lead to %s", name)
		}
	}
}

func TestCompletion(t *testing.T) {
	inFolderWith(t, map[string]string{"cluster.yaml": clusterFile, "other.yaml": strings.ReplaceAll(clusterFile, "etcd", "m"), "bad.yaml": "{"})
	const files, noFiles, folders = ":0", ":4", ":16"
	for line, want := range map[string]string{
		"logs":                          "etcd1 etcd2 " + noFiles,
		"logs -f other.yaml":            "m1 m2 " + noFiles,
		"logs -f bad.yaml":              noFiles,
		"logs etcd1":                    noFiles,
		"restart etcd1":                 "etcd2 " + noFiles,
		"recover --fenced":              "etcd1 etcd2 " + noFiles,
		"destroy --confirm":             noFiles,
		"apply":                         noFiles,
		"apply -f":                      files,
		"restore":                       files,
		"render --out":                  folders,
		"dns --format":                  "bind dnsmasq " + noFiles,
		"certs rotate-ca --stop-after ": "trust leaves " + noFiles,
	} {
		t.Run(line, func(t *testing.T) {
			s := newSession(t)
			status := s.run(s.ctx, append(strings.Fields(cobra.ShellCompRequestCmd+" "+line), ""))
			if got := strings.Join(strings.Fields(s.out.String()), " "); status != exitDone || got != want {
				t.Errorf("%q: status %d and %q, want %q", line, status, got, want)
			}
		})
	}
	_, offered, _ := execute(t, cobra.ShellCompRequestCmd+" plan --skip-check c")
	if !strings.Contains(offered, "clock") {
		t.Errorf("the checks offered are %q", offered)
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		t.Run(shell, func(t *testing.T) {
			if status, script, _ := execute(t, "completion "+shell); status != exitDone || !strings.Contains(script, cobra.ShellCompRequestCmd) {
				t.Errorf("%s: status %d and %q", shell, status, script)
			}
		})
	}
}

func TestVersion(t *testing.T) {
	_, line, _ := execute(t, "version")
	_, flag, _ := execute(t, "--version")
	status, object, _ := execute(t, "version --json")
	var report versionJSON
	if err := json.Unmarshal([]byte(object), &report); err != nil || status != exitDone || report.Go != runtime.Version() || report.String() != line || flag != line {
		t.Errorf("status %d, %v: %q, %q and %s", status, err, line, flag, object)
	}
}
