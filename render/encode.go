package render

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

var envEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

// envFile writes settings so that systemd and a shell read the same values.
func envFile(l settings.List) string {
	var b strings.Builder
	for _, s := range l {
		if !plainWord.MatchString(s.Value) {
			s.Value = `"` + envEscapes.Replace(s.Value) + `"`
		}
		fmt.Fprintf(&b, "%s=%s\n", settings.EnvName(s.Name), s.Value)
	}
	return b.String()
}

func flagArgs(l settings.List) []string {
	return lists.Map(l, func(s settings.Setting) string { return "--" + s.Name + "=" + s.Value })
}

var plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)

// unitWord quotes one item of a unit's list of paths.
func unitWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`).Replace(text) + `"`
}

// unitText escapes a value that runs to the end of its line.
func unitText(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// unitCommand writes a command line, one argument a line.
func unitCommand(args []string) string {
	words := lists.Map(args, func(arg string) string { return unitWord(strings.ReplaceAll(arg, "$", "$$")) })
	return strings.Join(words, " \\\n  ")
}

// yamlFile writes settings under the keys, and with the types, that etcd's --config-file takes.
func yamlFile(l settings.List, v settings.Version) string {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range l {
		flag, _ := settings.Lookup(s.Name, v)
		node := root
		for key := range strings.SplitSeq(flag.Key(v), ".") {
			node = child(node, key)
		}
		*node = yamlValue(flag.YAMLType(v), s.Value)
	}
	return encodeYAML(root)
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	value := &yaml.Node{Kind: yaml.MappingNode}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

func yamlValue(t settings.Type, value string) yaml.Node {
	switch t {
	case settings.Items:
		list := yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for item := range strings.SplitSeq(value, ",") {
			list.Content = append(list.Content, new(yamlValue(settings.Text, item)))
		}
		return list
	case settings.Duration:
		d, _ := time.ParseDuration(value)
		return yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatInt(int64(d), 10), LineComment: value}
	case settings.Bool, settings.Number:
		return yaml.Node{Kind: yaml.ScalarNode, Value: value}
	default:
		// Always quoted: etcd reads YAML 1.1, where words such as "no" are not strings.
		return yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
	}
}

func encodeYAML(root *yaml.Node) string {
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	// Nodes built here always encode, and a strings.Builder takes every write.
	_ = encoder.Encode(root)
	_ = encoder.Close()
	return b.String()
}
