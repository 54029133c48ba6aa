package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
)

// Try is Import, and then use. If that fails, and not just for ctx, each name gets back the image that it had.
func (l *Local) Try(ctx context.Context, archive io.Reader, use func([]Image) error) ([]Image, error) {
	before, release := l.keepAll()
	defer release()
	added, err := l.Import(ctx, archive)
	if err != nil {
		return nil, err
	}
	if err = use(added); err == nil || ctx.Err() != nil {
		return added, err
	}
	return nil, errors.Join(err, l.change(func(images catalog) error {
		for _, image := range added {
			earlier, existed := before[image.Name]
			switch loadedSince := !images[image.Name].Added.Equal(image.Added); {
			case loadedSince:
			case existed:
				images[image.Name] = earlier
			default:
				delete(images, image.Name)
			}
		}
		return nil
	}))
}

// keepAll spares the blobs of the images that there are now, until release is called.
func (l *Local) keepAll() (kept catalog, release func()) {
	l.changing.Lock()
	defer l.changing.Unlock()
	kept, holder := l.snapshot(), rand.Text()
	for _, image := range kept {
		l.lease(holder, image.Blobs)
	}
	return kept, func() {
		for _, image := range kept {
			l.release(holder, image.Blobs)
		}
		l.tidy()
	}
}
