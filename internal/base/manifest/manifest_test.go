package manifest

import (
	"bytes"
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
