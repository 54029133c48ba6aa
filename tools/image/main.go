// Image writes the image that the Dockerfile describes as an archive, with no container engine.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	if len(os.Args) != 6 {
		fmt.Fprintln(os.Stderr, "usage: image DOCKERFILE PROGRAM ARCHITECTURE TAG ARCHIVE")
		os.Exit(2)
	}
	if err := writeArchive(os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintf(os.Stderr, "write %s: %v\n", os.Args[5], err)
		os.Exit(1)
	}
}

func writeArchive(dockerfile, program, architecture, imageName, archive string) error {
	tag, err := name.NewTag(imageName)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(dockerfile)
	if err != nil {
		return err
	}
	stage, err := lastStage(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", dockerfile, err)
	}
	layer, err := layerOf(program, stage.programPath)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       stage.config,
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, image)
}

// layerOf has no time stamps, so the same program always gives the same image.
func layerOf(program, path string) (v1.Layer, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	if err := files.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err = files.Write(content)
	if err := errors.Join(err, files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
