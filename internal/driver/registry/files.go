package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/errdef"

	"multipass-autoscaler/internal/base/bounded"
)

// A file, such as a package, is kept like a tag and its blob. Its digest is that of its URL and version, and not of its
// content, which the guest checks against a signed list.

var (
	errFileChanged = errors.New("it has changed since it was asked about")
	errFileDamaged = errors.New("the copy in the cache has the wrong size")
)

// WithFiles also serves guests the files below the URLs in origins, which they ask for as they would ask a proxy.
func WithFiles(pull http.Handler, cache *Cache, origins []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch address := r.URL.String(); {
		case !r.URL.IsAbs():
			pull.ServeHTTP(w, r)
		case r.Method != http.MethodGet, !isPlain(r.URL), !slices.ContainsFunc(origins, func(origin string) bool { return isBelow(address, origin) }):
			http.Error(w, "only packages can be fetched here", http.StatusForbidden)
		default:
			cache.serveFile(r.Context(), w, address)
		}
	})
}

// isPlain refuses a URL that a server could read as one outside its directory.
func isPlain(u *url.URL) bool {
	return u.RawQuery == "" && path.Clean(u.Path) == u.Path && !strings.ContainsAny(u.Path, `\;%`)
}

func isBelow(address, origin string) bool {
	return strings.HasPrefix(address, strings.TrimRight(origin, "/")+"/")
}

func (c *Cache) serveFile(ctx context.Context, w http.ResponseWriter, address string) {
	file, err := c.openFile(ctx, address)
	if errors.Is(err, errdef.ErrNotFound) {
		http.Error(w, "there is no such file", http.StatusNotFound)
		return
	} else if err != nil {
		logFailure(address, err)
		http.Error(w, "the provider cannot fetch it; see its log", http.StatusBadGateway)
		return
	}
	defer file.Close()
	w.Header().Set("Content-Length", strconv.FormatInt(file.self.Size, 10))
	_, _ = io.Copy(w, file) // The guest sees that it has got too little.
}

// ReadFile returns a file of up to 32 MiB. If its server cannot be reached, that is the one which it last had.
func (c *Cache) ReadFile(ctx context.Context, address string) ([]byte, error) {
	file, err := c.openFile(ctx, address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bounded.ReadAll(file, 32<<20)
}

func (c *Cache) openFile(ctx context.Context, address string) (body, error) {
	file, err := c.resolveFile(ctx, address)
	if err != nil {
		return body{}, err
	}
	// A range is read with no check of the digest.
	found, err := c.open(ctx, wanted{url: address, id: file.Digest}, span{0, file.Size})
	if err == nil && found.self.Size != file.Size {
		return body{}, errors.Join(errFileDamaged, found.Close(), c.dir.remove(stem(file.Digest)+blobSuffix))
	}
	return found, err
}

func (c *Cache) resolveFile(ctx context.Context, address string) (descriptor, error) {
	ctx, cancel := context.WithTimeout(ctx, c.upstream.resolveTimeout)
	defer cancel()
	file, content, err := c.upstream.requestFile(ctx, http.MethodHead, address)
	if err == nil {
		content.Close()
	}
	return c.orLastKnown(address, file, err)
}

func (u *upstream) fetchFile(ctx context.Context, file wanted) (descriptor, io.ReadCloser, error) {
	found, content, err := u.requestFile(ctx, http.MethodGet, file.url)
	if err == nil && found.Digest != file.id {
		return found, nil, errors.Join(errFileChanged, content.Close())
	}
	return found, content, err
}

func (u *upstream) requestFile(ctx context.Context, method, address string) (descriptor, io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return descriptor{}, nil, err
	}
	request.Header.Set("User-Agent", userAgent)
	response, err := (&http.Client{Transport: guard{u.network, request.URL.Hostname()}}).Do(request)
	if err != nil {
		return descriptor{}, nil, err
	}
	// The servers behind one name agree on a file's time, and seldom on its ETag.
	version := cmp.Or(response.Header.Get("Last-Modified"), response.Header.Get("ETag"))
	switch {
	case response.StatusCode == http.StatusNotFound:
		err = errdef.ErrNotFound
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("the server answers %s", response.Status)
	case version == "" || response.ContentLength < 0:
		err = errors.New("the server does not give its size and version")
	default:
		return descriptor{Digest: digest.FromString(fmt.Sprintln(address, version, response.ContentLength)), Size: response.ContentLength}, response.Body, nil
	}
	return descriptor{}, nil, errors.Join(err, response.Body.Close())
}
