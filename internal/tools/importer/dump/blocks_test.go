package dump

import (
	"encoding/json/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

var trickyText = rapid.OneOf(
	rapid.SampledFrom([]string{"", "yes", "No", "null", "~", "true", "1", "007", "1e3", "0x1f", "1_000", ".5", "-", "- a", "a: b", "a #b", "2026-11-03", "100m", "1Gi", "20%", "12:30", "{}", "*a", "="}),
	rapid.StringOfN(rapid.RuneFrom([]rune("ab1 -:#'\"\\\n\té.")), 0, 12, -1),
	rapid.StringMatching(`([a-z:#-]{1,12} ){12,20}`), // The library folds a long line.
)

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.OneOf(trickyText.AsAny(), rapid.IntRange(-5, 300).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil))
	if depth == 0 {
		return scalar
	}
	keys := rapid.SampledFrom([]string{"a", "b/c", "1", "on", "k:{}", "name", "env", "containers", "resources"})
	return rapid.OneOf(scalar, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(keys, anyValue(depth-1), 0, 4).AsAny())
}

func TestTheShortCutReadsWhatKubectlPrintsAsTheLibraryDoes(t *testing.T) {
	values := anyValue(4)
	rapid.Check(t, func(t *rapid.T) {
		text, err := yaml.Marshal(map[string]any{"value": values.Draw(t, "kept"), "other": values.Draw(t, "dropped"), "spec": values.Draw(t, "pruned")})
		if err != nil {
			t.Skip(err)
		}
		node, err := parseYAML(text)
		if err != nil {
			t.Skip(err)
		}
		quick, ok := convertBlocks(text)
		var got, want any
		if !ok || json.Unmarshal(quick, &got) != nil || json.Unmarshal(appendNode(nil, node, objectFields), &want) != nil {
			t.Fatalf("%s\nwas converted to %s (%t)", text, quick, ok)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s\n%s", text, diff)
		}
	})
}
