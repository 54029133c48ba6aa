package config

import (
	"regexp"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

// Flags maps flag names, without dashes, to their values. A flag with none is given bare.
type Flags map[string][]string

// Last returns the value that counts for a flag that takes one, or "".
func (f Flags) Last(name string) string {
	if len(f[name]) == 0 {
		return ""
	}
	return f[name][len(f[name])-1]
}

// MarshalYAML writes a list only for a flag that is repeated.
func (f Flags) MarshalYAML() (any, error) {
	plain := map[string]any{}
	for name, values := range f {
		switch len(values) {
		case 0:
			plain[name] = nil
		case 1:
			plain[name] = values[0]
		default:
			plain[name] = values
		}
	}
	return plain, nil
}

// decodeFlags takes a mapping, or the list of arguments that a pod's manifest has.
func (p *problems) decodeFlags(key string, n *yaml.Node) Flags {
	if n.Kind == yaml.SequenceNode {
		return p.decodeArguments(key, n)
	}
	flags := Flags{}
	for _, entry := range p.mapping(key, n) {
		name := hyphenated(entry.Key.Value)
		p.lines[child(key, name)] = entry.Key.Line
		key, values := child(key, entry.Key.Value), entry.Value
		if values.Kind == yaml.SequenceNode && len(values.Content) == 0 {
			p.rejectf(key, "is an empty list; give a value, or leave the flag out")
		} else if values.Kind != yaml.SequenceNode && !yamlfile.IsNull(values) {
			values = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{values}}
		}
		flags[name] = append(flags[name], decodeAs[[]string](p, key, values)...)
	}
	return flags
}

var underscoreInName = regexp.MustCompile(`_+\D`)

// hyphenated gives a flag its one name, as the autoscaler takes underscores too. Helm's _1 stays, to be refused.
func hyphenated(name string) string {
	return underscoreInName.ReplaceAllStringFunc(name, func(match string) string { return strings.ReplaceAll(match, "_", "-") })
}

func (p *problems) decodeArguments(key string, n *yaml.Node) Flags {
	flags := Flags{}
	for i, argument := range decodeAs[[]string](p, key, n) {
		name, value, hasValue := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if !strings.HasPrefix(argument, "-") || !flagPattern.MatchString(name) {
			p.rejectf(item(key, i), "%s is not a flag; write --name=value or --name in each item", quote(argument))
			continue
		}
		name = hyphenated(name)
		p.lines[child(key, name)] = p.lines[item(key, i)]
		values := flags[name]
		if hasValue {
			values = append(values, value)
		}
		flags[name] = values
	}
	return flags
}
