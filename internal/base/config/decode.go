package config

import (
	"reflect"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

// decode sets out from n, guided by the yaml tags. Unlike yaml.Unmarshal, it reports problems by key and carries on.
func (p *problems) decode(key string, n *yaml.Node, out reflect.Value) {
	scalar, isScalar := scalars[out.Type()]
	switch {
	case isScalar:
		p.decodeScalar(key, n, out, scalar)
	case yamlfile.IsNull(n):
	case out.Type() == reflect.TypeFor[Flags]():
		out.Set(reflect.ValueOf(p.decodeFlags(key, n)))
	case out.Type() == reflect.TypeFor[CloudInit]():
		out.Set(reflect.ValueOf(p.decodeCloudInit(key, n)))
	case out.Kind() == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		p.decode(key, n, out.Elem())
	case out.Kind() == reflect.Slice:
		p.decodeList(key, n, out)
	case out.Kind() == reflect.Map:
		p.decodeMap(key, n, out)
	default:
		p.decodeStruct(key, n, out)
	}
}

func decodeAs[T any](p *problems, key string, n *yaml.Node) (value T) {
	p.decode(key, n, reflect.ValueOf(&value).Elem())
	return value
}

// decodeScalar reads the text as the type that its key calls for, so that 24.10 stays "24.10".
func (p *problems) decodeScalar(key string, n *yaml.Node, out reflect.Value, scalar scalar) {
	switch {
	case yamlfile.IsNull(n):
		// Were a lost value to mean the default, "cluster:" would name another cluster.
		if !out.IsZero() {
			p.rejectf(key, "has no value; write one, or leave the key out for the default")
		}
	case p.rejectTag(key, n):
	case n.Kind != yaml.ScalarNode:
		p.rejectf(key, "is %s; write a single value, such as %s", describe(n), scalar.example)
	default:
		if value, err := scalar.parse(n.Value); err != nil {
			p.rejectf(key, "%v", err)
		} else {
			out.Set(reflect.ValueOf(value))
		}
	}
}

// rejectTag refuses text such as !gpu without quotes, whose first word YAML takes for a tag and drops.
func (p *problems) rejectTag(key string, n *yaml.Node) bool {
	lost := strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!")
	if lost {
		p.rejectf(key, "starts with !, which YAML takes for a tag; put the value in quotes")
	}
	return lost
}

// describe names what the user wrote, for a message about a value of the wrong kind.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a mapping"
	default:
		return quote(n.Value)
	}
}

func (p *problems) decodeList(key string, n *yaml.Node, out reflect.Value) {
	items := p.list(key, n)
	if p.rejected[key] {
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, n := range items {
		key := item(key, i)
		switch element := out.Index(i).Addr().Interface().(type) {
		case *NodeGroup:
			*element = defaultGroup()
		case *EndpointRule:
			*element = defaultEndpointRule()
		}
		if yamlfile.IsNull(n) {
			p.rejectf(key, "is empty; fill it in or remove it")
		}
		p.decode(key, n, out.Index(i))
	}
}

func (p *problems) decodeMap(key string, n *yaml.Node, out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))
	for _, entry := range p.mapping(key, n) {
		value := reflect.New(out.Type().Elem()).Elem()
		p.decode(child(key, entry.Key.Value), entry.Value, value)
		out.SetMapIndex(reflect.ValueOf(entry.Key.Value).Convert(out.Type().Key()), value)
	}
}

func (p *problems) decodeStruct(key string, n *yaml.Node, out reflect.Value) {
	names, fields := keysOf(out.Type())
	for _, entry := range p.mapping(key, n) {
		key := child(key, entry.Key.Value)
		if i := slices.Index(names, entry.Key.Value); i >= 0 {
			value := out.FieldByIndex(fields[i].Index)
			p.decode(key, entry.Value, value)
			p.checkTags(key, value, fields[i].Tag)
		} else {
			p.rejectf(key, "unknown key;%s the keys here are %s", DidYouMean(entry.Key.Value, names), strings.Join(names, ", "))
		}
	}
}

// checkTags holds the texts of a field to the formats that its tags name.
func (p *problems) checkTags(key string, value reflect.Value, tag reflect.StructTag) {
	switch value.Kind() {
	case reflect.String:
		if !value.IsZero() || !strings.HasSuffix(tag.Get("yaml"), ",omitempty") {
			p.checkFormat(key, value.String(), tag.Get("format"))
		}
	case reflect.Slice:
		for i := range value.Len() {
			p.checkFormat(item(key, i), value.Index(i).String(), tag.Get("format"))
		}
	case reflect.Map:
		for name, text := range value.Seq2() {
			p.checkFormat(child(key, name.String()), name.String(), tag.Get("keys"))
			p.checkFormat(child(key, name.String()), text.String(), tag.Get("format"))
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

func (p *problems) list(key string, n *yaml.Node) []*yaml.Node {
	switch {
	case n.Kind != yaml.SequenceNode:
		p.rejectf(key, `is %s; write a list, as [a, b] or with "- " before each item`, describe(n))
	case len(n.Content) > maxItems:
		p.rejectf(key, "has %d items; the limit is %d", len(n.Content), maxItems)
	default:
		for i, n := range n.Content {
			p.lines[item(key, i)] = n.Line
		}
		return n.Content
	}
	return nil
}

// mapping returns one entry for each key of n.
func (p *problems) mapping(key string, n *yaml.Node) (unique []yamlfile.Entry) {
	entries, ok := yamlfile.Entries(n)
	switch {
	case !ok && n.Kind == yaml.MappingNode:
		p.rejectf(key, "merges what is no mapping; give << an alias of one, or a list of such aliases")
	case !ok:
		p.rejectf(key, `is %s; write a mapping, as {key: value} or with "key: value" on each line`, describe(n))
	case len(entries) > yamlfile.MaxKeys:
		p.rejectf(key, "has %d keys; the limit is %d", len(entries), yamlfile.MaxKeys)
		return nil
	}
	for _, entry := range entries {
		if yamlfile.IsNull(entry.Key) {
			entry.Key = &yaml.Node{Line: entry.Key.Line}
		}
		key := child(key, entry.Key.Value)
		p.lines[key] = entry.Key.Line
		if entry.Repeats != nil {
			p.rejectf(key, "is already set on line %d; keep one of the two", entry.Repeats.Line)
		} else {
			unique = append(unique, entry)
		}
	}
	return unique
}
