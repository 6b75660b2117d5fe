package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseDocument reads the one YAML document in data. Its aliases are safe to follow.
func parseDocument(data []byte) (*yaml.Node, *Problem) {
	var found *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		doc := new(yaml.Node)
		err := documents.Decode(doc)
		switch {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, &Problem{Line: 1, Cause: "the file is empty; it needs version, name and nodes"}
		case errors.Is(err, io.EOF):
			budget := aliasBudget
			if alias := runawayAlias(found, &budget); alias != nil {
				return nil, &Problem{Line: alias.Line, Cause: "this alias repeats too much, or refers to itself; write the values out"}
			}
			return found, nil
		case err != nil:
			return nil, syntaxProblem(err)
		case isNull(doc.Content[0]):
		case found != nil:
			return nil, &Problem{Line: doc.Line, Cause: "a second YAML document starts here; a file describes one cluster"}
		default:
			found = doc
		}
	}
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxHints turn the parser's terms into something to do.
var syntaxHints = []struct{ seen, hint string }{
	{"UTF-", "save the file as UTF-8"},
	{"Unicode", "save the file as UTF-8"},
	{"control characters", "save the file as plain UTF-8 text"},
	{"tab character", "indent with spaces"},
	{"cannot start any token", "indent with spaces rather than tabs, and quote a value that starts with @, % or `"},
	{"unknown escape", "put a value with backslashes in single quotes"},
	{"unknown anchor", "quote a value that starts with *"},
	{"end of stream", "close the quotes"},
	{"", "check the indentation, quotes and brackets here and on the lines nearby"},
}

func syntaxProblem(err error) *Problem {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	p := &Problem{Line: line, Cause: "not valid YAML (" + m[2] + ")"}
	for _, h := range syntaxHints {
		if strings.Contains(m[2], h.seen) {
			p.Cause += "; " + h.hint
			break
		}
	}
	return p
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
	if *budget -= perNode + len(n.Value); *budget < 0 {
		return false
	}
	for _, child := range n.Content {
		if !affordable(child, budget) {
			return false
		}
	}
	return true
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

// entries lists a mapping's own keys, then those that it merges in with << and does not override.
// A merge of anything but mappings stays in the list, as a key that nothing knows.
func entries(mapping *yaml.Node) []entry {
	var own, merged []entry
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		e := entry{mapping.Content[i], mapping.Content[i+1]}
		if e.key.ShortTag() != "!!merge" {
			own = append(own, e)
			continue
		}
		sources := []*yaml.Node{e.value}
		if list := resolve(e.value); list.Kind == yaml.SequenceNode {
			sources = list.Content
		}
		for _, source := range sources {
			if source = resolve(source); source.Kind == yaml.MappingNode {
				merged = append(merged, entries(source)...)
			} else {
				own = append(own, e)
			}
		}
	}
	seen := map[string]bool{}
	for _, e := range own {
		seen[e.name()] = true
	}
	for _, e := range merged {
		if !seen[e.name()] {
			own, seen[e.name()] = append(own, e), true
		}
	}
	return own
}
