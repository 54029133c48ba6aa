package yamlfile

import (
	"testing"

	yaml "go.yaml.in/yaml/v3"
)

// FuzzParse checks what callers count on: a tree that ends, has no aliases, and marks each key that repeats.
func FuzzParse(f *testing.F) {
	f.Add("a: &a {b: 1, b: 2}\nc: {<<: [*a, {d: ! e}], b: 3}\n---\n[*a]")
	f.Add("a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]\n")
	f.Add("\xff\xfea\x00:\x00 \x00b\x00")
	f.Add("&a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := Parse([]byte(text))
		values := 0
		for _, document := range documents {
			Walk(document, func(_ []string, value *yaml.Node) {
				values++
				if value.Kind == yaml.AliasNode || values > 2*len(text)+maxAliasedValues {
					t.Fatalf("value %d, on line %d, is an alias or beyond the limit", values, value.Line)
				}
				entries, _ := Entries(value)
				seen := map[string]bool{}
				for _, entry := range entries {
					if seen[entry.Key.Value] != (entry.Repeats != nil) {
						t.Errorf("line %d: the key %q repeats %v", entry.Key.Line, entry.Key.Value, entry.Repeats)
					}
					seen[entry.Key.Value] = true
				}
			})
		}
	})
}
