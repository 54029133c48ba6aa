package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/golang/glog"
	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	kubeyaml "sigs.k8s.io/yaml"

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

// readDocument returns the mapping that is a file's first YAML document.
func readDocument(path string) (*yaml.Node, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := yamlfile.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	first := append(documents, &yaml.Node{Line: 1})[0]
	if first.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s:%d: expected a key: "steps", "nodeClasses" or "podClasses"`, path, first.Line)
	}
	if err := checkLimits(path, first); err != nil {
		return nil, err
	}
	normalize(first)
	return first, nil
}

// normalize keeps a label such as 1.30 from becoming 1.3. No field of a class is a float.
func normalize(node *yaml.Node) {
	if node.Tag == "!!float" {
		node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		normalize(child)
	}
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
			err := decodeClass(place, item, &class)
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

// decodeClass reads as Kubernetes does, which ignores the case of keys and takes true or 4 as text.
func decodeClass(place string, item *yaml.Node, class any) error {
	text, err := yaml.Marshal(item)
	if err != nil {
		return err
	}
	strict := kubeyaml.UnmarshalStrict(text, class)
	if strict == nil {
		return nil
	}
	err = kubeyaml.Unmarshal(text, class)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mismatch):
		return fmt.Errorf("expected %s to be %s", cmp.Or(mismatch.Field, "a class"), describeKind(mismatch.Type.Kind()))
	case errors.Is(err, resource.ErrFormatWrong), errors.Is(err, resource.ErrSuffix):
		return errors.New("expected each resource to be a quantity, such as 2, 500m or 8Gi")
	case err == nil:
		glog.Warningf("%s: ignoring what a class does not have: %q", place, strict)
	}
	return err
}

func describeKind(kind reflect.Kind) string {
	switch kind {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false, without quotes"
	default:
		return "a whole number, without quotes"
	}
}
