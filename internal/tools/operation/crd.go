package operation

import (
	"context"
	_ "embed"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/manifest"
)

const (
	apiGroup = "diagnosis.kubediag.org"
	crdName  = "operations." + apiGroup
)

//go:embed crd.yaml
var crd string

// CRD returns the manifest that defines the Operation resource.
func CRD() []byte { return []byte(crd) }

// Install creates or updates the definition, unless somebody else's is there.
func Install(ctx context.Context, config *rest.Config) error {
	if foreign, err := ForeignCRD(ctx, config); err != nil || foreign {
		return err
	}
	return manifest.Apply(ctx, config, CRD())
}

// ForeignCRD reports whether the cluster has a definition that is not ours, such as KubeDiag's.
func ForeignCRD(ctx context.Context, config *rest.Config) (bool, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return false, err
	}
	existing, err := definitions(client).Get(ctx, crdName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("looking for the definition of Operations: %w", err)
	}
	return existing.GetLabels()["app.kubernetes.io/managed-by"] != "multipass-autoscaler", nil
}

func definitions(client dynamic.Interface) dynamic.ResourceInterface {
	return client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
}
