package registry

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"
)

// incoming is a file on its way to becoming a local blob. Until it is kept, collect does not see it.
type incoming struct {
	local *Local
	name  string
	size  int64
	hash  digest.Digester
}

func (l *Local) newIncoming() *incoming {
	return &incoming{local: l, name: strings.Replace(partPattern, "*", rand.Text(), 1), hash: digest.SHA256.Digester()}
}

func (in *incoming) path() string { return filepath.Join(in.local.dir, in.name) }

func (in *incoming) id() digest.Digest { return in.hash.Digest() }

func (in *incoming) open() (blobFile, error) { return openFile(in.local.dir, in.name, in.id()) }

func (in *incoming) discard() { os.Remove(in.path()) }

// ReadFrom adds to the file.
func (in *incoming) ReadFrom(source io.Reader) (int64, error) {
	file, err := in.openToAppend()
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(io.MultiWriter(file, in.hash.Hash()), source)
	in.size += n
	return n, errors.Join(err, file.Close())
}

func (in *incoming) openToAppend() (*os.File, error) {
	// collect removes the directory while it is empty.
	in.local.mu.Lock()
	defer in.local.mu.Unlock()
	if err := os.MkdirAll(in.local.dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(in.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// keep makes the file a blob, unless there is one already. The caller holds Local.changing.
func (in *incoming) keep() error {
	blob := filepath.Join(in.local.dir, stem(in.id())+blobSuffix)
	if info, err := os.Stat(blob); err == nil && info.Size() == in.size {
		return nil
	}
	file, err := os.OpenFile(in.path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(in.path(), blob)
}
