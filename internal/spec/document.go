package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lists"
)

// parseDocument reads the one YAML document in text. Its aliases are safe to follow.
func parseDocument(text []byte) (*yaml.Node, *Problem) {
	// With CRLF the parser ties some comments to the wrong line.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	docs, err := documents(text)
	switch {
	case err != nil:
		return nil, syntaxProblem(text, err)
	case len(docs) == 0:
		return nil, &Problem{Line: 1, Cause: "the file is empty; it needs version, name and nodes"}
	case len(docs) > 1:
		return nil, &Problem{Line: docs[1].Line, Cause: "a second YAML document starts here; a file describes one cluster"}
	}
	budget := aliasBudget
	if alias := runawayAlias(docs[0], &budget); alias != nil {
		return nil, &Problem{Line: alias.Line, Cause: "this alias repeats too much, or refers to itself; write the values out"}
	}
	return docs[0], nil
}

// documents returns the documents in text that are not empty.
func documents(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		doc := new(yaml.Node)
		if err := stream.Decode(doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if !isNull(doc.Content[0]) {
			docs = append(docs, doc)
		}
	}
}

type syntaxHint struct{ seen, advice string }

// syntaxHints turn the parser's terms, or what pasting has left on the line, into something to do.
// The last fits any error.
var syntaxHints = []syntaxHint{
	{"```", "remove the ``` lines, which are Markdown"},
	{"\u00a0", "replace the no-break spaces (U+00A0) with plain ones"},
	{"UTF-", "save the file as UTF-8"},
	{"invalid Unicode character", "save the file as UTF-8"},
	{"control characters", "save the file as plain UTF-8 text"},
	{"tab character", "indent with spaces"},
	{"cannot start any token", "indent with spaces rather than tabs, and quote a value that starts with @, % or `"},
	{"hexdecimal", "put a value with backslashes in single quotes"},
	{"unknown escape", "put a value with backslashes in single quotes"},
	{"unknown anchor", "quote a value that starts with *"},
	{"end of stream", "close the quotes"},
	{"", "check the indentation, quotes and brackets here and on the lines nearby"},
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxProblem places err on the first line by which the text has gone wrong in that way. The
// parser itself names no line for some errors, and the start of the enclosing block for others.
func syntaxProblem(text []byte, err error) *Problem {
	lines := slices.Collect(bytes.Lines(text))
	cause := errorPrefix.ReplaceAllString(err.Error(), "")
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, early := documents(slices.Concat(lines[:i+1]...))
		return early != nil && early.Error() == err.Error()
	})
	// The parser may notice a bad line only on the next.
	seen := cause + string(slices.Concat(lines[max(0, line-2):line]...))
	hint := slices.IndexFunc(syntaxHints, func(h syntaxHint) bool { return strings.Contains(seen, h.seen) })
	return &Problem{Line: line, Cause: "not valid YAML (" + cause + "); " + syntaxHints[hint].advice}
}

// aliasBudget is about how many bytes all of a file's aliases may stand for.
const aliasBudget = MaxBytes

// runawayAlias returns the alias at which the budget runs out, if any.
func runawayAlias(n *yaml.Node, budget *int) *yaml.Node {
	if n.Kind == yaml.AliasNode && !affordable(n, budget) {
		return n
	}
	for _, child := range n.Content {
		if alias := runawayAlias(child, budget); alias != nil {
			return alias
		}
	}
	return nil
}

func affordable(n *yaml.Node, budget *int) bool {
	const perNode = 16
	n = resolve(n)
	*budget -= perNode + len(n.Value)
	return *budget >= 0 && lists.All(n.Content, func(child *yaml.Node) bool { return affordable(child, budget) })
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// entry is one key of a mapping, and its value.
type entry struct{ key, value *yaml.Node }

// name is the key in the one spelling that counts.
func (e entry) name() string { return strings.ToLower(resolve(e.key).Value) }

// ownEntries lists a mapping's keys as they are written.
func ownEntries(mapping *yaml.Node) (own []entry) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		own = append(own, entry{mapping.Content[i], mapping.Content[i+1]})
	}
	return own
}

// entries lists a mapping's own keys, then those that it merges in with << and does not override.
// A merge of anything but mappings stays in the list, as a key that nothing knows.
func entries(mapping *yaml.Node) []entry {
	return appendEntries(nil, mapping, map[string]*yaml.Node{})
}

// appendEntries adds the keys of mapping, but for those that setBy gives to another mapping.
func appendEntries(all []entry, mapping *yaml.Node, setBy map[string]*yaml.Node) []entry {
	var merged []*yaml.Node
	for _, e := range ownEntries(mapping) {
		if sources, ok := e.merges(); ok {
			merged = append(merged, sources...)
		} else if by := setBy[e.name()]; by == nil || by == mapping {
			all, setBy[e.name()] = append(all, e), mapping
		}
	}
	for _, source := range merged {
		// A copy, so that a mapping merged twice does not seem to repeat its keys.
		all = appendEntries(all, new(*resolve(source)), setBy)
	}
	return all
}

// merges returns the mappings that the entry merges in, if that is what it does.
func (e entry) merges() ([]*yaml.Node, bool) {
	if e.key.ShortTag() != "!!merge" {
		return nil, false
	}
	sources := []*yaml.Node{e.value}
	if list := resolve(e.value); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	return sources, lists.All(sources, func(n *yaml.Node) bool { return resolve(n).Kind == yaml.MappingNode })
}
