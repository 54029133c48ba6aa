package flame

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"multipass-autoscaler/test/must"
)

func wheelWith(t *testing.T, name string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	file, err := archive.Create(name)
	must.Succeed(t, err)
	fmt.Fprint(file, "the executable")
	must.Succeed(t, archive.Close())
	return data.Bytes()
}

func TestFetch(t *testing.T) {
	data := wheelWith(t, "py_spy-0.4.2.data/scripts/py-spy")
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/good.whl":
			downloads.Add(1)
			_, _ = w.Write(data)
		case "/tampered.whl":
			_, _ = w.Write(data[1:])
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	cache := filepath.Join(t.TempDir(), "new")
	fetch := func(name string) ([]byte, error) {
		return wheel{server.URL + "/" + name, fmt.Sprintf("%x", sha256.Sum256(data))}.fetch(t.Context(), cache, io.Discard)
	}
	expectDownloads := func(want int32) {
		t.Helper()
		if got, err := fetch("good.whl"); string(got) != "the executable" || downloads.Load() != want {
			t.Errorf("got %q, %v after %d downloads", got, err, downloads.Load())
		}
	}

	expectDownloads(1)
	expectDownloads(1)
	must.Succeed(t, os.WriteFile(filepath.Join(cache, "good.whl"), data[:10], 0o600))
	expectDownloads(2)

	for name, want := range map[string]string{"tampered.whl": "has the SHA-256 sum", "missing.whl": "404 Not Found"} {
		if _, err := fetch(name); err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), "--py-spy") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if kept, _ := os.ReadDir(cache); len(kept) != 1 {
		t.Errorf("the cache holds %v", kept)
	}
}

func TestReadPySpy(t *testing.T) {
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"py-spy":      {[]byte("the executable"), "the executable"},
		"linux.whl":   {wheelWith(t, "py_spy-9.9.data/scripts/py-spy"), "the executable"},
		"windows.whl": {wheelWith(t, "py_spy-9.9.data/scripts/py-spy.exe"), "take one of py-spy's manylinux wheels"},
		"page.whl":    {[]byte("<html>"), "not a valid zip file"},
		"empty":       {nil, "is empty"},
		"huge":        {make([]byte, MaxPySpySize+1), "which no py-spy is"},
	} {
		file := filepath.Join(t.TempDir(), name)
		must.Succeed(t, os.WriteFile(file, test.content, 0o600))
		got, err := readPySpy(file)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.HasSuffix(string(got), test.want) {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}
