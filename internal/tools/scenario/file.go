package scenario

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/bounded"
	"multipass-autoscaler/internal/base/yamlfile"
)

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := bounded.ReadAll(file, maxFileMiB<<20)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileMiB)
	}
	return data, err
}

// readDocument returns the mapping that is a file's one YAML document.
func readDocument(path string) (*yaml.Node, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := yamlfile.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s:%d: expected one YAML document, and another begins here; join them, or move it to a file of its own", path, documents[1].Line)
	}
	first := append(documents, &yaml.Node{Line: 1})[0]
	if first.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s:%d: expected a key: "steps", "nodeClasses" or "podClasses"`, path, first.Line)
	}
	if err := checkLimits(path, first); err != nil {
		return nil, err
	}
	return first, nil
}

// forEachClass decodes the items of the list under a key, in whatever case it is written.
func forEachClass[Class any](path string, document *yaml.Node, key string, add func(Class) error) error {
	var problems []error
	for pair := range slices.Chunk(document.Content, 2) {
		list := pair[1]
		if !strings.EqualFold(pair[0].Value, key) || list.Tag == "!!null" {
			continue
		}
		if list.Kind != yaml.SequenceNode {
			return fmt.Errorf("%s:%d: expected a list under %s", path, list.Line, key)
		}
		for _, item := range list.Content {
			place := fmt.Sprintf("%s:%d", path, item.Line)
			var class Class
			err := decode(item, reflect.ValueOf(&class).Elem(), "class")
			if err == nil {
				err = add(class)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", place, err))
			}
		}
	}
	return joinProblems(problems)
}
