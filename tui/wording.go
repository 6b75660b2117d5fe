package tui

import (
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/plain"
	"etcdwiz/internal/spec"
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

// roll is the cluster's nodes, by which a text's addresses get their names.
type roll []spec.Node

// at finds the node that has an address.
func (r roll) at(address string) (spec.Node, bool) {
	return lists.Find(r, func(n spec.Node) bool { return n.Address == address })
}

// nameOf is the address itself, unless a node has it.
func (r roll) nameOf(address string) string {
	if node, found := r.at(address); found {
		return node.Name
	}
	return address
}

// named puts each member's name before the first mention of its address, unless the text names it already.
func (r roll) named(text string) string {
	for _, node := range r {
		at := indexOfWord(text, node.Address)
		if at >= 0 && indexOfWord(text, node.Name) < 0 {
			text = text[:at] + node.Name + " (" + node.Address + ")" + text[at+len(node.Address):]
		}
	}
	return text
}

var (
	endsInWord    = regexp.MustCompile(`[\w./@:=[-]$`)
	goesOnAsWords = regexp.MustCompile(`^([\w-]|[.:]\w)`)
)

// indexOfWord finds a name or an address that is no part of a longer one, of a path or of a URL.
func indexOfWord(text, word string) int {
	for from := 0; word != ""; {
		found := strings.Index(text[from:], word)
		if found < 0 {
			break
		}
		at := from + found
		from = at + len(word)
		if !endsInWord.MatchString(text[max(0, at-1):at]) && !goesOnAsWords.MatchString(text[from:]) {
			return at
		}
	}
	return -1
}

// without is the text less a node's name and address, so that what is said of two nodes can be compared.
func without(node spec.Node, text string) string {
	for _, word := range []string{node.Address, node.Name} {
		if word != "" {
			text = strings.ReplaceAll(text, word, "")
		}
	}
	return text
}

// saidOnce joins the sentences that say the same of different members.
func (r roll) saidOnce(sentences []string) []string {
	type saying struct {
		text, gist string
		alsoOf     []string
	}
	var sayings []saying
	for _, text := range sentences {
		node, isOfNode := lists.Find(r, func(n spec.Node) bool { return indexOfWord(text, n.Name) >= 0 })
		gist := without(node, text)
		i := slices.IndexFunc(sayings, func(s saying) bool { return s.gist == gist })
		if isOfNode && i >= 0 {
			sayings[i].alsoOf = append(sayings[i].alsoOf, node.Name)
		} else {
			sayings = append(sayings, saying{text: text, gist: gist})
		}
	}
	return lists.Map(sayings, func(s saying) string { return s.text + likewise(s.alsoOf) })
}

func likewise(names []string) string {
	if names == nil {
		return ""
	}
	return " The same goes for " + facts.Join(names) + "."
}
