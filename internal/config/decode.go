package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// decode sets out from n, guided by the yaml tags. Unlike yaml.Unmarshal, it reports problems by key and carries on.
func (p *problems) decode(key string, n node, out reflect.Value) {
	switch out.Interface().(type) {
	case string, bool, int, float64, Size, time.Duration, corev1.Taint:
		p.decodeScalar(key, n, out)
		return
	}
	if n.null() {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		p.decode(key, n, out.Elem())
	case reflect.Slice:
		p.decodeList(key, n, out)
	case reflect.Map:
		p.decodeMap(key, n, out)
	case reflect.Struct:
		p.decodeStruct(key, n, out)
	default:
		if value := p.decodeCloudInit(key, n, 0); value != nil {
			out.Set(reflect.ValueOf(value))
		}
	}
}

func (p *problems) decodeScalar(key string, n node, out reflect.Value) {
	if n.null() {
		// Were a lost value to mean the default, "cluster:" would name another cluster.
		if !out.IsZero() {
			p.rejectf(key, "has no value; write one, or leave the key out for the default")
		}
		return
	}
	if p.rejectTag(key, n) {
		return
	}
	text, ok := n.text()
	if !ok {
		p.rejectf(key, "is %s; write a single value, such as %s", n.describe(), example(out.Interface()))
		return
	}
	value, err := parseScalar(text, out.Interface())
	if err != nil {
		p.rejectf(key, "%v", err)
		return
	}
	out.Set(reflect.ValueOf(value))
}

// rejectTag reports whether it has refused the value.
func (p *problems) rejectTag(key string, n node) bool {
	lost := n.lostFirstWord()
	if lost {
		p.rejectf(key, "starts with !, which YAML takes for a tag; put the value in quotes")
	}
	return lost
}

// parseScalar reads text as a value of like's type, whether or not the file quotes it.
func parseScalar(text string, like any) (value any, err error) {
	var kind string
	trimmed := strings.TrimSpace(text)
	switch like.(type) {
	case Size:
		return parseSize(trimmed)
	case corev1.Taint:
		return parseTaint(trimmed)
	case bool:
		return parseBool(trimmed)
	case int:
		kind = "a whole number"
		value, err = strconv.Atoi(trimmed)
	case float64:
		kind = "a number"
		value, err = parseFinite(trimmed)
	case time.Duration:
		kind = "a duration with a unit (s, m or h)"
		value, err = time.ParseDuration(trimmed)
	default:
		return text, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not %s, such as %s", quote(text), kind, example(like))
	}
	return value, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is not allowed; use true or false", quote(text))
}

func parseFinite(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, strconv.ErrRange
	}
	return number, err
}

func example(like any) string {
	switch like.(type) {
	case Size:
		return "4Gi"
	case corev1.Taint:
		return `"dedicated=batch:NoSchedule"`
	case bool:
		return "true"
	case int:
		return "2"
	case float64:
		return "0.5"
	case time.Duration:
		return "90s"
	}
	return `"text in quotes"`
}

func (p *problems) decodeList(key string, n node, out reflect.Value) {
	items, ok := n.list()
	if !ok {
		p.rejectf(key, `is %s; write a list, as [a, b] or with "- " before each item`, n.describe())
		return
	}
	if len(items) > maxItems {
		p.rejectf(key, "has %d items; the limit is %d", len(items), maxItems)
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, n := range items {
		key := item(key, i)
		p.lines[key] = n.line()
		switch element := out.Index(i).Addr().Interface().(type) {
		case *NodeGroup:
			*element = defaultGroup()
		case *EndpointRule:
			*element = defaultEndpointRule()
		}
		if n.null() {
			p.rejectf(key, "is empty; fill it in or remove it")
		}
		p.decode(key, n, out.Index(i))
	}
}

func (p *problems) decodeMap(key string, n node, out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))
	for _, entry := range p.mapping(key, n) {
		value := reflect.New(out.Type().Elem()).Elem()
		p.decode(child(key, entry.name), entry.value, value)
		out.SetMapIndex(reflect.ValueOf(entry.name), value)
	}
}

func (p *problems) decodeStruct(key string, n node, out reflect.Value) {
	names, fields := keysOf(out.Type())
	for _, entry := range p.mapping(key, n) {
		key := child(key, entry.name)
		if i := slices.Index(names, entry.name); i >= 0 {
			p.decode(key, entry.value, out.FieldByIndex(fields[i].Index))
		} else {
			p.rejectf(key, "unknown key;%s the keys here are %s", didYouMean(entry.name, names), strings.Join(names, ", "))
		}
	}
}

// keysOf lists the keys that a struct takes, and the field of each.
func keysOf(t reflect.Type) (names []string, fields []reflect.StructField) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names, fields = append(names, name), append(fields, field)
		}
	}
	return names, fields
}

// mapping returns one entry for each key of n. A key of its own overrides one from <<, whose anchor stands on earlier lines.
func (p *problems) mapping(key string, n node) []entry {
	entries, ok := n.entries()
	if !ok {
		p.rejectf(key, `is %s; write a mapping, as {key: value} or with "key: value" on each line`, n.describe())
	}
	if len(entries) > maxItems {
		p.rejectf(key, "has %d keys; the limit is %d", len(entries), maxItems)
		return nil
	}
	var unique []entry
	start, index := n.line(), map[string]int{}
	for _, entry := range entries {
		key := child(key, entry.name)
		p.lines[key] = entry.line
		i, repeated := index[entry.name]
		if !repeated {
			index[entry.name] = len(unique)
			unique = append(unique, entry)
			continue
		}
		if unique[i].line >= start {
			p.rejectf(key, "is already set on line %d; keep one of the two", unique[i].line)
		}
		unique[i] = entry
	}
	return unique
}
