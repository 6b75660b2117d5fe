package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// Problem is one thing wrong with the file.
type Problem struct {
	File string `json:"file"`
	// Line is zero if the problem has no place in the file.
	Line int `json:"line"`
	// Key is a path such as "nodes[1].address"; empty for the file as a whole.
	Key   string `json:"key"`
	Cause string `json:"cause"`
}

// String gives the problem as "cluster.yaml:7: nodes[1].address: cause".
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Key, p.Cause}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// Problems is the error for a bad file.
type Problems []Problem

// Error gives one problem a line, up to a screenful.
func (ps Problems) Error() string {
	const most = 20
	lines := lists.Map(ps[:min(len(ps), most)], Problem.String)
	if len(ps) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-most))
	}
	return strings.Join(lines, "\n")
}

// err returns the problems in the file's order, or nil if there are none.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return ps
}

// Problem places a cause on the line of key or, if the file leaves that key out, of what encloses it.
func (c *Cluster) Problem(key, cause string) Problem {
	at := key
	for at != "" && c.lines[at] == 0 {
		at = at[:max(0, strings.LastIndexAny(at, ".["))]
	}
	return Problem{File: c.Path, Line: c.lines[at], Key: key, Cause: cause}
}

// EtcdKey names the key that gives a node its value for key, such as "data-dir" or
// "options.log-level": the node's own if it sets one, else the cluster's.
func (c *Cluster) EtcdKey(node, key string) string {
	i := slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == node })
	if i >= 0 && c.Nodes[i].Etcd.sets(key) {
		return nodeKey(i) + ".etcd." + key
	}
	return "etcd." + key
}

func (e Etcd) sets(key string) bool {
	if option, ok := strings.CutPrefix(key, "options."); ok {
		_, found := settings.List(e.Options).Find(option)
		return found
	}
	field, ok := fieldsOf(&e).find(key)
	return ok && !field.IsZero()
}

func nodeKey(i int) string { return fmt.Sprintf("nodes[%d]", i) }

// quote shows a value in a message: short, and with nothing that a terminal would act on.
func quote(value string) string {
	const most = 60
	if runes := []rune(value); len(runes) > most {
		value = string(runes[:most]) + "…"
	}
	return strconv.Quote(value)
}

// oneOf joins words as "a, b or c".
func oneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
