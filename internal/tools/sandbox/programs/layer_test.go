package programs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestLayerIsLimitedAfterDecompression(t *testing.T) {
	var blob bytes.Buffer
	compressed := gzip.NewWriter(&blob)
	_, _ = compressed.Write(make([]byte, 1<<20))
	compressed.Close()
	if _, err := downloadLayer(&blob, t.TempDir(), 1<<19); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v, want %v", err, errTooLarge)
	}
}

func TestZstdIsNamed(t *testing.T) {
	if _, err := decompress(strings.NewReader("\x28\xb5\x2f\xfd...")); !strings.Contains(fmt.Sprint(err), "zstd") {
		t.Errorf("got %v", err)
	}
}
