package registry

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// pollInterval is how often a reader looks for more. Polling serves alike when the writer is another process.
const pollInterval = 10 * time.Millisecond

var (
	errStalled        = errors.New("the download has stalled")
	errDownloadFailed = errors.New("the download has failed")
)

// follower reads a blob while it is downloaded. The file reaches its full size only once it is verified.
type follower struct {
	ctx   context.Context
	cache *Cache
	file  blobFile
	left  span
	// ready is the offset up to which bytes may be handed out.
	ready int64
}

// follow waits for the first byte. containerd resumes a broken body at the same mirror, and goes
// on to the registry only if that request fails outright.
func (c *Cache) follow(ctx context.Context, file blobFile, asked span) (body, error) {
	f := &follower{ctx: ctx, cache: c, file: file, left: asked.within(file.self.Size)}
	if err := f.wait(); err != nil {
		file.Close()
		return body{}, err
	}
	return body{f, file, file.self}, nil
}

func (f *follower) Read(p []byte) (int, error) {
	if f.left.start == f.left.end {
		return 0, io.EOF
	}
	if f.left.start >= f.ready {
		if err := f.wait(); err != nil {
			return 0, err
		}
	}
	n, err := f.file.ReadAt(p[:min(int64(len(p)), f.ready-f.left.start)], f.left.start)
	f.left.start += int64(n)
	return n, err
}

// wait returns once there is more to read. The last byte of a range waits for the whole blob to be verified.
func (f *follower) wait() error {
	size, grew, ended := int64(0), time.Now(), false
	for {
		info, err := f.file.Stat()
		if err != nil {
			return err
		}
		if info.Size() == f.file.self.Size {
			f.ready = f.left.end
			return nil
		}
		if f.ready = min(info.Size(), f.left.end-1); f.ready > f.left.start {
			return nil
		}
		switch {
		case ended:
			return errDownloadFailed
		case info.Size() > size:
			size, grew = info.Size(), time.Now()
		case time.Since(grew) > f.cache.upstream.stallTimeout:
			return errStalled
		}
		if err := pause(f.ctx); err != nil {
			return err
		}
		// The size is read once more, since the download may have ended well.
		current, _ := os.Stat(f.cache.dir.join(partName(f.file.self)))
		ended = !os.SameFile(info, current) || !f.cache.dir.isClaimed(stem(f.file.self.Digest))
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
