package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"time"

	"multipass-autoscaler/tools/internal/executable"
)

const downloadTimeout = 20 * time.Minute

// release is a program, bare or in a .tar.gz, and the SHA-256 list that its maker publishes with it.
type release struct {
	program      string
	url          string
	checksumsURL string
}

func (r release) install(bin string) error {
	content, err := r.downloadVerified()
	if err != nil {
		return err
	}
	destination := filepath.Join(bin, r.program)
	if !strings.HasSuffix(r.url, ".tar.gz") {
		return executable.Write(bytes.NewReader(content), destination)
	}
	archive, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		err = executable.FromTar(archive, r.program, destination)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", r.url, err)
	}
	return nil
}

func (r release) downloadVerified() ([]byte, error) {
	checksums, err := download(r.checksumsURL)
	if err != nil {
		return nil, err
	}
	want, found := checksumOf(path.Base(r.url), string(checksums))
	if !found {
		return nil, fmt.Errorf("%s has no checksum for %s", r.checksumsURL, path.Base(r.url))
	}
	content, err := download(r.url)
	if err != nil {
		return nil, err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(content)); got != want {
		return nil, fmt.Errorf("%s has the checksum %s, but its maker lists %s", r.url, got, want)
	}
	return content, nil
}

// checksumOf reads the output of sha256sum, or a lone checksum as Kubernetes publishes it.
func checksumOf(file, checksums string) (string, bool) {
	if fields := strings.Fields(checksums); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == file {
			return fields[0], true
		}
	}
	return "", false
}

func download(url string) ([]byte, error) {
	client := http.Client{Timeout: downloadTimeout}
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
