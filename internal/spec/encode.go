package spec

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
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
	for i := 0; i+1 < len(written.Content); i += 2 {
		e := entry{written.Content[i], written.Content[i+1]}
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
	for _, e := range entries(mapping) {
		if e.name() == name {
			return e.value
		}
	}
	return nil
}

// hasKey is true for a mapping's own keys, and false for those it merges in.
func hasKey(mapping *yaml.Node, name string) bool {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if (entry{key: mapping.Content[i]}).name() == name {
			return true
		}
	}
	return false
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
		children = nil
		for _, e := range entries(&out) {
			children = append(children, e.key, e.value)
		}
	}
	out.Anchor, out.Content = "", nil
	for _, child := range children {
		out.Content = append(out.Content, expand(child))
	}
	return &out
}
