package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// Image is one that every node is to have before it takes pods.
type Image struct {
	Name, Digest string
}

// key is the image's in lifecycle.Machine.Images.
func (i Image) key() string { return i.Name + " " + i.Digest }

func imageName(key string) string {
	name, _, _ := strings.Cut(key, " ")
	return name
}

// SyncImages follows a change in Options.Images, and returns once every VM in service has. The others catch up
// before they join, or when they or their hosts start. The images that it is given are pulled again even where they were before.
func (p *Provider) SyncImages(ctx context.Context, loaded ...Image) error {
	err := p.update(func() error {
		p.images = p.options.Images()
		for name := range p.machines.rows {
			p.machines.change(name, func(m *lifecycle.Machine) {
				m.Images = without(m.Images, func(key string) bool {
					return slices.ContainsFunc(loaded, func(image Image) bool { return image.key() == key })
				})
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	var failure error
	err = p.await(ctx, func() (done bool) {
		done, failure = p.imageOutcome(loaded)
		return done
	})
	return errors.Join(err, failure)
}

func (f *fleet) imageOutcome(loaded []Image) (done bool, err error) {
	if !slices.ContainsFunc(f.hosts, (*host).answers) {
		err = allFailing(f.hosts)
		return err != nil, err
	}
	for _, m := range f.machines.all() {
		inService := m.State == lifecycle.Serving || m.State == lifecycle.Held || m.State == lifecycle.Leading
		if !inService || f.vm(m.Name).power != lifecycle.PowerRunning && f.hostOf(m).powers != nil {
			continue
		}
		if failure := f.hostFailure(f.hostOf(m)); failure != nil && f.nextImage(m) != (Image{}) {
			err = errors.Join(err, fmt.Errorf("%s: %w", m.Name, failure))
			continue
		}
		if failed := f.vm(m.Name).failed; f.nextImage(m) != (Image{}) && failed.work != lifecycle.LoadImage {
			return false, nil
		} else if failed.work == lifecycle.LoadImage && len(loaded) == 0 {
			err = errors.Join(err, fmt.Errorf("%s: %w; the provider keeps trying", m.Name, failed.err))
		}
		for _, image := range loaded {
			if failure := m.Images[image.key()]; failure != "" {
				err = errors.Join(err, fmt.Errorf("%s: %s", m.Name, failure))
			}
		}
	}
	return true, err
}

// nextImage returns an image that the machine has not tried or else, with no digest, one that it is to drop.
func (f *fleet) nextImage(m *lifecycle.Machine) Image {
	for _, image := range f.images {
		if _, tried := m.Images[image.key()]; !tried {
			return image
		}
	}
	if len(m.Images) > len(f.images) {
		for _, key := range slices.Sorted(maps.Keys(m.Images)) {
			if !slices.ContainsFunc(f.images, func(image Image) bool { return image.key() == key }) {
				return Image{Name: imageName(key)}
			}
		}
	}
	return Image{}
}
