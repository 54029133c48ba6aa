package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"
)

func partName(blob descriptor) string {
	return fmt.Sprintf("%s.%d%s", stem(blob.Digest), blob.Size, partSuffix)
}

func (d cacheDir) parts(id digest.Digest) []string {
	names, _ := fs.Glob(os.DirFS(d.path), stem(id)+".*"+partSuffix)
	return names
}

// joinOrBegin opens the file that a blob is downloaded to. It returns none while someone else
// has claimed the blob and has yet to hear from upstream, or has just finished.
func (c *Cache) joinOrBegin(blob wanted) (blobFile, error) {
	claim := flock.New(c.dir.join(stem(blob.id) + claimSuffix))
	var joined blobFile
	err := c.dir.locked(func() error {
		if c.dir.isClaimed(stem(blob.id)) {
			joined = c.dir.openPart(blob.id)
			return nil
		}
		if kept, err := c.dir.open(blob.id); err == nil {
			return kept.Close()
		}
		for _, abandoned := range c.dir.parts(blob.id) {
			if err := c.dir.remove(abandoned); err != nil {
				return err
			}
		}
		_, err := claim.TryLock()
		return err
	})
	if !claim.Locked() {
		return joined, err
	}
	started := &download{dir: c.dir, claim: claim}
	file, err := started.begin(c.upstream, blob)
	if err != nil {
		started.end()
		return blobFile{}, err
	}
	go func() {
		defer started.end()
		if err := started.finish(); err != nil {
			logFailure(cmp.Or(blob.url, blob.origin.withDigest(blob.id)), err)
		}
	}()
	return file, nil
}

func (d cacheDir) openPart(id digest.Digest) blobFile {
	for _, name := range d.parts(id) {
		if file, err := openFile(d.path, name, id); err == nil {
			file.self.Size, _ = strconv.ParseInt(strings.Split(name, ".")[1], 10, 64)
			return file
		}
	}
	return blobFile{}
}

// download belongs to no request, so it goes on when a client hangs up.
type download struct {
	dir    cacheDir
	claim  *flock.Flock
	source body
	part   *os.File
}

// begin learns the blob's size, makes room for it, and opens its file for the first reader.
func (d *download) begin(from *upstream, blob wanted) (file blobFile, err error) {
	if d.source, err = from.fetch(context.Background(), blob); err != nil {
		return blobFile{}, err
	}
	self := d.source.self
	if blob.manifest && self.Size > maxManifestBytes {
		return blobFile{}, errManifestLarge
	}
	if blob.url == "" {
		if d.source.Reader, err = verify(d.source.Reader, self, func() {}); err != nil {
			return blobFile{}, err
		}
	}
	err = d.dir.locked(func() (err error) {
		if err = d.dir.makeRoom(self.Size); err == nil {
			d.part, err = os.OpenFile(d.dir.join(partName(self)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		}
		return err
	})
	if err != nil {
		return blobFile{}, err
	}
	file, err = openFile(d.dir.path, partName(self), blob.id)
	file.self.Size = self.Size
	return file, err
}

func (d *download) finish() error {
	if _, err := io.Copy(d.part, d.source); err != nil {
		return err
	}
	if err := errors.Join(d.part.Sync(), d.part.Close()); err != nil {
		return err
	}
	d.dir.touch(partName(d.source.self))
	// Without the lock, a count of the files could miss both names.
	return d.dir.locked(func() error {
		return os.Rename(d.part.Name(), d.dir.join(stem(d.source.self.Digest)+blobSuffix))
	})
}

// end gives up the claim. What it fails to remove goes when room is next made.
func (d *download) end() {
	if d.source.Closer != nil {
		d.source.Close()
	}
	if d.part != nil {
		d.part.Close()
		os.Remove(d.part.Name())
	}
	defer d.claim.Close()
	_ = d.dir.locked(func() error {
		return errors.Join(d.claim.Close(), os.Remove(d.claim.Path()))
	})
}
