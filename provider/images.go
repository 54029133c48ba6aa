package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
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
// others load it before they join, or when they start. It replaces the earlier archives whose tags it has.
func (p *Provider) LoadImage(ctx context.Context, archive string) error {
	added, err := p.addArchive(archive)
	if err != nil {
		return err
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
		return p.imageIndex(kept.File) < p.imageIndex(added.File) && added.covers(p.tagsOf(kept))
	}))
}

func (i image) covers(tags []string) bool {
	return len(tags) > 0 && !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(i.Tags, tag) })
}

// tagsOf reads the archive of a record that has none, as release 0.1.0 left them for OCI archives.
func (p *Provider) tagsOf(kept image) []string {
	if len(kept.Tags) > 0 {
		return fullTags(kept.Tags)
	}
	file, err := os.Open(p.imagePath(kept.File))
	if err != nil {
		return nil
	}
	defer file.Close()
	tags, _ := imageTags(file)
	return tags
}

func (p *Provider) addArchive(archive string) (image, error) {
	p.copying.Lock()
	defer p.copying.Unlock()
	added, err := p.copyArchive(archive)
	if err != nil {
		return image{}, err
	}
	if err := p.update(func() error {
		p.editHeader().Images = append(slices.Clip(p.header().Images), added)
		return nil
	}); err != nil {
		return image{}, errors.Join(err, os.Remove(p.imagePath(added.File)))
	}
	return added, nil
}

func (p *Provider) imageOutcome(file string) (done bool, err error) {
	if p.imageIndex(file) < 0 { // A later load has replaced it.
		return true, nil
	}
	if p.host.err != nil {
		return true, p.host.err
	}
	for _, m := range p.vms.all() {
		in := p.instances.get(m.Instance)
		inService := m.Role == RoleControlPlane && m.Stage == prepared || in != nil && in.phase() == Running && !in.Parked
		if !inService || m.Doomed || p.vm(m.Name).power != PowerRunning {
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
	if len(tags) == 0 {
		return image{}, fmt.Errorf("%w: %s names no image, so no pod could use it; save it by name, as in 'docker save -o FILE app:1.0'", ErrInvalid, archive)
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

// sweepArchives removes the copies that a killed process did not get to record, or to remove.
func (p *Provider) sweepArchives() {
	files, _ := fs.Glob(os.DirFS(p.imagePath("")), imagePattern)
	for _, file := range files {
		if p.imageIndex(file) < 0 {
			os.Remove(p.imagePath(file))
		}
	}
}

func (p *Provider) imageIndex(file string) int {
	return slices.IndexFunc(p.header().Images, func(kept image) bool { return kept.File == file })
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
