package provider

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/images"
)

func archiveOf(t testing.TB, entry, content string) []byte {
	t.Helper()
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	headerErr := archive.WriteHeader(&tar.Header{Name: entry, Size: int64(len(content))})
	_, err := archive.Write([]byte(content))
	if err := errors.Join(headerErr, err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func writeArchive(t *testing.T, entry, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	if err := os.WriteFile(path, archiveOf(t, entry, content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadedImagesReachNodesOldAndNew(t *testing.T) {
	app, notAnImage := writeArchive(t, "manifest.json", `[{"RepoTags":["app:1"]}]`), writeArchive(t, "notes.txt", "hello")
	run(t, withPool(config.Standby{Stopped: 1}), func(h *harness) {
		old := h.grow(1)[0]
		h.refuses(h.p.LoadImage(h.ctx, notAnImage), ErrInvalid)
		h.trouble("image", refuse)
		h.contains(h.p.LoadImage(h.ctx, app).Error(), old.Name)
		h.must(h.p.LoadImage(h.ctx, app))
		h.must(h.p.LoadImage(h.ctx, app))
		kept, _ := filepath.Glob(filepath.Join(h.stateDir, images.Files))
		h.equal("archives kept", len(kept), 1)
		h.equal("loads", len(h.vm(old.Name).images), 2)

		h.start()
		h.wait(time.Minute)
		h.untilPool(config.Standby{Stopped: 1})
		h.equal("operations", h.operationsUntilReady(), "[start join confirm]")
		h.equal("images of the new node", h.vm(h.untilPhases(Running, Running)[1].Name).images, kept)
	})
}

func TestTheLaterLoadWinsAndNothingPilesUp(t *testing.T) {
	docker := writeArchive(t, "manifest.json", `[{"RepoTags":["app:1"]}]`)
	oci := writeArchive(t, "index.json", `{"manifests": [{"annotations": {"io.containerd.image.name": "docker.io/library/app:1"}}]}`)
	untagged := writeArchive(t, "manifest.json", `[{"RepoTags": null}]`)
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.refuses(h.p.LoadImage(h.ctx, untagged), ErrInvalid)
		earlier := make(chan error)
		go func() { earlier <- h.p.LoadImage(h.ctx, docker) }()
		h.wait(commandTime / 2)
		h.must(errors.Join(h.p.LoadImage(h.ctx, oci), <-earlier, h.p.LoadImage(h.ctx, oci)))

		h.must(os.WriteFile(h.p.library().Path("loaded-1.image.tar"), []byte("cut short"), 0o600))
		h.p.read(func() { h.must(h.p.library().Sweep(h.p.header().Images)) })
		kept, _ := filepath.Glob(filepath.Join(h.stateDir, images.Files))
		h.equal("archives kept", kept, h.vm(in.Name).images[2:])
	})
}
