//go:build linux

package programs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"multipass-autoscaler/internal/tools/sandbox/programs"
	"multipass-autoscaler/test/must"
)

func TestCachedProgramNeedsNoNetwork(t *testing.T) {
	bareHost(t)
	path := fetchAutoscaler(t, finderOf(t, standIns(t)))
	fetchAutoscaler(t, offline(t))

	// So it is after a copy of the cache.
	must.Succeed(t, os.Chtimes(path, time.Time{}, time.Now()))
	fetchAutoscaler(t, offline(t))
}

func TestDamagedProgramIsFetchedAgain(t *testing.T) {
	record := func(program string) string { return filepath.Join(filepath.Dir(program), "record.json") }
	for name, damage := range map[string]func(path string) error{
		"cut short":       func(path string) error { return os.Truncate(path, 3) },
		"same size":       func(path string) error { return os.WriteFile(path, []byte("OFFICIAL cluster-autoscaler"), 0) },
		"not executable":  func(path string) error { return os.Chmod(path, 0o600) },
		"removed":         os.Remove,
		"killed midway":   func(path string) error { return errors.Join(os.Truncate(path, 3), os.Remove(record(path))) },
		"a broken record": func(path string) error { return errors.Join(os.Truncate(path, 0), os.Truncate(record(path), 9)) },
	} {
		t.Run(name, func(t *testing.T) {
			bareHost(t)
			finder := finderOf(t, standIns(t))
			must.Succeed(t, damage(fetchAutoscaler(t, finder)))
			fetchAutoscaler(t, finder)
		})
	}
}

func TestLayerWithAnotherDigestLeavesNothing(t *testing.T) {
	cache := bareHost(t)
	finder := finderOf(t, onLayers(t, func(w http.ResponseWriter, _ *http.Request, layer []byte) {
		// The forgery has the same size, and gzip's own checksum is right.
		original, _ := gzip.NewReader(bytes.NewReader(layer))
		archive, _ := io.ReadAll(original)
		forged, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
		_, _ = forged.Write(bytes.ReplaceAll(archive, []byte("official"), []byte("tampered")))
		forged.Close()
	}))
	_, err := finder.Autoscaler(t.Context(), autoscalerImage)
	wantError(t, err, "does not match its digest")
	wantOnlyLocks(t, cache)
}

func TestInterruptionLeavesNothing(t *testing.T) {
	cache := bareHost(t)
	ctx, interrupt := context.WithCancel(t.Context())
	finder := finderOf(t, onLayers(t, func(w http.ResponseWriter, r *http.Request, layer []byte) {
		_, _ = w.Write(layer[:len(layer)/2])
		w.(http.Flusher).Flush()
		time.AfterFunc(100*time.Millisecond, interrupt)
		<-r.Context().Done()
	}))
	if _, err := finder.ControlPlane(ctx); err == nil || err.Error() != context.Canceled.Error() {
		t.Errorf("got %v, want a bare cancellation", err)
	}
	wantOnlyLocks(t, cache)
}

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestSecondFetchWaitsForTheFirst(t *testing.T) {
	bareHost(t)
	var downloads atomic.Int32
	release := make(chan struct{})
	finder := finderOf(t, onLayers(t, func(w http.ResponseWriter, _ *http.Request, layer []byte) {
		downloads.Add(1)
		<-release
		_, _ = w.Write(layer)
	}))
	progress := make(lines, 4)
	finder.Progress = progress
	var both sync.WaitGroup
	for _, want := range []string{"Fetching cluster-autoscaler from ", "Waiting for another process that is fetching "} {
		both.Go(func() { fetchAutoscaler(t, finder) })
		if got := <-progress; got != want+autoscalerImage+"\n" {
			t.Errorf("the progress is %q, want %q", got, want)
		}
	}
	close(release)
	both.Wait()
	if downloads.Load() != 1 {
		t.Errorf("downloaded %d layers, want only the one with the program", downloads.Load())
	}
}

func TestListAndClear(t *testing.T) {
	cache := bareHost(t)
	if freed, err := programs.Clear(); freed != 0 || err != nil {
		t.Errorf("with no cache, freed %d: %v", freed, err)
	}
	path := fetchAutoscaler(t, finderOf(t, standIns(t)))
	content := digest.FromString("official cluster-autoscaler")
	listed, total, err := programs.List()
	must.Succeed(t, err)
	if len(listed) != 1 || total != 27 {
		t.Fatalf("listed %v of %d bytes", listed, total)
	}
	if want := (programs.Cached{Image: autoscalerImage, Path: path, SHA256: content.Encoded(), Size: total, Used: listed[0].Used}); listed[0] != want {
		t.Errorf("listed %v, want %v", listed[0], want)
	}
	if freed, err := programs.Clear(); freed != total || err != nil {
		t.Errorf("freed %d of %d: %v", freed, total, err)
	}
	wantOnlyLocks(t, cache)
}
