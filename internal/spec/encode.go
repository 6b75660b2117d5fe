package spec

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lists"
)

// Encode gives the file's content. For a cluster that was read from a file it keeps the
// comments, the order and the spelling of everything that has not changed since.
func (c *Cluster) Encode() ([]byte, error) {
	want, err := c.tree()
	if err != nil {
		return nil, err
	}
	if c.text == nil {
		return marshal(want)
	}
	if encodes(c.text, want) {
		return bytes.Clone(c.text), nil
	}
	read, problems := decode(c.Path, c.text)
	if read == nil {
		return nil, problems
	}
	was, err := read.tree()
	if err != nil {
		return nil, err
	}
	// An edit to an anchored value would reach its aliases too. Only then are they written out.
	for _, prepare := range []func(*yaml.Node) *yaml.Node{untagMerges, expand} {
		doc, _ := parseDocument(c.text)
		doc = prepare(doc)
		doc.Content[0] = patch(doc.Content[0], was, want)
		text, err := marshal(doc)
		if err != nil {
			continue
		}
		for _, candidate := range [][]byte{relayout(text, c.text, squeeze), relayout(text, c.text, squeezeIndented), text} {
			if encodes(candidate, want) {
				return candidate, nil
			}
		}
	}
	return nil, errors.Join(errors.New("the change cannot be written into "+c.Path), c.Validate())
}

// MarshalYAML writes the options as a mapping, in their order.
func (o Options) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, option := range o {
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: option.Value}
		// Values are read as text, so numbers need no quotes; what would read as nothing does.
		if tag := value.ShortTag(); tag != "!!int" && tag != "!!float" && tag != "!!bool" {
			value.Tag = "!!str"
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: option.Name}, value)
	}
	return mapping, nil
}

// tree is the cluster as YAML, in its one normal spelling.
func (c *Cluster) tree() (*yaml.Node, error) {
	normal := *c
	normal.Nodes = slices.Clone(c.Nodes)
	normal.normalize()
	tree := new(yaml.Node)
	return tree, tree.Encode(&normal)
}

// encodes reports whether reading text gives the cluster in want.
func encodes(text []byte, want *yaml.Node) bool {
	c, problems := decode("", text)
	if len(problems) > 0 {
		return false
	}
	got, err := c.tree()
	return err == nil && equal(got, want)
}

func marshal(n *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(n), encoder.Close())
	return text.Bytes(), err
}

func equal(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, equal)
}

// patch makes the change from was to want in written, the node as the file has it.
func patch(written, was, want *yaml.Node) *yaml.Node {
	switch {
	case equal(was, want):
		return written
	case written.Kind == yaml.MappingNode && want.Kind == yaml.MappingNode:
		patchMapping(written, was, want)
		return written
	case written.Kind == yaml.SequenceNode && want.Kind == yaml.SequenceNode:
		patchList(written, was, want)
		return written
	}
	fresh := *want
	if fresh.Kind == yaml.MappingNode && written.LineComment != "" {
		fresh.Style = yaml.FlowStyle // A block has no line of its own to keep the comment on.
	}
	fresh.HeadComment, fresh.LineComment, fresh.FootComment = written.HeadComment, written.LineComment, written.FootComment
	return &fresh
}

func patchMapping(written, was, want *yaml.Node) {
	var content []*yaml.Node
	orphan := ""
	for _, e := range ownEntries(written) {
		before, after := lookup(was, e.name()), lookup(want, e.name())
		if before != nil && after == nil {
			if len(content) == 0 {
				orphan = cmp.Or(orphan, e.key.HeadComment) // It may well be the file's heading.
			}
			continue
		}
		if after != nil {
			e.value = patch(e.value, cmp.Or(before, &yaml.Node{}), after)
		}
		content = append(content, e.key, e.value)
	}
	for _, e := range entries(want) {
		if before := lookup(was, e.name()); !hasKey(written, e.name()) && (before == nil || !equal(before, e.value)) {
			content = append(content, e.key, e.value)
		}
	}
	if len(content) > 0 {
		content[0].HeadComment = cmp.Or(content[0].HeadComment, orphan)
	}
	written.Content = content
}

// patchList pairs items by name or else by address, so that comments follow their node when
// others come and go.
func patchList(written, was, want *yaml.Node) {
	content := slices.Clone(want.Content)
	taken := map[int]bool{}
	for i, item := range want.Content {
		j := slices.IndexFunc(was.Content, func(old *yaml.Node) bool { return identity(old, "name") == identity(item, "name") })
		if j < 0 {
			j = slices.IndexFunc(was.Content, func(old *yaml.Node) bool { return identity(old, "address") == identity(item, "address") })
		}
		if j >= 0 && !taken[j] {
			content[i], taken[j] = patch(written.Content[j], was.Content[j], item), true
		}
	}
	written.Content = content
}

func identity(item *yaml.Node, key string) string { return cmp.Or(lookup(item, key), item).Value }

func lookup(mapping *yaml.Node, name string) *yaml.Node {
	e, _ := lists.Find(entries(mapping), func(e entry) bool { return e.name() == name })
	return e.value
}

// hasKey is true for a mapping's own keys, and false for those it merges in.
func hasKey(mapping *yaml.Node, name string) bool {
	return slices.ContainsFunc(ownEntries(mapping), func(e entry) bool { return e.name() == name })
}

// untagMerges keeps the encoder from writing << as "!!merge <<".
func untagMerges(n *yaml.Node) *yaml.Node {
	if n.Tag == "!!merge" {
		n.Tag = ""
	}
	for _, child := range n.Content {
		untagMerges(child)
	}
	return n
}

// expand copies a tree with every alias and merge written out.
func expand(n *yaml.Node) *yaml.Node {
	out := *resolve(n)
	out.HeadComment, out.LineComment, out.FootComment = n.HeadComment, n.LineComment, n.FootComment
	children := out.Content
	if out.Kind == yaml.MappingNode {
		children = lists.FlatMap(entries(&out), func(e entry) []*yaml.Node { return []*yaml.Node{e.key, e.value} })
	}
	out.Anchor, out.Content = "", lists.Map(children, expand)
	return &out
}

// relayout gives the lines of fresh that are also in old their old spacing, the blank lines before
// them, and old's line ends, all of which the YAML encoder drops. Two lines are the same if their
// keys are. The result may mean something else, so the caller must check it.
func relayout(fresh, old []byte, key func(line string) string) []byte {
	written := map[string][]string{}
	gap := ""
	for line := range strings.Lines(strings.ReplaceAll(string(old), "\r\n", "\n")) {
		if strings.TrimSpace(line) == "" {
			gap += "\n"
			continue
		}
		written[key(line)] = append(written[key(line)], gap+strings.TrimSuffix(line, "\n")+"\n")
		gap = ""
	}
	var out []byte
	for line := range strings.Lines(string(fresh)) {
		if same := written[key(line)]; len(same) > 0 {
			out, written[key(line)] = append(out, same[0]...), same[1:]
		} else if line != "\n" {
			out = append(out, line...)
		}
	}
	if bytes.Contains(old, []byte("\r\n")) {
		return bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), "") }

func squeezeIndented(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " "))] + squeeze(line)
}
