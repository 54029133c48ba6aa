package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/errdef"
	oras "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

var errNotAtMirror = errors.New("the mirror lacks it, and the registry does not answer")

const userAgent = "multipass-autoscaler"

// wanted is a blob, a manifest or a file, and where to ask for it.
type wanted struct {
	origin repository
	// url is set for a file, in place of the origin.
	url      string
	id       digest.Digest
	manifest bool
}

// validate comes before any use of a digest that a manifest has given, as that also names files.
func (w wanted) validate() error {
	if err := w.id.Validate(); err != nil {
		return fmt.Errorf("the digest %q: %w", w.id, err)
	}
	return nil
}

// upstream asks registries and their mirrors, anonymously.
type upstream struct {
	mirrors map[string]string
	// mirrorOnly spares a registry that has a mirror.
	mirrorOnly bool
	network    *network
	tokens     auth.Cache
	received   atomic.Int64

	resolveTimeout time.Duration
	// stallTimeout is below the 30 seconds that containerd waits for an answer.
	stallTimeout time.Duration
}

func newUpstream(mirrors map[string]string, proxy proxyFunc) *upstream {
	return &upstream{
		mirrors: mirrors, network: newNetwork(proxy), tokens: auth.NewCache(),
		resolveTimeout: 15 * time.Second, stallTimeout: 20 * time.Second,
	}
}

// resolve uses HEAD, which Docker Hub does not count as a pull.
func (u *upstream) resolve(ctx context.Context, blob wanted, reference string) (found descriptor, err error) {
	err = u.ask(blob, func(store oras.BlobStore) (err error) {
		ctx, cancel := context.WithTimeout(ctx, u.resolveTimeout)
		defer cancel()
		found, err = store.Resolve(ctx, reference)
		return err
	})
	return found, err
}

func (u *upstream) fetch(ctx context.Context, blob wanted) (found body, err error) {
	if blob.url != "" {
		return u.watch(ctx, func(ctx context.Context) (descriptor, io.ReadCloser, error) { return u.fetchFile(ctx, blob) })
	}
	err = u.ask(blob, func(store oras.BlobStore) (err error) {
		found, err = u.watch(ctx, func(ctx context.Context) (descriptor, io.ReadCloser, error) {
			return store.FetchReference(ctx, blob.id.String())
		})
		return err
	})
	return found, err
}

// watch gives up on a download that stalls.
func (u *upstream) watch(ctx context.Context, begin func(context.Context) (descriptor, io.ReadCloser, error)) (body, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watched := &watchedBody{cancel: cancel, timeout: u.stallTimeout, received: &u.received}
	watched.timer = time.AfterFunc(u.stallTimeout, func() { cancel(errStalled) })
	self, content, err := begin(ctx)
	if err != nil {
		watched.stop()
		return body{}, err
	}
	watched.content = content
	return body{watched, watched, self}, nil
}

// ask tries the mirror, if there is one, and then the registry, which has the last word.
func (u *upstream) ask(blob wanted, try func(oras.BlobStore) error) error {
	name := oras.Reference{Registry: blob.origin.registry, Repository: blob.origin.path}
	if err := name.ValidateRegistry(); err != nil {
		return err
	}
	tryAt := func(repo *remote.Repository) error {
		if blob.manifest {
			return try(repo.Manifests())
		}
		return try(repo.Blobs())
	}
	var atMirror error
	if mirror, err := url.Parse(u.mirrors[name.Registry]); err == nil && mirror.Host != "" {
		atMirror = tryAt(&remote.Repository{
			Reference: oras.Reference{Registry: mirror.Host, Repository: name.Repository},
			Client:    mirrorClient{u.client(mirror.Hostname()), mirror, name.Registry},
		})
		if atMirror == nil || u.mirrorOnly {
			return atMirror
		}
	}
	err := tryAt(&remote.Repository{Reference: name, Client: u.client("")})
	if err != nil && errors.Is(atMirror, errdef.ErrNotFound) && !isRefusal(err) {
		return fmt.Errorf("%w: %w", errNotAtMirror, err)
	} else if err != nil && atMirror != nil {
		return fmt.Errorf("%w (the mirror: %s)", err, atMirror.Error())
	}
	return err
}

func (u *upstream) client(mirrorHost string) *auth.Client {
	return &auth.Client{
		Client: &http.Client{Transport: guard{u.network, mirrorHost}},
		Header: http.Header{"User-Agent": {userAgent}},
		Cache:  u.tokens,
		// The guard covers token realms too.
		BlockedRealmPrefixes: []netip.Prefix{},
	}
}

// isRefusal tells a registry that says no from one that is down, out of reach or limiting our rate.
func isRefusal(err error) bool {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status := answer.StatusCode
		return status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
	}
	return errors.Is(err, errdef.ErrNotFound) || errors.Is(err, auth.ErrBasicCredentialNotFound)
}

// mirrorClient asks a mirror as containerd does.
type mirrorClient struct {
	client   remote.Client
	mirror   *url.URL
	registry string
}

func (m mirrorClient) Do(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme = m.mirror.Scheme
	r.URL.Path = strings.TrimSuffix(strings.TrimRight(m.mirror.Path, "/"), "/v2") + r.URL.Path
	r.URL.RawQuery = url.Values{"ns": {m.registry}}.Encode()
	return m.client.Do(r)
}

// watchedBody cancels its request when no bytes have come for a while.
type watchedBody struct {
	content  io.ReadCloser
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	timeout  time.Duration
	received *atomic.Int64
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(w.timeout)
	n, err := w.content.Read(p)
	w.received.Add(int64(n))
	return n, err
}

func (w *watchedBody) Close() error {
	defer w.stop()
	return w.content.Close()
}

func (w *watchedBody) stop() {
	w.timer.Stop()
	w.cancel(nil)
}
