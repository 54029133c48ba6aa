package yamlfile

import (
	"slices"

	yaml "go.yaml.in/yaml/v3"
)

// MaxKeys limits a mapping, because YAML libraries compare each key with every other.
const MaxKeys = 1000

// Entry is one key of a mapping.
type Entry struct {
	Key, Value *yaml.Node
	// Repeats is the earlier key of the same name, if the mapping has one.
	Repeats *yaml.Node
}

// Entries returns a mapping's own keys, and then those that << adds to them. Of several merged mappings the
// first wins. It is false for what is no mapping, or merges something else.
func Entries(mapping *yaml.Node) (entries []Entry, ok bool) {
	if mapping.Kind != yaml.MappingNode {
		return nil, false
	}
	var sources []*yaml.Node
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.ShortTag() != "!!merge":
			entries = append(entries, Entry{key, value, seen[key.Value]})
			seen[key.Value] = key
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	for _, source := range sources {
		merged, ok := Entries(source)
		if !ok {
			return nil, false
		}
		entries = append(entries, slices.DeleteFunc(slices.Clone(merged), func(entry Entry) bool { return seen[entry.Key.Value] != nil })...)
		for _, entry := range merged {
			seen[entry.Key.Value] = entry.Key
		}
	}
	return entries, true
}

// Walk calls visit with each value of a tree, parents first, and with the keys that lead to it.
func Walk(root *yaml.Node, visit func(keys []string, value *yaml.Node)) {
	var walk func([]string, *yaml.Node)
	walk = func(keys []string, node *yaml.Node) {
		visit(keys, node)
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				walk(keys, child)
			} else if i%2 == 1 {
				walk(append(keys, node.Content[i-1].Value), child)
			}
		}
	}
	walk(nil, root)
}
