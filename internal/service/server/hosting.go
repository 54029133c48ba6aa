package server

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/marks"
)

const hostingConfigMap = "local-registry-hosting"

// announceRegistry tells Tilt, Skaffold and the like where to push, or that they no longer can.
func announceRegistry(ctx context.Context, client kubernetes.Interface, cfg *config.Config) error {
	configMaps, wanted := client.CoreV1().ConfigMaps(metav1.NamespacePublic), cfg.Registry.Push != ""
	ours := &corev1.ConfigMap{
		Name: hostingConfigMap, Annotations: map[string]string{marks.ProvisionedAnnotation: cfg.Cluster},
		Data: map[string]string{"localRegistryHosting.v1": fmt.Sprintf("host: %q\n", cfg.Registry.Name())},
	}
	found, err := configMaps.Get(ctx, hostingConfigMap, metav1.GetOptions{})
	isOurs := err == nil && found.Annotations[marks.ProvisionedAnnotation] == cfg.Cluster
	switch {
	case isOurs && wanted:
		_, err = configMaps.Update(ctx, ours, metav1.UpdateOptions{})
	case isOurs:
		err = configMaps.Delete(ctx, hostingConfigMap, metav1.DeleteOptions{})
	case !wanted:
		return nil
	case apierrors.IsNotFound(err):
		_, err = configMaps.Create(ctx, ours, metav1.CreateOptions{})
	case err == nil:
		err = errors.New("it is not ours; delete it, and start the provider again")
	}
	return err
}
