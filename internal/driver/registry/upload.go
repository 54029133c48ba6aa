package registry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"cuelabs.dev/go/oci/ociregistry"
	"github.com/opencontainers/go-digest"
)

// upload is a blob that arrives over several requests. It waits in Local.uploads between them,
// so only one request has it at a time.
type upload struct {
	*incoming
	repo  string
	since time.Time
	ended bool
}

func (p pusher) PushBlob(_ context.Context, repo string, blob descriptor, content io.Reader) (descriptor, error) {
	u := &upload{incoming: p.images.newIncoming(), repo: repo}
	defer u.discard()
	if _, err := u.ReadFrom(content); err != nil {
		return descriptor{}, err
	}
	return u.Commit(blob.Digest)
}

func (p pusher) PushBlobChunked(_ context.Context, repo string, _ int) (ociregistry.BlobWriter, error) {
	return &upload{incoming: p.images.newIncoming(), repo: repo}, nil
}

func (p pusher) PushBlobChunkedResume(_ context.Context, _, id string, offset int64, _ int) (ociregistry.BlobWriter, error) {
	p.images.mu.Lock()
	defer p.images.mu.Unlock()
	u := p.images.uploads[id]
	if u == nil {
		return nil, ociregistry.ErrBlobUploadUnknown
	}
	// ociserver passes 0 for a request that gives no offset, too.
	if offset > 0 && offset != u.size {
		return nil, fmt.Errorf("%w: the upload has %d bytes, not %d", ociregistry.ErrRangeInvalid, u.size, offset)
	}
	delete(p.images.uploads, id)
	return u, nil
}

func (u *upload) ID() string { return u.name }

func (u *upload) Size() int64 { return u.size }

// ChunkSize is the least that a chunk must have.
func (u *upload) ChunkSize() int { return 1 }

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.ReadFrom(bytes.NewReader(p))
	return int(n), err
}

// Close sets the upload aside for the next request: a copy, since ociserver goes on to read its size.
func (u *upload) Close() error {
	u.local.mu.Lock()
	defer u.local.mu.Unlock()
	if !u.ended {
		u.local.uploads[u.name] = &upload{incoming: new(*u.incoming), repo: u.repo, since: time.Now()}
	}
	return nil
}

func (u *upload) Cancel() error {
	u.ended = true
	u.discard()
	return nil
}

func (u *upload) Commit(id digest.Digest) (descriptor, error) {
	u.ended = true
	defer u.discard()
	if id != u.id() {
		return descriptor{}, fmt.Errorf("%w: it has %s", ociregistry.ErrDigestInvalid, u.id())
	}
	// An empty blob has no file yet.
	if _, err := u.Write(nil); err != nil {
		return descriptor{}, err
	}
	u.local.changing.Lock()
	defer u.local.changing.Unlock()
	if err := u.keep(); err != nil {
		return descriptor{}, err
	}
	u.local.lease(u.repo, sizes{id: u.size})
	return descriptor{Digest: id, Size: u.size}, nil
}
