package dump

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/test/must"
)

func example(t testing.TB) (asYAML, asJSON string) {
	data, err := os.ReadFile("../../../../examples/production/dump.yaml")
	must.Succeed(t, err)
	var list any
	must.Succeed(t, yaml.Unmarshal(data, &list))
	indented, err := json.MarshalIndent(list, "", "    ")
	must.Succeed(t, err)
	return string(data), string(indented)
}

func read(t *testing.T, text string) (*snapshot.Snapshot, error) {
	found := snapshot.New()
	return found, Read(t.Context(), strings.NewReader(text), found)
}

func TestEveryWayToSaveADumpGivesTheSameCluster(t *testing.T) {
	asYAML, asJSON := example(t)
	var list struct{ Items []json.RawMessage }
	must.Succeed(t, json.Unmarshal([]byte(asJSON), &list))
	var documents, values string
	for _, item := range list.Items {
		document, err := yaml.JSONToYAML(item)
		must.Succeed(t, err)
		documents, values = documents+"--- # next\n"+string(document), values+string(item)+"\n"
	}
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		must.Succeed(t, err)
		return encoded
	}
	head, rest, _ := strings.Cut(asYAML, "items:\n")
	items, tail, _ := strings.Cut(rest, "\nkind: List")

	want, err := read(t, asYAML)
	must.Succeed(t, err)
	if len(want.Nodes) != 12 || len(want.Controllers) != 10 {
		t.Fatalf("read %d nodes and %d controllers", len(want.Nodes), len(want.Controllers))
	}
	for name, text := range map[string]string{
		"JSON":                     asJSON,
		"JSON objects in a row":    values,
		"JSON after a YAML marker": "---\n" + asJSON,
		"documents":                documents,
		"UTF-8 with a mark":        "\ufeff" + asYAML,
		"YAML from PowerShell":     utf16(unicode.LittleEndian, asYAML),
		"JSON from PowerShell":     utf16(unicode.LittleEndian, asJSON),
		"big-endian UTF-16":        utf16(unicode.BigEndian, asYAML),
		"two outputs in one file":  asYAML + "\ufeff" + asYAML,
		"an empty list first":      "apiVersion: v1\nitems: []\nkind: List\n" + asYAML,
		"indented items":           head + "items:\n  " + strings.ReplaceAll(items, "\n", "\n  ") + "\nkind: List" + tail,
		"comments":                 strings.ReplaceAll(asYAML, "\n  spec:\n", "\n# why\n\n  spec: # what\n"),
		"no line feed at the end":  strings.TrimSpace(asYAML),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, text)
			must.Succeed(t, err)
			if diff := cmp.Diff(want, got, cmp.FilterPath(func(p cmp.Path) bool {
				return p.String() == "added" || p.String() == "templates"
			}, cmp.Ignore())); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestItemsOfATypedListNeedNoKind(t *testing.T) {
	found, err := read(t, `{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}, "status": {"capacity": {"cpu": "1", "memory": "1Gi"}}}]}`)
	if err != nil || len(found.Nodes) != 1 {
		t.Fatalf("got %d nodes and %v", len(found.Nodes), err)
	}
}

func TestYAMLInFlowStyleIsNotTakenForJSON(t *testing.T) {
	found, err := read(t, "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4, memory: 16Gi}}}\n")
	if err != nil || len(found.Nodes) != 1 {
		t.Fatalf("got %d nodes and %v", len(found.Nodes), err)
	}
}

func TestACustomKindIsNotTakenForABuiltInOne(t *testing.T) {
	found, err := read(t, "apiVersion: longhorn.io/v1beta2\nkind: Node\nmetadata:\n  name: a\nspec:\n  replicas: many\n")
	if err != nil || len(found.Nodes) != 0 || found.OtherKinds["Node"] != 1 {
		t.Fatalf("got %v, %v and %v", found.Nodes, found.OtherKinds, err)
	}
}

func TestAListThatIsCutShortIsRefused(t *testing.T) {
	asYAML, asJSON := example(t)
	for _, text := range []string{asYAML[:strings.LastIndex(asYAML, "kind: List")+len("kind: Lis")], asJSON} {
		for end := strings.Index(text, "items") + 10; end < len(text); end += 397 {
			if _, err := read(t, text[:end]); err == nil {
				t.Fatalf("a dump that ends in %q passed", text[end-40:end])
			}
		}
	}
}

func TestErrorsGiveThePlaceAndQuoteNoSecret(t *testing.T) {
	const list = "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Namespace\n  metadata:\n    name: shop\n- apiVersion: v1\n"
	for _, c := range []struct{ text, want string }{
		{" \n", "it is empty"},
		{"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\nspec: {template: {spec: {containers: [{name: c}]}}}\n", `line 1: Deployment "d": it has no selector`},
		{"# dump\rapiVersion: v1\r", "line feeds"},
		{"```\n" + list + "  kind: Secret\nkind: List\n```\n", "text that kubectl did not print"},
		{"NAME   STATUS\nhunter2   Ready\n", "the object at line 1: expected a Kubernetes object"},
		{list + "  kind: Pod\n", "line 8: the dump ends in the middle of a list"},
		{list + "  kind: Pod\n  metadata:\n    name: a\nkind: List\n", `the object at line 7: Pod "a": it has no containers`},
		{list + "  kind: Node\n  metadata:\n    name: a\nkind: List\n", `Node "a": its status has no capacity`},
		{list + "  kind: Node\n  metadata:\n    name: a to 5\nkind: List\n", "is not one that Kubernetes allows"},
		{list + "  kind: Node\n  kind: Pod\nkind: List\n", "/kind is set twice"},
		{list + "  kind: Node\n  metadata:\n    labels:\n      v: 1\nkind: List\n", "/metadata/labels/v has a value of the wrong type"},
		{list + "  kind: Node\n  status:\n    capacity:\n      cpu: \"1e999999999\"\nkind: List\n", `/status/capacity/cpu: "1e999999999" is not a usable quantity`},
		{list + "  kind: Secret\n  data:\n    status: *hunter2\nkind: List\n", "line 10: an alias has no anchor"},
		{list + "  kind: Secret\n  data:\n    status: hunter2: x\nkind: List\n", "not valid YAML: line 10"},
		{list + "\tkind: hunter2\nkind: List\n", "line 8: not valid YAML"},
		{list + "  kind: Secret\nkind: List\nmetadata:\n  continue: hunter2\n", "only one page"},
		{"{\"items\": [\n{\"kind\": \"Secret\",\n\"data\": {\"a\": hunter2}}]}", "line 3: not valid JSON"},
		{`{"items": [{"apiVersion": "v1", "kind": "Secret"}, "hunter2"], "kind": "List"}`, "item 2: expected a Kubernetes object"},
		{`{"items": [{"apiVersion": "v1", "kind": "Secret"}`, "line 1: the dump ends in the middle of a list"},
	} {
		if _, err := read(t, c.text); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\ngot  %v\nwant %s", c.text, err, c.want)
		}
	}
}

type endless string

func (e endless) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat(string(e), len(buffer)/len(e)+1)), nil
}

func TestInputThatIsTooLargeIsRefusedEarly(t *testing.T) {
	for _, input := range []io.Reader{endless("\x00"), endless("a: b\n"), io.MultiReader(strings.NewReader(`{"a": "`), endless("a"))} {
		if err := Read(t.Context(), input, snapshot.New()); !errors.Is(err, errObjectTooLarge) {
			t.Errorf("got %v", err)
		}
	}
	path := filepath.Join(t.TempDir(), "sparse.yaml")
	must.Succeed(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, maxFileGiB<<30+1)))
	if err := ReadFile(t.Context(), path, nil, snapshot.New()); !errors.Is(err, errFileTooLarge) || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsAReadThatWaits(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Read(ctx, silent, snapshot.New()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
