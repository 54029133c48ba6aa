package registry

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"

	"multipass-autoscaler/internal/base/statedir"
)

// pushPatience is how long a push may take to make use of a blob. The protocol does not say when one is given up.
const pushPatience = time.Hour

// lease spares a blob that a push has sent, or was told not to send, until its manifest arrives.
type lease struct {
	repo string
	blob digest.Digest
}

// The caller of lease holds l.changing, so the blobs that it has just seen are still there.
func (l *Local) lease(repo string, blobs sizes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range blobs {
		l.leases[lease{repo, id}] = time.Now()
	}
}

func (l *Local) release(repo string, blobs sizes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range blobs {
		delete(l.leases, lease{repo, id})
	}
}

// collect removes what no image and no push needs. What it cannot remove now, it will the next time.
// The caller holds l.changing.
func (l *Local) collect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := map[string]bool{}
	for _, image := range l.images {
		for id := range image.Blobs {
			used[stem(id)+blobSuffix] = true
		}
	}
	for held, since := range l.leases {
		if time.Since(since) > pushPatience {
			delete(l.leases, held)
		} else {
			used[stem(held.blob)+blobSuffix] = true
		}
	}
	for id, paused := range l.uploads {
		if time.Since(paused.since) > pushPatience {
			delete(l.uploads, id)
			paused.discard()
		}
	}
	l.removeMatches(blobPattern, used)
	statedir.RemoveIfEmpty(l.dir)
}

// tidy is collect for those who are not in the middle of a change.
func (l *Local) tidy() {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.collect()
}

func (l *Local) removeMatches(pattern string, spare map[string]bool) {
	names, _ := fs.Glob(os.DirFS(l.dir), pattern)
	for _, name := range names {
		if !spare[name] {
			os.Remove(filepath.Join(l.dir, name))
		}
	}
}
