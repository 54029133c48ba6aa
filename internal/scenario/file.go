package scenario

import (
	"fmt"
	"io"
	"os"

	yaml "go.yaml.in/yaml/v3"
)

const maxFileMiB = 4

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileMiB<<20+1))
	if len(data) > maxFileMiB<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileMiB)
	}
	return data, err
}

// readDocument returns the mapping that is a file's first YAML document.
func readDocument(path string) (*yaml.Node, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s:%d: expected a key: "steps", "nodeClasses" or "podClasses"`, path, max(1, document.Line))
	}
	return document.Content[0], nil
}

// quoteDecimals keeps a label such as 1.30 from becoming 1.3. No field of a class is a float.
func quoteDecimals(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag == "!!float" {
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteDecimals(child)
	}
}
