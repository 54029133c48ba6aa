package provider

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	imagesDir    = "images"
	imagePattern = "loaded-*.image.tar"
)

// image is an archive that every node is to have.
type image struct {
	File string   `json:"file"`
	Tags []string `json:"tags,omitempty"`
}

// LoadImage keeps a copy of an image archive, and returns once every running VM has loaded it. The
// others load it before they join, or when they start. It replaces an archive with the same tags.
func (p *Provider) LoadImage(ctx context.Context, archive string) error {
	added, err := p.copyArchive(archive)
	if err != nil {
		return err
	}
	if err := p.update(func() error {
		p.editHeader().Images = append(slices.Clip(p.header().Images), added)
		return nil
	}); err != nil {
		return errors.Join(err, os.Remove(p.imagePath(added.File)))
	}

	var failure error
	if err := p.await(ctx, func() (done bool) {
		done, failure = p.imageOutcome(added.File)
		return done
	}); err != nil {
		return err
	}
	return errors.Join(failure, p.dropImages(func(kept image) bool {
		if failure != nil {
			return kept.File == added.File
		}
		return kept.File != added.File && len(added.Tags) > 0 && slices.Equal(kept.Tags, added.Tags)
	}))
}

func (p *Provider) imageOutcome(file string) (done bool, err error) {
	if p.host.err != nil {
		return true, p.host.err
	}
	for _, m := range p.vms.all() {
		in := p.instances.get(m.Instance)
		serving := m.Role == RoleControlPlane && m.Stage == prepared || in != nil && in.phase() == Running && !in.Parked
		if !serving || m.Doomed || p.vm(m.Name).power != PowerRunning {
			continue
		}
		if failure, tried := m.Images[file]; !tried {
			return false, nil
		} else if failure != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", m.Name, failure))
		}
	}
	return p.host.answers(), err
}

func (p *Provider) dropImages(unwanted func(image) bool) error {
	var files []string
	err := p.update(func() error {
		for _, kept := range p.header().Images {
			if unwanted(kept) {
				files = append(files, kept.File)
			}
		}
		p.editHeader().Images = slices.DeleteFunc(slices.Clone(p.header().Images), unwanted)
		for name, m := range p.vms.rows {
			left := maps.Clone(m.Images)
			if maps.DeleteFunc(left, func(file, _ string) bool { return slices.Contains(files, file) }); len(left) < len(m.Images) {
				p.vms.edit(name).Images = left
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		err = errors.Join(err, os.Remove(p.imagePath(file)))
	}
	return err
}

func (p *Provider) imagePath(file string) string { return filepath.Join(p.stateDir, imagesDir, file) }

func (p *Provider) copyArchive(archive string) (image, error) {
	source, err := os.Open(filepath.Clean(archive))
	if err != nil {
		return image{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	defer func() { _ = source.Close() }()
	tags, err := imageTags(source)
	if err != nil {
		return image{}, fmt.Errorf("%w: %s is not an uncompressed image archive, as 'docker save' writes: %w", ErrInvalid, archive, err)
	}
	if err := os.MkdirAll(p.imagePath(""), 0o700); err != nil {
		return image{}, err
	}
	kept, err := os.CreateTemp(p.imagePath(""), imagePattern)
	if err != nil {
		return image{}, err
	}
	_, seekErr := source.Seek(0, io.SeekStart)
	_, copyErr := io.Copy(kept, source)
	if err := errors.Join(seekErr, copyErr, kept.Sync(), kept.Close()); err != nil {
		return image{}, errors.Join(fmt.Errorf("keeping a copy of the archive: %w", err), os.Remove(kept.Name()))
	}
	return image{File: filepath.Base(kept.Name()), Tags: tags}, nil
}

// imageTags checks a Docker or OCI archive, and returns the tags that the former names.
func imageTags(archive io.Reader) ([]string, error) {
	var tags []string
	verdict := errors.New("it has no manifest.json or index.json")
	for entries := tar.NewReader(archive); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return slices.Sorted(slices.Values(tags)), verdict
		} else if err != nil {
			return nil, err
		}
		switch path.Clean(entry.Name) {
		case "index.json":
			verdict = nil
		case "manifest.json":
			var manifests []struct{ RepoTags []string }
			if verdict = json.NewDecoder(entries).Decode(&manifests); verdict != nil {
				return nil, verdict
			}
			for _, manifest := range manifests {
				tags = append(tags, manifest.RepoTags...)
			}
		}
	}
}

// missingImage returns the oldest archive that the machine has not tried, or "".
func (p *Provider) missingImage(m *machine) string {
	for _, kept := range p.header().Images {
		if _, tried := m.Images[kept.File]; !tried {
			return kept.File
		}
	}
	return ""
}

// imageStep tries an archive once: like a mount, one that fails must not fail the node.
func (p *Provider) imageStep(m *machine, l lane) step {
	name, file := m.Name, p.missingImage(m)
	if file == "" || p.vm(name).power != PowerRunning {
		return step{}
	}
	return step{activity: "loading image " + file, lane: l, interruptible: true, run: func(ctx context.Context) error {
		var failure string
		if err := p.machines.LoadImage(ctx, name, p.imagePath(file)); errors.Is(ctx.Err(), context.Canceled) {
			return err
		} else if err != nil {
			failure = "loading an image: " + err.Error()
		}
		return p.record(ctx, name, func(m *machine) { m.Images = with(m.Images, file, failure) })
	}}
}
