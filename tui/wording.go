package tui

import (
	"regexp"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/plain"
)

// advisedCommands begin the commands that the engine's advice names. The list of operations takes each of them.
const advisedCommands = "adopt|apply|backup|certs|ctl|defrag|destroy|dns|doctor|drain|env|history|logs|plan|reboot|recover|replace|restart|restore|state|status|usage|users"

var rewordings = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`\betcdwiz (` + advisedCommands + `)\b`), ":$1"},

	// These are how Go's libraries word their errors.
	{regexp.MustCompile(`(dial tcp: )?lookup (\S+)( on \S+)?: (no such host|server misbehaving|Temporary failure in name resolution)`), "the name $2 does not resolve"},
	{regexp.MustCompile(`(dial tcp: )?lookup (\S+)( on \S+)?: [^.]*(\.\d[^.]*)*(connection refused|network is unreachable|i/o timeout)`), "no name server answers about $2"},
	{regexp.MustCompile(`(dial|read|write) (tcp|udp) \S+: ((connect|read|write): )?`), ""},
	{regexp.MustCompile(`rpc error: code = \w+ desc = |etcdserver: `), ""},
	{regexp.MustCompile(`context deadline exceeded|i/o timeout`), "no answer came in time"},
	{regexp.MustCompile(`: (unexpected )?EOF\b`), ": the other end closed the connection"},
	{regexp.MustCompile(`\b(open|stat|lstat|read) (\S+): no such file or directory`), "$2 does not exist"},
	{regexp.MustCompile(`\b(open|stat|lstat|read|mkdir) (\S+): permission denied`), "you have no permission for $2"},
	{regexp.MustCompile(`\b(open|read) (\S+): is a directory`), "$2 is a folder"},
}

// onScreens readies the engine's words for a screen. A command becomes what is typed here for it: "etcdwiz defrag" is ":defrag".
func onScreens(text string) string {
	text = facts.Printable(text)
	for _, r := range rewordings {
		text = r.pattern.ReplaceAllString(text, r.words)
	}
	return text
}

// sentence is an error's text on one line, worded to stand alone.
func sentence(text string) string { return plain.Sentence(clean(onScreens(text))) }
