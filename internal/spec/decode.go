package spec

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/settings"
	"etcdwiz/internal/suggest"
)

// decoder fills the structs of this package by their yaml tags. The library's own decoder
// rounds 2379.9 to a port, speaks of Go types, and does not say where each key stood.
type decoder struct {
	file     string
	lines    map[string]int
	problems Problems
}

func (d *decoder) fail(n *yaml.Node, key, format string, args ...any) {
	d.problems = append(d.problems, Problem{File: d.file, Line: n.Line, Key: key, Cause: fmt.Sprintf(format, args...)})
}

func (d *decoder) value(n *yaml.Node, key string, into reflect.Value) {
	n = resolve(n)
	if n.Style&yaml.TaggedStyle != 0 && n.ShortTag() != "!!str" {
		d.fail(n, key, "YAML reads %s as a tag; put a value that starts with ! in quotes", quote(n.Tag))
		return
	}
	if isNull(n) {
		// To comment out the last client or user must not let everyone in.
		switch key {
		case "firewall.clients":
			d.fail(n, key, "has no value; write [] to let in the members alone, or leave the key out to let in anyone")
		case "auth.users":
			d.fail(n, key, "has no value; write [] to let in root alone, or leave auth out to turn authentication off")
		}
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	options, isOptions := reflect.TypeAssert[*Options](into.Addr())
	switch {
	case isOptions:
		d.options(n, key, options)
	case into.Kind() == reflect.Struct:
		d.fields(n, key, fieldsIn(into))
	case into.Kind() == reflect.Slice:
		d.list(n, key, into)
	case n.Kind != yaml.ScalarNode:
		d.fail(n, key, "needs a single value, not %s; put a value with brackets or braces in quotes", describe(n))
	default:
		d.scalar(n, key, into)
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (d *decoder) scalar(n *yaml.Node, key string, into reflect.Value) {
	switch into.Kind() {
	case reflect.Bool:
		on, ok := booleans[strings.ToLower(n.Value)]
		if !ok {
			d.fail(n, key, "%s is neither true nor false", quote(n.Value))
		}
		into.SetBool(on)
	case reflect.Int:
		// Zero is refused here because afterwards it looks like a key that was left out.
		number, err := strconv.ParseInt(n.Value, 10, 32)
		switch {
		case err == nil && number > 0:
			into.SetInt(number)
		case strings.HasSuffix(key, "port"):
			d.fail(n, key, "%v", notAPort(n.Value))
		default:
			d.fail(n, key, "%s is not a whole number above zero", quote(n.Value))
		}
	default:
		into.SetString(n.Value)
	}
}

func (d *decoder) list(n *yaml.Node, key string, into reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.fail(n, key, "needs a list, not %s; start each item with \"- \"", describe(n))
		return
	}
	if key == "nodes" && len(n.Content) > MaxNodes {
		d.fail(n.Content[MaxNodes], key, "%v", nodeCount(len(n.Content)))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		d.lines[itemKey] = item.Line
		d.value(item, itemKey, into.Index(i))
	}
}

func (d *decoder) fields(n *yaml.Node, key string, known fields) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, key, "expected \"key: value\" lines (%s), not %s", oneOf(known.names), describe(n))
		return
	}
	for _, e := range entries(n) {
		field, ok := known.find(e.name())
		if !ok {
			d.fail(e.key, childKey(key, shown(e.name())), "unknown key; %s", known.advise(e.name()))
		} else if d.first(e, childKey(key, e.name())) {
			d.value(e.value, childKey(key, e.name()), field)
		}
	}
}

func (d *decoder) options(n *yaml.Node, key string, into *Options) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, key, "expected \"flag: value\" lines, such as \"snapshot-count: 50000\", not %s", describe(n))
		return
	}
	all := entries(n)
	if len(all) > maxOptions {
		d.fail(all[maxOptions].key, key, "has %d options, and the limit is %d", len(all), maxOptions)
		return
	}
	for _, e := range all {
		option, optionKey := settings.Setting{Name: e.name()}, childKey(key, shown(e.name()))
		switch value := resolve(e.value); {
		case !d.first(e, optionKey):
		case isNull(value):
			d.fail(e.key, optionKey, "has no value; write \"\" for an empty one, and quote one that starts with #")
		case value.Kind == yaml.SequenceNode:
			d.fail(e.key, optionKey, "needs a single value, as on etcd's command line; join the items with commas")
		default:
			d.value(value, optionKey, reflect.ValueOf(&option.Value).Elem())
			*into = append(*into, option)
		}
	}
}

// first notes the line of a key, unless the key has been seen before.
func (d *decoder) first(e entry, key string) bool {
	if line, seen := d.lines[key]; seen {
		d.fail(e.key, key, "is given twice; it is also on line %d", line)
		return false
	}
	d.lines[key] = e.key.Line
	return true
}

func childKey(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

var plainKey = regexp.MustCompile(`^[\w-]{1,80}$`)

// shown makes a key from the file fit to print.
func shown(name string) string {
	if plainKey.MatchString(name) {
		return name
	}
	return quote(name)
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "keys of its own"
	default:
		return quote(n.Value)
	}
}

// fields are the keys of one struct, and where their values go.
type fields struct {
	names  []string
	values []reflect.Value
}

func fieldsOf[T any](v *T) fields { return fieldsIn(reflect.ValueOf(v).Elem()) }

func fieldsIn(v reflect.Value) fields {
	var f fields
	for i := range v.NumField() {
		if name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ","); name != "" && name != "-" {
			f.names, f.values = append(f.names, name), append(f.values, v.Field(i))
		}
	}
	return f
}

func (f fields) find(name string) (reflect.Value, bool) {
	if i := slices.Index(f.names, name); i >= 0 {
		return f.values[i], true
	}
	return reflect.Value{}, false
}

// advise says what to do about a key that is not among the fields.
func (f fields) advise(name string) string {
	if strings.Contains(name, ":") {
		return "put a space after the colon"
	}
	for i, value := range f.values {
		if value.Kind() == reflect.Struct && slices.Contains(fieldsIn(value).names, name) {
			return "it belongs under " + f.names[i]
		}
	}
	if nearest := suggest.Nearest(name, f.names); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if slices.Contains(f.names, "options") {
		return "etcd's own flags go under options, and the keys here are " + strings.Join(f.names, ", ")
	}
	return "the keys here are " + strings.Join(f.names, ", ")
}
