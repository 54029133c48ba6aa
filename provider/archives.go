package provider

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/golang/glog"
)

// Release 0.1.0 kept each loaded image as a copy of its archive.
const (
	archiveDir   = "images"
	archiveFiles = archiveDir + "/loaded-*.image.tar"
)

// archive is such a copy. It is stored.
type archive struct {
	File string   `json:"file"`
	Tags []string `json:"tags,omitempty"`
}

// MigrateArchives hands those copies to take, the oldest first, and deletes each that it has taken. One for which
// take returns ErrInvalid stays on disk. It must come before Run, and can be repeated after any interruption.
func (p *Provider) MigrateArchives(take func(io.Reader) error) error {
	for len(p.header().Archives) > 0 {
		oldest := p.header().Archives[0]
		path := filepath.Join(p.stateDir, archiveDir, oldest.File)
		err := withFile(path, take)
		if errors.Is(err, ErrInvalid) || errors.Is(err, fs.ErrNotExist) {
			glog.Warningf("New nodes will lack the images %v of %s: %v", oldest.Tags, path, err)
		} else if err != nil {
			return err
		}
		if err := p.update(p.dropArchive); err != nil {
			return err
		}
		if err == nil {
			_ = os.Remove(path) // One that is left goes with the cluster.
		}
	}
	return nil
}

func (p *Provider) dropArchive() error {
	file := p.header().Archives[0].File
	p.editHeader().Archives = p.header().Archives[1:]
	for name, m := range p.machines.rows {
		p.machines.edit(name).Images = without(m.Images, func(key string) bool { return key == file })
	}
	return nil
}

func withFile(path string, use func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}
