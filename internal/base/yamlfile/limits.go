package yamlfile

import (
	"bytes"
	"errors"
	"fmt"

	yaml "go.yaml.in/yaml/v3"
)

const (
	maxMarks = 250_000
	maxDepth = 200
	// These two are for all that a file's aliases stand for.
	maxAliasedValues = 100_000
	maxAliasedMiB    = 4
)

// ErrTooLarge is the cause of an error about a limit.
var ErrTooLarge = errors.New("the YAML is too large")

// checkMarks bounds the tree before it is built: each mark starts two nodes at most.
func checkMarks(text []byte) error {
	marks := max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
	for _, mark := range []string{",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxMarks {
		return fmt.Errorf("%w: it has %d lines, list items, commas and brackets together; the limit is %d", ErrTooLarge, marks, maxMarks)
	}
	return nil
}

type size struct{ values, bytes int }

func (s size) plus(other size) size { return size{s.values + other.values, s.bytes + other.bytes} }

// expansion counts what a file's aliases stand for, without copying any of it.
type expansion struct {
	// sizes holds the anchored nodes that have been read to their end.
	sizes   map[*yaml.Node]size
	aliased size
}

// resolve replaces the aliases below a node, and returns the node's size with them written out.
func (e *expansion) resolve(node *yaml.Node, depth int) (size, error) {
	if depth > maxDepth {
		return size{}, fmt.Errorf("line %d: %w: it is nested too deeply; the limit is %d levels", node.Line, ErrTooLarge, maxDepth)
	}
	if node.Kind == yaml.AliasNode {
		return e.count(node)
	}
	total := size{1, len(node.Value)}
	for i, child := range node.Content {
		part, err := e.resolve(child, depth+1)
		if err != nil {
			return size{}, err
		}
		total = total.plus(part)
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
	}
	if node.Anchor != "" {
		e.sizes[node], node.Anchor = total, ""
	}
	return total, nil
}

func (e *expansion) count(alias *yaml.Node) (size, error) {
	anchored, complete := e.sizes[alias.Alias]
	if !complete {
		return size{}, fmt.Errorf("line %d: the value that this alias stands for contains itself", alias.Line)
	}
	e.aliased = e.aliased.plus(anchored)
	if e.aliased.values > maxAliasedValues || e.aliased.bytes > maxAliasedMiB<<20 {
		return size{}, fmt.Errorf("line %d: %w: its aliases stand for more than the limit of %d values or %d MiB",
			alias.Line, ErrTooLarge, maxAliasedValues, maxAliasedMiB)
	}
	return anchored, nil
}
