package plain

import (
	"regexp"
	"slices"
	"strings"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/lists"
	"etcdwiz/internal/spec"
)

// Nodes are a cluster's nodes. They turn the addresses in a text into names.
type Nodes []spec.Node

// At finds the node that has an address.
func (nodes Nodes) At(address string) (spec.Node, bool) {
	return lists.Find(nodes, func(n spec.Node) bool { return n.Address == address })
}

// NameOf is the address itself, unless a node has it.
func (nodes Nodes) NameOf(address string) string {
	if node, found := nodes.At(address); found {
		return node.Name
	}
	return address
}

// Named puts each member's name before the first mention of its address, unless the text names it already.
func (nodes Nodes) Named(text string) string {
	for _, node := range nodes {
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

// without removes a node's name and address from a text, so that what is said of two nodes can be compared.
func without(node spec.Node, text string) string {
	text = strings.ReplaceAll(text, node.Address, "")
	if node.Name == "" || !strings.Contains(text, node.Name) {
		return text
	}
	// A short name may also be a part of other words.
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(node.Name)+`\b`).ReplaceAllString(text, "")
}

// SaidOnce joins the sentences that say the same of different members.
func (nodes Nodes) SaidOnce(sentences []string) []string {
	type saying struct {
		text, gist string
		alsoOf     []string
	}
	var sayings []saying
	for _, text := range sentences {
		node, isOfNode := lists.Find(nodes, func(n spec.Node) bool { return indexOfWord(text, n.Name) >= 0 })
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
