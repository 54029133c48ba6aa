// Package imagesource finds the image archive that a user means.
package imagesource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/distribution/reference"
)

// Archive is as `docker save` writes it.
type Archive struct {
	io.ReadCloser
	// Origin is a file's absolute path, or else says in words where it comes from.
	Origin string
}

// Open takes "-" for stdin, a file, or else the name of an image in Docker or Podman.
func Open(ctx context.Context, source string, stdin io.Reader) (Archive, error) {
	if source == "-" {
		return Archive{io.NopCloser(stdin), "stdin"}, nil
	}
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		path, err := filepath.Abs(source)
		if err != nil {
			return Archive{}, err
		}
		file, err := os.Open(path)
		return Archive{file, path}, err
	}
	name, err := reference.ParseNormalizedNamed(source)
	if err != nil {
		return Archive{}, fmt.Errorf("%s is neither a file nor the name of an image", source)
	}
	// With no tag, Docker would save every tag of the name.
	return fromEngine(ctx, source, reference.FamiliarString(reference.TagNameOnly(name)))
}

func fromEngine(ctx context.Context, source, image string) (Archive, error) {
	var answers []string
	for _, engine := range []string{"docker", "podman"} {
		_, err := exec.CommandContext(ctx, engine, "image", "inspect", image).Output()
		switch failure, ran := errors.AsType[*exec.ExitError](err); {
		case err == nil:
			saved, err := save(ctx, engine, image)
			return Archive{saved, image + " from " + engine}, err
		case ran:
			answers = append(answers, engine+" says: "+strings.TrimSpace(string(failure.Stderr)))
		default:
			answers = append(answers, engine+" is not installed")
		}
	}
	return Archive{}, fmt.Errorf("%s is not a file, and no image of that name was found\n  %s", source, strings.Join(answers, "\n  "))
}

// saving is the output of a program. It ends with the program's error, if that fails.
type saving struct {
	output io.Reader
	wait   func() error
	cancel context.CancelFunc
}

func save(ctx context.Context, engine, image string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, engine, "save", image)
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return saving{output, sync.OnceValue(func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%s save: %w: %s", engine, err, bytes.TrimSpace(stderr.Bytes()))
		}
		return io.EOF
	}), cancel}, nil
}

func (s saving) Read(buffer []byte) (int, error) {
	n, err := s.output.Read(buffer)
	if errors.Is(err, io.EOF) {
		err = s.wait()
	}
	return n, err
}

func (s saving) Close() error {
	s.cancel()
	_ = s.wait() // A reader has had any failure that matters.
	return nil
}
