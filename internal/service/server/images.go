package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

const (
	pipeSize      = 256 << 10
	headerTimeout = time.Minute
)

// images serves the cluster's own images and the host's cache to guests, and takes pushes.
type images struct {
	local *registry.Local
	// cache is nil if it is turned off.
	cache *registry.Cache
	// pulls is in memory, so that no other user of the host can read the images.
	pulls, pushes httpService
	traffic       traffic
}

type httpService struct {
	server   *http.Server
	listener net.Listener
}

// NewCache returns the cache of public images that all of this user's clusters share.
func NewCache(cfg *config.Config) (*registry.Cache, error) {
	dir, err := statedir.ImageCache()
	options := registry.CacheOptions{Dir: dir, Limit: int64(cfg.Registry.CacheSize), Mirrors: cfg.Mirrors.Registries, Proxy: registry.Proxy(cfg.Proxy)}
	return registry.NewCache(options), err
}

// openImages needs the store's lock.
func (s *Server) openImages() (err error) {
	i, cfg := &s.images, s.options.Config
	if i.local, err = registry.OpenLocal(s.options.StateDir); err != nil {
		return err
	}
	err = s.provider.MigrateArchives(func(archive io.Reader) error {
		_, err := i.local.Import(s.shutdown, archive)
		return asRefusal(err)
	})
	if err != nil {
		return fmt.Errorf("migrating the loaded images: %w", err)
	}
	if cfg.Registry.Push != "" {
		if i.pushes.listener, err = net.Listen("tcp", cfg.Registry.Push); err != nil {
			return fmt.Errorf("registry.push: %w; choose another port", err)
		}
		i.pushes.server = &http.Server{Handler: registry.PushHandler(i.local, cfg.Registry.Name()), ReadHeaderTimeout: headerTimeout}
	}
	if s.options.OfferImages == nil {
		return nil
	}
	handler := registry.PullHandler(i.local, nil)
	if cfg.Registry.CacheSize > 0 {
		if i.cache, err = NewCache(cfg); err != nil {
			return fmt.Errorf("%w; or set registry.cacheSize to 0Gi", err)
		}
		handler = registry.WithFiles(registry.PullHandler(i.local, i.cache), i.cache, append(cfg.Mirrors.Archives(), cfg.Mirrors.Packages()))
	}
	pipe := bufconn.Listen(pipeSize)
	i.pulls = httpService{&http.Server{Handler: i.traffic.watch(underOneName(cfg.Registry, handler)), ReadHeaderTimeout: headerTimeout}, pipe}
	s.options.OfferImages(pipe.Dial)
	return nil
}

// Cache is nil if the config turns it off, or there are no guests.
func (s *Server) Cache() *registry.Cache { return s.images.cache }

// underOneName finds a pushed image under 127.0.0.1 too.
func underOneName(settings config.Registry, pull http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if query := request.URL.Query(); settings.Push != "" && strings.Replace(query.Get("ns"), "127.0.0.1", "localhost", 1) == settings.Name() {
			query.Set("ns", settings.Name())
			request.URL.RawQuery = query.Encode()
		}
		pull.ServeHTTP(w, request)
	})
}

func (h httpService) run(ctx context.Context) error {
	if h.server == nil {
		return nil
	}
	return serving(h.server.Serve, h.listener)(ctx)
}

func (h httpService) close() {
	if h.server != nil {
		_ = errors.Join(h.server.Close(), h.listener.Close()) // The server has closed the listener if it has served it.
	}
}

// loaded returns those that every node is to have. A pushed image is pulled when a pod needs it.
func (i *images) loaded() []provider.Image { return forNodes(i.local.List()) }

func forNodes(all []registry.Image) (loaded []provider.Image) {
	for _, image := range all {
		if !image.Pushed {
			loaded = append(loaded, provider.Image{Name: image.Name, Digest: image.Digest})
		}
	}
	return loaded
}

// LoadImages returns once every VM in service has the archive's images.
func (s *Server) LoadImages(ctx context.Context, archive io.Reader) (*adminpb.Images, error) {
	var refused error
	added, err := s.images.local.Try(ctx, archive, func(added []registry.Image) error {
		refused = s.provider.SyncImages(ctx, forNodes(added)...)
		return refused
	})
	if refused != nil {
		_ = s.provider.SyncImages(ctx) // The nodes go back to the images from before, and the first error is the one to tell.
	}
	return describeImages(added...), asRefusal(err)
}

// ListImages returns the cluster's own images.
func (s *Server) ListImages() *adminpb.Images { return describeImages(s.images.local.List()...) }

// RemoveImage also takes a loaded image off the nodes.
func (s *Server) RemoveImage(ctx context.Context, name string) (*adminpb.Images, error) {
	removed, err := s.images.local.Remove(name)
	if err != nil {
		return nil, asRefusal(err)
	}
	return describeImages(removed), s.provider.SyncImages(ctx)
}

func describeImages(images ...registry.Image) *adminpb.Images {
	list := &adminpb.Images{}
	for _, image := range images {
		list.Images = append(list.Images, &adminpb.Image{
			Name: image.Name, Digest: image.Digest, Bytes: image.Size, Added: timestamppb.New(image.Added), Pushed: image.Pushed,
		})
	}
	return list
}

func asRefusal(err error) error {
	if errors.Is(err, registry.ErrBadArchive) || errors.Is(err, registry.ErrUnknownImage) {
		return provider.Mark(err, provider.ErrInvalid)
	}
	return err
}
