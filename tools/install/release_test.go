package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"
)

const program = "#!/bin/sh\n"

func archiveWith(t *testing.T, name string) string {
	t.Helper()
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	content := fstest.MapFS{"README.md": {Data: []byte("text")}, name: {Data: []byte(program)}}
	if err := errors.Join(files.AddFS(content), files.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

func TestReleaseInstall(t *testing.T) {
	sum := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	archive, wrongArchive := archiveWith(t, "etcd-v3/etcd"), archiveWith(t, "etcdctl")
	for _, test := range []struct{ name, asset, content, checksums, wantError string }{
		{"bare program", "etcd", program, sum(program), ""},
		{"archive", "e.tar.gz", archive, sum("") + "  other.zip\n" + sum(archive) + "  e.tar.gz\n", ""},
		{"altered download", "etcd", program + "x", sum(program), "but its maker lists"},
		{"unlisted download", "etcd", program, sum(program) + "  other\n", "has no checksum for etcd"},
		{"missing download", "gone", program, sum(program), "404 Not Found"},
		{"archive without the program", "e.tar.gz", wrongArchive, sum(wrongArchive), "no file named etcd"},
	} {
		t.Run(test.name, func(t *testing.T) {
			content := &fstest.MapFile{Data: []byte(test.content)}
			server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
				"etcd": content, "e.tar.gz": content, "sums": {Data: []byte(test.checksums)},
			}))
			defer server.Close()
			bin := t.TempDir()

			err := release{"etcd", server.URL + "/" + test.asset, server.URL + "/sums"}.install(bin)

			if test.wantError != "" {
				left, _ := os.ReadDir(bin)
				if err == nil || !strings.Contains(err.Error(), test.wantError) || len(left) > 0 {
					t.Fatalf("got error %v and files %v, want %q and no file", err, left, test.wantError)
				}
				return
			}
			got, readErr := os.ReadFile(filepath.Join(bin, "etcd"))
			if err != nil || string(got) != program {
				t.Fatalf("installed %q with errors %v, %v", got, err, readErr)
			}
		})
	}
}

// FuzzChecksumOf checks that a file's checksum is found among those of other files.
func FuzzChecksumOf(f *testing.F) {
	f.Add("buf-Linux-x86_64", "buf-Linux-x86_64.tar.gz")
	f.Fuzz(func(t *testing.T, file, other string) {
		if file == "" || file == other || strings.ContainsFunc(file+other, unicode.IsSpace) {
			return
		}
		if got, _ := checksumOf(file, "aa  "+other+"\nbb  "+file+"\ncc  "+other+"\n"); got != "bb" {
			t.Errorf("got %q, want bb", got)
		}
	})
}
