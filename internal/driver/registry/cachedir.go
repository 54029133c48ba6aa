package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"
)

const (
	nameSuffix  = ".name"
	claimSuffix = ".claim"

	lockFile    = "cache.lock"
	lockTimeout = 5 * time.Second
)

var errNoRoom = errors.New("it does not fit in the cache")

// cacheDir is all that processes share, and holds these files:
//
//	STEM.blob       a verified blob or manifest, or a file, whose time of modification is that of its last use
//	STEM.name       an image's name or a file's URL, and what it last stood for, with the same kind of time
//	STEM.claim      locked by whoever downloads STEM, so it is free once that process is killed
//	STEM.SIZE.part  the download so far, which counts as SIZE bytes against the limit
//	cache.lock      locked for a moment to make room, and to make or remove a claim
type cacheDir struct {
	path  string
	limit int64
}

var cacheFileName = regexp.MustCompile(`^(sha\d+-[0-9a-f]{64,})(?:\.(\d+))?(\.blob|\.name|\.claim|\.part)$`)

type cacheFile struct {
	name, stem, suffix string
	size, reserved     int64
	used               time.Time
}

func (f cacheFile) isDownload() bool { return f.suffix == partSuffix || f.suffix == claimSuffix }

// files lists only what the cache has written, least recently used first.
func (d cacheDir) files() (files []cacheFile, err error) {
	entries, err := os.ReadDir(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		match := cacheFileName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			reserved, _ := strconv.ParseInt(match[2], 10, 64)
			files = append(files, cacheFile{entry.Name(), match[1], match[3], info.Size(), max(reserved, info.Size()), info.ModTime()})
		}
	}
	slices.SortFunc(files, func(a, b cacheFile) int { return a.used.Compare(b.used) })
	return files, nil
}

// locked gives up after a while, since the holder may be a process that was suspended.
func (d cacheDir) locked(work func() error) error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(d.join(lockFile))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return work()
}

// makeRoom evicts until size more bytes fit, and evicts nothing if they cannot. The caller holds the lock.
func (d cacheDir) makeRoom(size int64) error {
	files, err := d.files()
	if err != nil {
		return err
	}
	room := d.limit
	var kept []cacheFile
	for _, file := range files {
		if !file.isDownload() {
			kept = append(kept, file)
		} else if d.isClaimed(file.stem) || d.remove(file.name) != nil {
			room -= file.reserved
		}
	}
	if size > room {
		return errNoRoom
	}
	for _, file := range kept {
		room -= file.size
	}
	for _, file := range kept {
		if size > room && d.remove(file.name) == nil {
			room += file.size
		}
	}
	if size > room {
		return errNoRoom
	}
	return nil
}

// isClaimed reports whether a blob is being downloaded, by this process or another.
func (d cacheDir) isClaimed(stem string) bool {
	probe := flock.New(d.join(stem+claimSuffix), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (d cacheDir) join(name string) string { return filepath.Join(d.path, name) }

func (d cacheDir) open(id digest.Digest) (blobFile, error) {
	return openFile(d.path, stem(id)+blobSuffix, id)
}

func (d cacheDir) touch(name string) { _ = os.Chtimes(d.join(name), time.Time{}, time.Now()) }

func (d cacheDir) remove(name string) error {
	if err := os.Remove(d.join(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
