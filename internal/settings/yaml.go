package settings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// parseYAML reads a --config-file into flag names, and says which keys etcd would ignore or
// choke on.
func parseYAML(source Source, v Version) (List, []Flaw) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source.Text), &doc); err != nil {
		return nil, []Flaw{{Kind: BadFile, Setting: Setting{Origin: source.Path}, Detail: err.Error()}}
	}
	r := yamlReader{path: source.Path, version: v, flags: Flags(v)}
	for _, top := range doc.Content {
		r.mapping("", top)
	}
	return r.list, r.flaws
}

type yamlReader struct {
	path    string
	version Version
	flags   []Flag
	list    List
	flaws   []Flaw
}

func (r *yamlReader) mapping(prefix string, node *yaml.Node) {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		s := Setting{strings.TrimSuffix(prefix, "."), "", at(r.path, node.Line)}
		r.flaws = append(r.flaws, Flaw{Kind: BadFile, Setting: s, Detail: cmp.Or(s.Name, "the file") + ` must hold "key: value" lines`})
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		name, value := node.Content[i].Value, node.Content[i+1]
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		s := Setting{prefix + name, value.Value, at(r.path, node.Content[i].Line)}
		// etcd reads the file through encoding/json, which ignores the letter case of keys.
		key := strings.ToLower(s.Name)
		known := slices.IndexFunc(r.flags, func(f Flag) bool { return f.Key(r.version) == key })
		switch {
		case value.Tag == "!!null" || value.Kind == yaml.ScalarNode && value.Value == "":
		case known >= 0 && !strings.Contains(name, "."):
			r.value(r.flags[known], s, value)
		case slices.ContainsFunc(r.flags, func(f Flag) bool { return strings.HasPrefix(f.Key(r.version), key+".") }):
			r.mapping(key+".", value)
		default:
			meant, _ := Lookup(name, r.version)
			r.flaws = append(r.flaws, Flaw{Kind: UnknownKey, Setting: s, Other: Setting{Name: meant.Name}, Detail: meant.Key(r.version)})
		}
	}
}

func (r *yamlReader) value(flag Flag, s Setting, node *yaml.Node) {
	wanted := ""
	switch flag.YAMLType(r.version) {
	case Items:
		var items []string
		if node.Decode(&items) != nil {
			wanted = "a list, such as [" + node.Value + "]"
		}
		s.Value = strings.Join(items, ",")
	case Duration:
		var nanoseconds int64
		if node.Decode(&nanoseconds) != nil {
			wanted = "a whole number of nanoseconds"
		}
		s.Value = time.Duration(nanoseconds).String()
	case Bool:
		var on bool
		if node.Decode(&on) != nil || node.Style != 0 {
			wanted = "true or false, without quotes"
		}
		s.Value = strconv.FormatBool(on)
	case Number:
		if node.Tag != "!!int" && node.Tag != "!!float" {
			wanted = "a number, without quotes"
		}
		// YAML takes 8e9 for a fraction, and etcd takes that for a whole number.
		var number float64
		if node.Tag == "!!float" && node.Decode(&number) == nil {
			s.Value = strconv.FormatFloat(number, 'f', -1, 64)
		}
	case Text:
		if node.Kind != yaml.ScalarNode {
			wanted = "one string"
		} else if flag.Name == "auto-compaction-retention" && node.Tag != "!!str" {
			wanted = "a string in quotes"
		}
	}
	if wanted != "" {
		r.flaws = append(r.flaws, Flaw{Kind: BadFile, Setting: s, Detail: s.Name + " must be " + wanted})
	} else if s.Value != "" {
		r.list.Put(Setting{flag.Name, s.Value, s.Origin})
	}
}
