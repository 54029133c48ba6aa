package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/registry"
)

const (
	// fetchTimeout ends a download that trickles. One that stalls ends within seconds.
	fetchTimeout = 30 * time.Minute
	lockInterval = 50 * time.Millisecond
)

// obtain returns the path of a program in the cache, and fetches it unless it is there and intact.
func (f Finder) obtain(ctx context.Context, from source) (string, error) {
	if runtime.GOOS != "linux" {
		return "", ErrLinuxOnly
	}
	kept, err := entryFor(from)
	if err == nil && !kept.use() {
		err = f.fetchOnce(ctx, from, kept)
	}
	if err != nil {
		return "", fmt.Errorf("fetching %s failed (%w)", from.image, err)
	}
	return kept.program(), nil
}

// fetchOnce leaves the work to another process that has begun it.
func (f Finder) fetchOnce(ctx context.Context, from source, kept entry) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it took more than %s", fetchTimeout))
	defer cancel()
	lock, held, err := kept.tryLock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if !held {
		f.say("Waiting for another process that is fetching %s", from.image)
		if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if kept.use() {
		return nil
	}
	f.say("Fetching %s from %s", from.name, from.image)
	began := time.Now()
	if err := f.fetch(ctx, from, kept); err != nil {
		return err
	}
	f.say("Fetched %s in %.1fs", from.name, time.Since(began).Seconds())
	return nil
}

func (f Finder) fetch(ctx context.Context, from source, kept entry) error {
	image, err := registry.NewClient(cmp.Or(f.Config, config.Default())).Open(ctx, from.image)
	if err != nil {
		return err
	}
	files := newImageFiles(image, kept.cache)
	defer files.close()
	places := from.places(image.Config)
	for _, place := range places {
		content, err := files.open(ctx, place)
		if errors.Is(err, errNoFile) {
			continue
		} else if err != nil {
			return err
		}
		return kept.store(interruptible{ctx, content}, record{Image: from.image, ImageDigest: image.Digest})
	}
	return fmt.Errorf("it has no file at any of %q", places)
}

type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}

// progress keeps the lines of parallel downloads apart, on a writer that need not be safe for that.
var progress sync.Mutex

func (f Finder) say(format string, args ...any) {
	if f.Progress != nil {
		progress.Lock()
		defer progress.Unlock()
		fmt.Fprintf(f.Progress, format+"\n", args...)
	}
}
