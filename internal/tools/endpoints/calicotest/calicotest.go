// Package calicotest gives a test cluster Calico's HostEndpoint API, without the rest of Calico.
package calicotest

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
)

// API is a group and version under which Calico serves host endpoints.
type API string

// The two APIs. Here each has a store of its own.
const (
	V1 API = "crd.projectcalico.org/v1"
	V3 API = "projectcalico.org/v3"
)

//go:embed crd.yaml
var crd string

func (api API) resource() schema.GroupVersionResource {
	group, version, _ := strings.Cut(string(api), "/")
	return schema.GroupVersionResource{Group: group, Version: version, Resource: "hostendpoints"}
}

// Client reaches the endpoints of this API.
func (api API) Client(cluster *rest.Config) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(cluster).Resource(api.resource())
}

// Install returns once the API is served.
func (api API) Install(t testing.TB, cluster *rest.Config) {
	t.Helper()
	definition := strings.NewReplacer("GROUP", api.resource().Group, "VERSION", api.resource().Version).Replace(crd)
	if err := manifest.Apply(t.Context(), cluster, []byte(definition)); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, func() error { return api.discover(cluster) })
}

// Remove returns once the API is gone, with its endpoints. It can run as a test's clean-up.
func (api API) Remove(t testing.TB, cluster *rest.Config) {
	t.Helper()
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	client := dynamic.NewForConfigOrDie(cluster).Resource(definitions)
	sandboxtest.Eventually(t, func() error {
		deleted := client.Delete(context.Background(), api.resource().GroupResource().String(), metav1.DeleteOptions{})
		if !apierrors.IsNotFound(deleted) || !apierrors.IsNotFound(api.discover(cluster)) {
			return fmt.Errorf("%s is still served", api)
		}
		return nil
	})
}

func (api API) discover(cluster *rest.Config) error {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(cluster))
	if err != nil {
		return err
	}
	return client.Get().AbsPath("/apis", string(api)).Do(context.Background()).Error()
}
