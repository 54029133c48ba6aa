package endpoints

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	// supportedGroup is served by Calico's API server. Without that there is only the group of its CRDs.
	supportedGroup = "projectcalico.org"
	storageGroup   = "crd.projectcalico.org"

	endpointKind     = "HostEndpoint"
	endpointResource = "hostendpoints"
	fieldManager     = "multipass-autoscaler"
)

var errNoCalico = errors.New("the cluster serves no Calico HostEndpoint API")

// discoverCalico returns the best API that the cluster serves. An API that fails to answer does not count as absent.
func discoverCalico(ctx context.Context, client rest.Interface) (schema.GroupVersion, error) {
	for _, version := range []schema.GroupVersion{{Group: supportedGroup, Version: "v3"}, {Group: storageGroup, Version: "v1"}} {
		var served metav1.APIResourceList
		err := client.Get().AbsPath("/apis", version.String()).Timeout(requestTimeout).Do(ctx).Into(&served)
		if err != nil && !apierrors.IsNotFound(err) {
			return schema.GroupVersion{}, fmt.Errorf("look for %s: %w", version, err)
		}
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == endpointResource }) {
			return version, nil
		}
	}
	return schema.GroupVersion{}, errNoCalico
}

// calico is one of the two APIs for host endpoints.
type calico struct {
	version schema.GroupVersion
	client  dynamic.ResourceInterface
}

// write makes one change. An update or a deletion holds only for the endpoint as it was read, which is when it was ours.
func (c calico) write(ctx context.Context, action Action, e *hostEndpoint) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if action == Delete {
		return c.client.Delete(ctx, e.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &e.UID, ResourceVersion: &e.ResourceVersion}})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(e)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(c.version.WithKind(endpointKind))
	if action == Create {
		_, err = c.client.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		_, err = c.client.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	return err
}
