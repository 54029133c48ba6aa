package programstest

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
)

// Layer lists the files of a layer.
type Layer []File

// File is a link if it has a target. Otherwise it holds the local file Source, or else Text.
type File struct {
	Name              string
	Source, Text      string
	Symlink, HardLink string
}

// write gives the same bytes each time, so that a layer need not be kept.
func (l Layer) write(w io.Writer) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.NoCompression)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	for _, file := range l {
		if err := file.write(archive); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (f File) write(archive *tar.Writer) error {
	header := &tar.Header{Name: f.Name, Mode: 0o755, Size: int64(len(f.Text))}
	var content io.Reader = strings.NewReader(f.Text)
	switch {
	case f.Symlink != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.Symlink
	case f.HardLink != "":
		header.Typeflag, header.Linkname = tar.TypeLink, f.HardLink
	case f.Source != "":
		file, err := os.Open(f.Source)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		header.Size, content = info.Size(), file
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}
