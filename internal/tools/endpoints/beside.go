package endpoints

import (
	"context"
	"fmt"
	"slices"

	"github.com/golang/glog"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"multipass-autoscaler/internal/base/config"
)

// Beside returns the loop that runs in the provider's process, with its metrics in registry.
// The loop ends at once if it is turned off, or if a sidecar does the work.
func Beside(settings config.Endpoints, onByDefault bool, cluster *rest.Config, registry prometheus.Registerer) func(context.Context) error {
	return func(ctx context.Context) error {
		if !ptr.Deref(settings.Enabled, onByDefault) {
			return nil
		}
		if settings.Sidecar {
			glog.Info("Host endpoints are left to the sidecar in the autoscaler's pod")
			return nil
		}
		controller, err := New(cluster, Options{Settings: settings, Report: func(change Change) { glog.Info(change) }})
		if err != nil {
			return err
		}
		registry.MustRegister(prometheus.CollectorFunc(controller.status.collect))
		controller.Run(ctx)
		return nil
	}
}

// Exist reports whether a cluster has any host endpoint of ours.
func Exist(ctx context.Context, cluster *rest.Config) (bool, error) {
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return false, err
	}
	// The CRDs come first, because they answer while Calico's API server is still starting.
	for _, version := range []schema.GroupVersion{{Group: storageGroup, Version: "v1"}, {Group: supportedGroup, Version: "v3"}} {
		list, err := client.Resource(version.WithResource(endpointResource)).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return false, fmt.Errorf("list the host endpoints: %w", err)
		}
		return slices.ContainsFunc(list.Items, func(object unstructured.Unstructured) bool {
			endpoint, err := decodeEndpoint(&object)
			return err == nil && endpoint.ours()
		}), nil
	}
	return false, nil
}
