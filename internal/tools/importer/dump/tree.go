package dump

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

var lineNumber = regexp.MustCompile(`line \d+`)

// toJSON returns the fields that are wanted, whatever the style of the YAML.
func (c chunk) toJSON() ([]byte, error) {
	if data, ok := convertBlocks(c.text); ok {
		return data, nil
	}
	node, err := parseYAML(c.text)
	if err != nil {
		return nil, errors.New(lineNumber.ReplaceAllStringFunc(err.Error(), func(inChunk string) string {
			number, _ := strconv.Atoi(inChunk[len("line "):])
			return fmt.Sprint("line ", c.first+number-1)
		}))
	}
	return appendNode(nil, node, objectFields), nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	documents, err := yamlfile.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].Kind != yaml.MappingNode {
		return nil, errNotAnObject
	}
	return documents[0], nil
}

func appendNode(out []byte, node *yaml.Node, wanted fields) []byte {
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		entries, _ := yamlfile.Entries(node)
		for _, entry := range entries {
			if below, isWanted := wanted.lookup([]byte(entry.Key.Value)); isWanted {
				out = appendNode(append(appendText(appendComma(out), entry.Key.Value), ':'), entry.Value, below)
			}
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, element := range node.Content {
			out = appendNode(appendComma(out), element, wanted)
		}
		return append(out, ']')
	default:
		return appendScalar(out, node)
	}
}

func appendScalar(out []byte, node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if node.Decode(&value) == nil {
			if data, err := json.Marshal(value); err == nil {
				return append(out, data...)
			}
		}
	}
	return appendText(out, node.Value)
}

func appendText(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // It replaces what is not UTF-8.
	return out
}
