// Package yamlfile reads the YAML that users write into node trees, within limits, and writes YAML for them.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse returns the documents that are not empty. An alias in them is replaced by its anchor's node, so a
// node can have several parents.
func Parse(data []byte) ([]*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if err := checkMarks(text); err != nil {
		return nil, err
	}
	var documents []*yaml.Node
	expanded, lines := expansion{sizes: map[*yaml.Node]size{}}, linesWithBareTags(text)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, explain(err, text)
		}
		keepBareTags(&document, lines)
		if _, err := expanded.resolve(&document, 0); err != nil {
			return nil, err
		}
		if root := document.Content[0]; !IsNull(root) {
			documents = append(documents, root)
		}
	}
}

// Marshal indents as Kubernetes' manifests are.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}

var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func linesWithBareTags(text []byte) map[int][]rune {
	lines := map[int][]rune{}
	for i, line := range lineBreak.Split(string(text), -1) {
		if strings.Contains(line, "! ") {
			lines[i+1] = []rune(line)
		}
	}
	return lines
}

// keepBareTags puts back the tag that the library drops from `! grep x`, which would turn a shell's test around.
func keepBareTags(node *yaml.Node, lines map[int][]rune) {
	if line := lines[node.Line]; node.Kind == yaml.ScalarNode && node.Column < len(line) && string(line[node.Column-1:node.Column+1]) == "! " {
		node.Tag = "!"
	}
	for _, child := range node.Content {
		keepBareTags(child, lines)
	}
}

// IsNull is true for no node, and for a value that is left out or is null.
func IsNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// BackslashAdvice is for text that YAML has read escapes in, such as a Windows path.
const BackslashAdvice = `in double quotes a backslash starts an escape, so write single quotes, as in 'C:\src', or forward slashes`

var unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)

func explain(err error, text []byte) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	advice := `save the file as UTF-8, use plain spaces and no tabs, and quote values that hold ": "`
	if match := unknownAnchor.FindStringSubmatch(cause); match != nil {
		// The library repeats the name, which may be a password that starts with *.
		before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
		cause = fmt.Sprintf("line %d: an alias has no anchor", 1+bytes.Count(before, []byte("\n")))
		advice = "define it further up, or quote a value that starts with *"
	} else if strings.Contains(cause, "escape") || strings.Contains(cause, "hexdecimal") {
		advice = BackslashAdvice
	}
	return fmt.Errorf("not valid YAML: %s; %s", cause, advice)
}
