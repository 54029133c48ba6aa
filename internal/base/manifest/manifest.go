// Package manifest reads, writes and applies Kubernetes objects of any kind.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/yamlfile"
)

// Object is a Kubernetes object of any kind.
type Object = *unstructured.Unstructured

// Parse reads YAML or JSON documents. It skips empty ones and unpacks lists.
func Parse(data []byte) ([]Object, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	}
	// The decoder finds the end of a document only after a line feed.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if err := checkAliases(text); err != nil {
		return nil, err
	}
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	var objects []Object
	for number := 1; ; number++ {
		found, err := parseNext(decoder)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		objects = append(objects, found...)
	}
}

var anchor = regexp.MustCompile(`(^|[\s\[{,])&[\w-]`)

// checkAliases refuses a document that its aliases would blow up. Its other faults are left to the decoder.
func checkAliases(text string) error {
	for i, document := range strings.Split(text, "\n---") {
		if !strings.Contains(document, "*") || !anchor.MatchString(document) {
			continue
		}
		if _, err := yamlfile.Parse([]byte(document)); errors.Is(err, yamlfile.ErrTooLarge) {
			return fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return nil
}

func parseNext(decoder *utilyaml.YAMLOrJSONDecoder) ([]Object, error) {
	var document runtime.RawExtension
	if err := decoder.Decode(&document); err != nil || len(document.Raw) == 0 {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	// The decoder's own error quotes the document, which may be a Secret.
	if object.UnmarshalJSON(document.Raw) != nil {
		return nil, errNotAnObject
	}
	return unpack(object)
}

var errNotAnObject = errors.New("not a Kubernetes object: it needs an apiVersion and a kind")

func unpack(object Object) ([]Object, error) {
	if object.GetAPIVersion() == "" || object.GroupVersionKind().Kind == "" {
		return nil, errNotAnObject
	}
	if !object.IsList() {
		return []Object{object}, nil
	}
	var objects []Object
	err := object.EachListItem(func(item runtime.Object) error {
		found, err := unpack(item.(Object))
		objects = append(objects, found...)
		return err
	})
	return objects, err
}

// Write prints objects as YAML documents.
func Write(w io.Writer, objects []Object) error {
	for _, object := range objects {
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}
