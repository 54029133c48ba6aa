package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

// Override gives a key a value, as a line of the file would. A group goes by its name or its index, as in
// nodeGroups.small.max or nodeGroups[0].max.
type Override struct{ Key, Value string }

func (o Override) String() string { return o.Key + "=" + o.Value }

// With returns the configuration that its file would give with some keys changed.
func (c *Config) With(overrides ...Override) (*Config, error) {
	if len(overrides) == 0 {
		return c, nil
	}
	root, err := parseDocument(c.Source.Text)
	if err != nil {
		return nil, err
	}
	if !c.Source.Sets("nodeGroups") {
		root, _ = replace(root, []string{"nodeGroups"}, defaultGroups()) // A key at the top can always be set.
	}
	for _, override := range overrides {
		if root, err = override.apply(root); err != nil {
			return nil, fmt.Errorf("%.200s: %w", override.Key, err)
		}
	}
	changed, err := fromDocument(root, c.Source.Text, filepath.Dir(c.Source.File))
	if err != nil {
		return nil, err
	}
	changed.Source.File = c.Source.File
	return changed, nil
}

func defaultGroups() *yaml.Node {
	small := Default().NodeGroups[0]
	groups := &yaml.Node{}
	_ = groups.Encode([]any{map[string]any{"name": small.Name, "standby": small.Standby}}) // These types always encode.
	return groups
}

var keyPart = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

func (o Override) apply(root *yaml.Node) (*yaml.Node, error) {
	var path []string
	for _, part := range keyPart.FindAllString(o.Key, -1) {
		path = append(path, strings.Trim(part, `[]"`))
	}
	if len(path) == 0 {
		return nil, errors.New("expected a key, such as autoscaler.defaults")
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: o.Value}
	if strings.HasPrefix(o.Value, "[") || strings.HasPrefix(o.Value, "{") {
		var err error
		if value, err = parseDocument([]byte(o.Value)); err != nil {
			return nil, err
		}
		yamlfile.Walk(value, func(_ []string, node *yaml.Node) { node.Line = 0 })
	}
	if len(path) == 3 && path[0] == "autoscaler" && path[1] == "flags" {
		return replace(withFlagsByName(root), []string{path[0], path[1], hyphenated(path[2])}, value)
	}
	return replace(root, path, value)
}

// withFlagsByName turns either form of autoscaler.flags into a mapping with one spelling of each name.
func withFlagsByName(root *yaml.Node) *yaml.Node {
	written := lookUp(lookUp(root, "autoscaler"), "flags")
	if written == nil {
		return root
	}
	flags := &yaml.Node{}
	_ = flags.Encode(decodeAs[Flags](newProblems(), "", written)) // The file has been checked.
	root, _ = replace(root, []string{"autoscaler", "flags"}, flags)
	return root
}

func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	if mapping != nil {
		entries, _ := yamlfile.Entries(mapping)
		for _, entry := range entries {
			if entry.Key.Value == key {
				return entry.Value
			}
		}
	}
	return nil
}

// replace copies the nodes on the path, as aliases may share them with other keys.
func replace(node *yaml.Node, path []string, value *yaml.Node) (*yaml.Node, error) {
	switch {
	case len(path) == 0:
		return value, nil
	case yamlfile.IsNull(node):
		node = &yaml.Node{Kind: yaml.MappingNode}
	case node.Kind == yaml.SequenceNode:
		return replaceItem(node, path, value)
	case node.Kind != yaml.MappingNode:
		return nil, fmt.Errorf("there are no keys such as %s under a single value", quote(path[0]))
	}
	changed, err := replace(lookUp(node, path[0]), path[1:], value)
	copied := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	entries, _ := yamlfile.Entries(node)
	for _, entry := range entries {
		if entry.Key.Value != path[0] {
			copied.Content = append(copied.Content, entry.Key, entry.Value)
		}
	}
	copied.Content = append(copied.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: path[0], Line: overrideLine}, changed)
	return copied, err
}

// overrideLine is on no line of the file.
const overrideLine = -1

func replaceItem(list *yaml.Node, path []string, value *yaml.Node) (*yaml.Node, error) {
	var names []string
	for i, item := range list.Content {
		names = append(names, strconv.Itoa(i))
		if name := lookUp(item, "name"); name != nil {
			names[i] = name.Value
		}
	}
	i := slices.Index(names, path[0])
	if index, err := strconv.Atoi(path[0]); i < 0 && err == nil && index < len(names) {
		i = index
	}
	if i < 0 {
		return nil, fmt.Errorf("the list has no item %s; it has %s", quote(path[0]), strings.Join(names, ", "))
	}
	copied := &yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: slices.Clone(list.Content)}
	var err error
	copied.Content[i], err = replace(list.Content[i], path[1:], value)
	return copied, err
}
