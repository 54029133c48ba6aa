package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/yamlfile"
)

// decode fills one of Kubernetes' types. Its own decoder lets YAML retype text first, so that 0755 would arrive as 493.
// As there, the case of keys does not matter.
func decode(node *yaml.Node, into reflect.Value, path string) error {
	mistake := func(expected string) error { return fmt.Errorf("expected %s to be %s", path, expected) }
	if yamlfile.IsNull(node) {
		return nil
	}
	if own, readsItself := reflect.TypeAssert[json.Unmarshaler](into.Addr()); readsItself {
		return decodeItself(node, own, path)
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return decode(node, into.Elem(), path)
	case reflect.Struct, reflect.Map:
		entries, isMapping := yamlfile.Entries(node)
		if !isMapping {
			return mistake("a mapping")
		}
		return decodeEntries(entries, into, path)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return mistake("a list")
		}
		into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := decode(item, into.Index(i), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return mistake("text")
		}
		into.SetString(node.Value)
	case reflect.Bool:
		if node.Decode(into.Addr().Interface()) != nil {
			return mistake("true or false, without quotes")
		}
	default:
		if node.ShortTag() != "!!int" || node.Decode(into.Addr().Interface()) != nil {
			return mistake("a whole number, without quotes")
		}
	}
	return nil
}

// decodeItself is for quantities, times, and ports that are a number or a name.
func decodeItself(node *yaml.Node, into json.Unmarshaler, path string) error {
	var value any = node.Value
	if _, isQuantity := into.(*resource.Quantity); isQuantity {
		if _, err := config.ParseQuantity(node.Value); err != nil {
			return fmt.Errorf("expected %s to be a quantity, such as 2, 500m or 8Gi", path)
		}
	} else if err := node.Decode(&value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	text, err := json.Marshal(value)
	if err = errors.Join(err, into.UnmarshalJSON(text)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func decodeEntries(entries []yamlfile.Entry, into reflect.Value, path string) error {
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	}
	var taken []string
	for _, entry := range entries {
		key := entry.Key.Value
		if into.Kind() == reflect.Map {
			value := reflect.New(into.Type().Elem()).Elem()
			if err := decode(entry.Value, value, path+"."+key); err != nil {
				return err
			}
			into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
			continue
		}
		names, fields := fieldsOf(into)
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			return fmt.Errorf("%s has no field %.50q;%s correct it or remove it", path, key, config.DidYouMean(key, names))
		}
		if slices.Contains(taken, names[i]) {
			return fmt.Errorf("%s has %s twice; keys that differ only in case are the same", path, names[i])
		}
		taken = append(taken, names[i])
		if err := decode(entry.Value, fields[i], path+"."+names[i]); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf returns a struct's fields by their names in JSON, with those of the structs that it inlines.
func fieldsOf(value reflect.Value) (names []string, fields []reflect.Value) {
	for field, content := range value.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			innerNames, innerFields := fieldsOf(content)
			names, fields = append(names, innerNames...), append(fields, innerFields...)
		} else {
			names, fields = append(names, name), append(fields, content)
		}
	}
	return names, fields
}
