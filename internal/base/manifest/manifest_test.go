package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const twoObjects = `apiVersion: v1
kind: Namespace
metadata: {name: a}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b}
data: {version: "1.30"}
`

func mustParse(t *testing.T, text string) []Object {
	t.Helper()
	objects, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestEveryFormOfAFileMeansTheSame(t *testing.T) {
	want := mustParse(t, twoObjects)
	if len(want) != 2 {
		t.Fatalf("got %d objects, want 2", len(want))
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoObjects)
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	if err := Write(&written, want); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(twoObjects, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(twoObjects, "\n", "\r"),
		"byte order mark": "\ufeff" + twoObjects,
		"UTF-16":          utf16,
		"empty documents": "---\n# nothing\n---\n" + twoObjects + "---\n",
		"our own output":  written.String(),
		"JSON list": `{"apiVersion":"v1","kind":"List","items":[
			{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"}},
			{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"},"data":{"version":"1.30"}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustParse(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestParseNamesABadDocumentWithoutQuotingIt(t *testing.T) {
	_, err := Parse([]byte(twoObjects + "---\nstringData: {password: hunter2}\n"))
	want := "document 3: not a Kubernetes object: it needs an apiVersion and a kind"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAnItemOfAListMustBeAnObjectToo(t *testing.T) {
	if _, err := Parse([]byte("{apiVersion: v1, kind: List, items: [{metadata: {name: a}}]}")); !errors.Is(err, errNotAnObject) {
		t.Errorf("got %v, want %v", err, errNotAnObject)
	}
}

// FuzzParse checks that accepted objects are written as documents that name the same objects.
func FuzzParse(f *testing.F) {
	f.Add(twoObjects)
	f.Add(`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Pod","spec":{"a":[1,"2"]}}]}`)
	f.Add("apiVersion: &v v1\r\nkind: A\r\nb: [*v, *v]")
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Parse([]byte(text))
		var written bytes.Buffer
		if err != nil || Write(&written, objects) != nil {
			return
		}
		// Kubernetes' YAML library writes the key << as a merge, and U+0085 as a space.
		if asJSON, _ := json.Marshal(objects); strings.Contains(written.String(), "<<:") || bytes.ContainsRune(asJSON, '\u0085') {
			return
		}
		again := mustParse(t, written.String())
		if len(again) != len(objects) {
			t.Fatalf("%d objects are read back as %d", len(objects), len(again))
		}
		for i, object := range objects {
			if again[i].GroupVersionKind() != object.GroupVersionKind() || again[i].GetName() != object.GetName() {
				t.Errorf("%v is read back as %v", object, again[i])
			}
		}
	})
}
