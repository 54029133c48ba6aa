package images

import (
	"archive/tar"
	"bytes"
	"path"
	"slices"
	"testing"
	"testing/fstest"

	"multipass-autoscaler/test/must"
)

func FuzzTags(f *testing.F) {
	for entry, content := range map[string]string{"manifest.json": `[{"RepoTags":["b:1","a:1"]}]`, "./index.json": `{}`} {
		var seed bytes.Buffer
		archive := tar.NewWriter(&seed)
		must.Succeed(f, archive.AddFS(fstest.MapFS{path.Clean(entry): {Data: []byte(content)}}))
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		if tags, err := readTags(bytes.NewReader(archive)); err == nil && (!bytes.Contains(archive, []byte("json")) || !slices.IsSorted(tags)) {
			t.Errorf("accepted, with the tags %q", tags)
		}
	})
}
