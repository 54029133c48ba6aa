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
	taken := map[string]bool{}
	var collect func(*yaml.Node) bool
	collect = func(mapping *yaml.Node) bool {
		if mapping.Kind != yaml.MappingNode {
			return false
		}
		var sources []*yaml.Node
		own := map[string]*yaml.Node{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			switch key, value := pair[0], pair[1]; {
			case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				sources = append(sources, value.Content...)
			case key.ShortTag() == "!!merge":
				sources = append(sources, value)
			case own[key.Value] != nil || !taken[key.Value]:
				entries = append(entries, Entry{key, value, own[key.Value]})
				own[key.Value], taken[key.Value] = key, true
			}
		}
		return !slices.ContainsFunc(sources, func(source *yaml.Node) bool { return !collect(source) })
	}
	if !collect(mapping) {
		return nil, false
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
