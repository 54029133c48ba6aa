// Package programs finds the programs that a sandbox runs, and takes those that the host lacks out of their images.
package programs

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
)

const (
	// KubernetesVariable names a directory from which the Kubernetes programs are taken, in place of any others.
	KubernetesVariable = "KUBERNETES_PROGRAMS"
	// AutoscalerVariable names a cluster-autoscaler program, for which callers need no image.
	AutoscalerVariable = "CLUSTER_AUTOSCALER"
)

const (
	etcd       = "etcd"
	autoscaler = "cluster-autoscaler"
)

var kubernetesPrograms = []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"}

// Finder may be used by several goroutines and processes at once. Its zero value works.
type Finder struct {
	// Config gives the mirrors and the proxy.
	Config *config.Config
	// Progress gets a line as each download begins and ends.
	Progress io.Writer
}

// ControlPlane maps etcd, kube-apiserver, kube-scheduler and kube-controller-manager to absolute paths.
func (f Finder) ControlPlane(ctx context.Context) (map[string]string, error) {
	paths, lacking, err := installed(ctx)
	if err != nil {
		return nil, err
	}
	var found sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for name, lack := range lacking {
		group.Go(func() error {
			path, err := f.obtain(ctx, official(name))
			if err != nil {
				return explain(ctx, lack, err, controlPlaneAdvice)
			}
			found.Lock()
			defer found.Unlock()
			paths[name] = path
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return paths, nil
}

// Autoscaler returns the program out of an image such as registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.6.
func (f Finder) Autoscaler(ctx context.Context, image string) (string, error) {
	path, err := f.obtain(ctx, source{autoscaler, image, "/" + autoscaler})
	if err != nil {
		return "", explain(ctx, "the sandbox needs "+autoscaler, err, autoscalerAdvice)
	}
	return path, nil
}
