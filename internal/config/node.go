package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v2"
)

// node is a YAML value that is not decoded yet, so that it can be read as the type that its key calls for:
// 24.10 stays "24.10" where text is wanted. The zero node is null.
type node struct {
	// source is a pointer so that nodes can be map keys, and no two are equal.
	source *func(any) error
}

func (n node) unmarshal(out any) error { return (*n.source)(out) }

// UnmarshalYAML keeps the value for later.
func (n *node) UnmarshalYAML(unmarshal func(any) error) error {
	n.source = &unmarshal
	return nil
}

// UnmarshalText receives the quoted scalars "~" and "null", which yaml.v2 keeps from UnmarshalYAML.
func (n *node) UnmarshalText(text []byte) error {
	return n.UnmarshalYAML(func(out any) error {
		if yaml.Unmarshal(fmt.Appendf(nil, "%q", text), out) != nil {
			return errors.New("not text") // the library's error would give a line of this one-line document
		}
		return nil
	})
}

// parseDocument returns the root of the one document in data.
func parseDocument(data []byte) (node, error) {
	var root node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document node
		err := decoder.Decode(&document)
		if err == nil && !document.null() {
			// Only decoding in one go meets the library's guards against cyclic and exploding aliases.
			err = document.unmarshal(new(any))
		}
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return node{}, fmt.Errorf("not valid YAML: %s; save the file as UTF-8, use plain spaces and no tabs, and quote values that hold * or \": \"",
				strings.TrimPrefix(err.Error(), "yaml: "))
		case root.null():
			root = document
		case !document.null():
			return node{}, fmt.Errorf("line %d: a second YAML document starts; remove the --- above it", document.line())
		}
	}
}

func (n node) null() bool { return n.source == nil }

// origin gives the value's first line and its tag. yaml.v2 tells them only in the error about a value of the wrong type.
func (n node) origin() (line int, tag string) {
	var mismatch *yaml.TypeError
	if !n.null() && errors.As(n.unmarshal(new(chan struct{})), &mismatch) {
		_, _ = fmt.Sscanf(mismatch.Errors[0], "line %d: cannot unmarshal %s", &line, &tag)
	}
	return line, tag
}

func (n node) line() int {
	line, _ := n.origin()
	return line
}

// lostFirstWord is true for text such as !gpu without quotes, whose first word YAML takes for a tag and drops.
func (n node) lostFirstWord() bool {
	_, tag := n.origin()
	return strings.HasPrefix(tag, "!") && !strings.HasPrefix(tag, "!!")
}

// text returns a scalar as it was written. Null is the empty text.
func (n node) text() (text string, ok bool) {
	ok = n.null() || n.unmarshal(&text) == nil
	return text, ok
}

func (n node) list() (items []node, ok bool) {
	ok = n.unmarshal(&items) == nil
	return items, ok
}

// entry is one key of a mapping.
type entry struct {
	name  string
	line  int
	value node
}

// entries returns a mapping's keys in the order of their lines, with repeated ones and those that << brings in.
func (n node) entries() ([]entry, bool) {
	var mapping map[node]node
	if n.unmarshal(&mapping) != nil {
		return nil, false
	}
	entries := make([]entry, 0, len(mapping))
	for key, value := range mapping {
		name, _ := key.text()
		entries = append(entries, entry{name: name, line: cmp.Or(key.line(), value.line()), value: value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.line-b.line, strings.Compare(a.name, b.name)) })
	return entries, true
}

// describe names what the user wrote, for a message about a value of the wrong kind.
func (n node) describe() string {
	if text, ok := n.text(); ok {
		return quote(text)
	}
	if _, ok := n.list(); ok {
		return "a list"
	}
	return "a mapping"
}
