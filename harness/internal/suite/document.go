package suite

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/heaplab/heaplab/internal/tomlfile"
)

// node is a key of a TOML document, with its place. It holds values, keys or a list of tables.
type node struct {
	name  string // as written
	key   string // in lower case, with - for _, and singular
	place string // file:line
	line  int

	values   []string
	isTable  bool
	children []*node
	tables   []*node
}

// placedError is an error that already says where it is.
type placedError struct{ error }

func placed(place string, err error) error {
	if _, done := errors.AsType[placedError](err); done || err == nil {
		return err
	}
	return placedError{fmt.Errorf("%s: %w", place, err)}
}

func (n *node) blame(err error) error { return placed(n.place, err) }

// list returns the values of a key that may have one or several.
func (n *node) list() ([]string, error) {
	switch {
	case n.isTable || len(n.tables) > 0:
		return nil, fmt.Errorf("%s takes a value or a list of values, not a table", n.name)
	case len(n.values) == 0:
		return nil, fmt.Errorf("%s is an empty list: give a value, or leave the key out", n.name)
	}
	return n.values, nil
}

// text returns the value of a key that may have only one.
func (n *node) text() (string, error) {
	if len(n.values) != 1 {
		return "", fmt.Errorf("%s takes one value", n.name)
	}
	return n.values[0], nil
}

var synonyms = map[string]string{
	"engines": "engine", "collectors": "collector", "workloads": "workload", "thread": "threads",
	"seeds": "seed", "heaps": "heap", "cases": "case", "param": "params",
}

func keyOf(name string) string {
	key := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if usual, ok := synonyms[key]; ok {
		return usual
	}
	return key
}

// document turns decoded TOML into nodes.
type document struct {
	source string
	// lines has the lines on which each dotted key occurs, less those already given to a node.
	lines map[string][]int
}

func parseDocument(text, source string) (*node, error) {
	var decoded map[string]any
	meta, err := tomlfile.Decode(text, source, `text and sizes need quotes, as in heap = "64m"`, &decoded)
	if err != nil {
		return nil, err
	}
	d := document{source, keyLines(text, meta.Keys())}
	root := &node{place: source, line: 1}
	return root, d.fill(root, nil, decoded)
}

// A comment, or a string or bare word with the character that would make it a key.
var tomlToken = regexp.MustCompile(`#.*|(?s:""".*?"""|'''.*?''')|("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+)[ \t]*([=\]]?)`)

// keyLines finds the line of each key. The library gives the keys in order, but not their places.
func keyLines(text string, keys []toml.Key) map[string][]int {
	lines := map[string][]int{}
	line, counted := 1, 0
	for _, m := range tomlToken.FindAllStringSubmatchIndex(text, -1) {
		if len(keys) == 0 {
			break
		}
		key := keys[0]
		if m[4] == m[5] || strings.Trim(text[m[2]:m[3]], `"'`) != key[len(key)-1] {
			continue
		}
		line += strings.Count(text[counted:m[0]], "\n")
		counted = m[0]
		lines[key.String()] = append(lines[key.String()], line)
		keys = keys[1:]
	}
	return lines
}

// locate gives a node the next line of its key. A table that is only implied keeps its parent's.
func (d *document) locate(n, parent *node, path toml.Key) {
	n.line = parent.line
	if lines := d.lines[path.String()]; len(lines) > 0 {
		n.line, d.lines[path.String()] = lines[0], lines[1:]
	}
	n.place = fmt.Sprintf("%s:%d", d.source, n.line)
}

func (d *document) fill(n *node, path toml.Key, value any) error {
	switch value := value.(type) {
	case map[string]any:
		return d.fillTable(n, path, value)
	case []map[string]any:
		for i, item := range value {
			t := &node{name: n.name, place: n.place, line: n.line}
			if i > 0 {
				d.locate(t, n, path)
			}
			if err := d.fillTable(t, path, item); err != nil {
				return err
			}
			n.tables = append(n.tables, t)
		}
	case []any:
		for _, item := range value {
			switch item := item.(type) {
			case []any:
				return n.blame(fmt.Errorf("%s has a list inside a list", n.name))
			case map[string]any:
				if err := d.fill(n, path, []map[string]any{item}); err != nil {
					return err
				}
			default:
				n.values = append(n.values, scalar(item))
			}
		}
	default:
		n.values = []string{scalar(value)}
	}
	return nil
}

func (d *document) fillTable(n *node, path toml.Key, keys map[string]any) error {
	n.isTable = true
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		child, childPath := &node{name: name, key: keyOf(name)}, append(slices.Clip(path), name)
		d.locate(child, n, childPath)
		inherited := child.line == n.line
		if other, twice := seen[child.key]; twice {
			return child.blame(fmt.Errorf("%q and %q are the same key: keep one", other, name))
		}
		seen[child.key] = name
		if err := d.fill(child, childPath, keys[name]); err != nil {
			return err
		}
		if inherited && len(child.children) > 0 {
			child.line, child.place = child.children[0].line, child.children[0].place
		}
		n.children = append(n.children, child)
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return a.line - b.line })
	return nil
}

func scalar(value any) string {
	if f, ok := value.(float64); ok {
		return strconv.FormatFloat(f, 'f', -1, 64) // 1e6 is a fine count
	}
	return fmt.Sprint(value)
}
