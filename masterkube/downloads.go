package masterkube

import (
	"context"
	"fmt"
	"time"

	"github.com/golang/glog"
	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/service/autoscaler"
)

// prefetches is enough to keep a link busy while one download waits for its answer, and few enough to keep their order.
const prefetches = 2

// prefetch fills the cache with what a new cluster will ask for, while its first VM boots. The guest asks again
// for whatever fails here, and has the error to tell.
func (s *setup) prefetch(ctx context.Context) {
	cache := s.server.Cache()
	index, err := cache.ReadFile(ctx, s.drivers.Bootstrap.IndexURL())
	if err != nil {
		glog.V(1).Infof("fetching no packages ahead: %v", err)
	}
	forecast := s.drivers.Bootstrap.Foresee(index)
	var group errgroup.Group
	group.SetLimit(prefetches)
	for _, file := range forecast.Packages {
		group.Go(func() error { return cache.PrefetchFile(ctx, file) })
	}
	for _, image := range append(forecast.Images, s.addOnImages(forecast.Version)...) {
		group.Go(func() error { return cache.PrefetchImage(ctx, image) })
	}
	if err := group.Wait(); err != nil {
		glog.V(1).Infof("fetching ahead: %v", err)
	}
}

// addOnImages are those for which `up` waits. A kubelet pulls one image at a time, in any order.
func (c Cluster) addOnImages(version string) []string {
	image, err := autoscaler.Image(c.Config.Autoscaler, version)
	if err != nil || !c.Config.Autoscaler.Deploy {
		return nil
	}
	return []string{image, metricsServerImage}
}

// reportDownloads says how much has come, for as long as more does.
func (s *setup) reportDownloads(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for before, shown := int64(0), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := s.server.Cache().Downloaded()
		if now > before {
			s.Report.Downloading(fmt.Sprintf("downloaded %d MiB, at %.1f MiB/s", now/int64(config.MiB), float64(now-before)/float64(config.MiB)))
		} else if shown {
			s.Report.Downloading("")
		}
		before, shown = now, now > before
	}
}

// download gets the objects at a URL of ours from the cache or, if that cannot, by itself.
func (s *setup) download(ctx context.Context, url string) ([]manifest.Object, error) {
	if cache := s.server.Cache(); cache != nil {
		text, _ := cache.ReadFile(ctx, url) // A failure gives no text, and so no objects.
		if objects, err := manifest.Parse(text); err == nil && len(objects) > 0 {
			return objects, nil
		}
	}
	return manifest.ReadSource(ctx, url)
}
