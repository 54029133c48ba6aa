package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"multipass-autoscaler/provider/images"
	"multipass-autoscaler/provider/lifecycle"
)

func (f *fleet) library() images.Library { return images.Library(f.stateDir) }

// LoadImage keeps a copy of an image archive, and returns once every running VM has loaded it. The
// others load it before they join, or when they start. It replaces the earlier archives whose tags it has.
func (p *Provider) LoadImage(ctx context.Context, archive string) error {
	tags, err := images.Tags(archive)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	added := images.Image{Tags: tags}
	err = p.changeImages(func() (err error) {
		added.File, err = p.library().Keep(archive)
		return err
	}, func(all []images.Image) []images.Image { return append(all, added) })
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
	return errors.Join(failure, p.changeImages(func() error { return nil }, func(all []images.Image) []images.Image {
		at := images.Index(all, added.File)
		if at < 0 {
			return all
		} else if failure != nil {
			return slices.Delete(all, at, at+1)
		}
		return slices.Concat(slices.DeleteFunc(all[:at:at], added.Covers), all[at:])
	}))
}

// changeImages stores a new list of images after prepare, and then deletes the copies that are not in it.
func (p *Provider) changeImages(prepare func() error, change func([]images.Image) []images.Image) error {
	p.copying.Lock()
	defer p.copying.Unlock()
	if err := prepare(); err != nil {
		return err
	}
	err := p.update(func() error {
		kept := change(slices.Clone(p.header().Images))
		p.editHeader().Images = kept
		for name := range p.machines.rows {
			p.machines.change(name, func(m *lifecycle.Machine) {
				m.Images = maps.Clone(m.Images)
				maps.DeleteFunc(m.Images, func(file, _ string) bool { return images.Index(kept, file) < 0 })
			})
		}
		return nil
	})
	var kept []images.Image
	p.read(func() { kept = p.header().Images })
	return errors.Join(err, p.library().Sweep(kept))
}

func (f *fleet) imageOutcome(file string) (done bool, err error) {
	if images.Index(f.header().Images, file) < 0 { // A later load has replaced it.
		return true, nil
	}
	if f.listing.err != nil {
		return true, f.listing.err
	}
	for _, m := range f.machines.all() {
		inService := m.State == lifecycle.Serving || m.State == lifecycle.Held || m.State == lifecycle.Leading
		if !inService || f.vm(m.Name).power != lifecycle.PowerRunning {
			continue
		}
		if failure, tried := m.Images[file]; !tried {
			return false, nil
		} else if failure != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", m.Name, failure))
		}
	}
	return f.listing.answers(), err
}

// missingImage returns the oldest archive that the machine has not tried, or "".
func (l *ledger) missingImage(m *lifecycle.Machine) string {
	for _, kept := range l.header().Images {
		if _, tried := m.Images[kept.File]; !tried {
			return kept.File
		}
	}
	return ""
}
