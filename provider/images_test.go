package provider

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/config"
)

// library stands in for the registry. The provider reads it under its own lock.
type library struct {
	mu      sync.Mutex
	digests map[string]string
}

// put removes an image that has no digest.
func (l *library) put(image Image) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.digests = withImage(l.digests, image)
}

func withImage(digests map[string]string, image Image) map[string]string {
	digests = with(digests, image.Name, image.Digest)
	maps.DeleteFunc(digests, func(_, digest string) bool { return digest == "" })
	return digests
}

func (l *library) list() (images []Image) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(l.digests)) {
		images = append(images, Image{name, l.digests[name]})
	}
	return images
}

func (h *harness) load(name, digest string) error {
	h.library.put(Image{name, digest})
	return h.p.SyncImages(h.ctx, Image{name, digest})
}

func TestLoadedImagesReachNodesOldAndNew(t *testing.T) {
	run(t, withPool(config.Standby{Stopped: 1}), func(h *harness) {
		old := h.grow(1)[0]
		h.untilPool(config.Standby{Stopped: 1})
		h.trouble("image", refuse)
		h.contains(h.load("app", "1").Error(), old.Name)
		h.must(errors.Join(h.load("app", "1"), h.load("db", "1"), h.load("app", "2"), h.load("db", "")))
		h.equal("images", h.vm(old.Name).images, map[string]string{"app": "2"})

		h.start()
		h.wait(time.Minute)
		h.equal("VMs deleted", h.count("delete"), 0)
		h.equal("operations", h.operationsUntilReady(), "[start image join confirm]")
		h.equal("images of the new node", h.vm(h.untilPhases(Running, Running)[1].Name).images, map[string]string{"app": "2"})
	})
}

func TestAStoppedNodeCatchesUpWithLoadsAndRemovals(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.must(errors.Join(h.load("app", "1"), h.load("db", "1"), h.p.StopNode(in.Name)))
		h.untilPhases(Stopped)
		h.must(errors.Join(h.load("app", "2"), h.load("db", ""), h.load("web", "1"), h.p.StartNode(in.Name)))
		h.wait(time.Minute)
		h.equal("images", h.vm(in.Name).images, map[string]string{"app": "2", "web": "1"})
	})
}

func TestArchivesAreMigratedInOrderAndNoneIsLost(t *testing.T) {
	run(t, nil, func(h *harness) {
		h.open()
		dir := filepath.Join(h.stateDir, archiveDir)
		h.must(os.MkdirAll(dir, 0o700))
		for _, name := range []string{"z", "damaged", "a"} {
			h.must(os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
		}
		h.must(h.p.update(func() error {
			h.p.editHeader().Archives = []archive{{File: "z"}, {File: "missing"}, {File: "damaged"}, {File: "a"}}
			return nil
		}))
		var taken []string
		verdicts := map[string]error{"damaged": ErrInvalid, "a": errors.New("the disk is full")}
		take := func(archive io.Reader) error {
			content, err := io.ReadAll(archive)
			taken = append(taken, string(content))
			return errors.Join(err, verdicts[string(content)])
		}
		h.refuses(h.p.MigrateArchives(take), verdicts["a"])
		delete(verdicts, "a")
		h.open()
		h.must(h.p.MigrateArchives(take))
		h.equal("taken", taken, []string{"z", "damaged", "a", "a"})
		left, _ := filepath.Glob(filepath.Join(dir, "*"))
		h.equal("left", left, []string{filepath.Join(dir, "damaged")})
		h.start()
	})
}

func TestALostConnectionIsMadeAgain(t *testing.T) {
	run(t, nil, func(h *harness) {
		in := h.grow(1)[0]
		h.wait(time.Minute)
		before := h.count("tend")
		h.hungUp.Store(in.Name, true)
		h.wait(time.Minute)
		h.equal("connections", h.count("tend"), before+1)
	})
}
