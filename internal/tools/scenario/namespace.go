package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
)

const namespacePatience = 2 * time.Minute

// ensureNamespace creates the namespace if there is none, and returns once it takes pods.
func (r *runner) ensureNamespace(ctx context.Context) error {
	var obstacle error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, namespacePatience, true, func(ctx context.Context) (bool, error) {
		namespace, err := r.client.CoreV1().Namespaces().Get(ctx, r.Namespace, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return false, r.createNamespace(ctx)
		case err != nil:
			return false, err
		case namespace.DeletionTimestamp != nil:
			obstacle = errors.New("it is still being deleted")
		default:
			obstacle = r.lacksServiceAccount(ctx)
		}
		return obstacle == nil, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = cmp.Or(obstacle, err)
	}
	if err != nil {
		return fmt.Errorf("namespace %s: %w", r.Namespace, err)
	}
	return nil
}

func (r *runner) createNamespace(ctx context.Context) error {
	namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": r.Namespace}}
	_, err := r.createObject(ctx, &unstructured.Unstructured{Object: namespace})
	return err
}

// findOtherNamespaces notes those that the manifests name, and that exist or are made by one. The files of nodus may name
// any, as it heeds none. The default one is what `kubectl get` writes where nobody has chosen.
func (r *runner) findOtherNamespaces(ctx context.Context) error {
	objects := slices.Concat(slices.Collect(maps.Values(r.scenario.manifests))...)
	r.otherNamespaces = maps.Clone(r.scenario.namespaces)
	r.otherNamespaces[""], r.otherNamespaces[metav1.NamespaceDefault] = false, false
	for _, object := range objects {
		if _, known := r.otherNamespaces[object.GetNamespace()]; known {
			continue
		}
		_, err := r.client.CoreV1().Namespaces().Get(ctx, object.GetNamespace(), metav1.GetOptions{})
		if r.otherNamespaces[object.GetNamespace()] = err == nil; apierrors.IsNotFound(err) {
			fmt.Fprintf(r.Progress, "There is no namespace %s, so the objects that name it go into %s\n", object.GetNamespace(), r.Namespace)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// lacksServiceAccount asks by a dry run, because a cluster without controllers never makes the
// default ServiceAccount, and needs none.
func (r *runner) lacksServiceAccount(ctx context.Context) error {
	probe := &corev1.Pod{
		GenerateName: "probe-",
		Spec:         corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
	}
	_, err := r.client.CoreV1().Pods(r.Namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "looking up service account") {
		return err
	}
	return nil
}

// findForeign names an object in a namespace that the scenario did not make, or returns "".
func (f *footprint) findForeign(ctx context.Context, namespace string) (string, error) {
	// An API that is down hides its objects, but then the namespace could not be emptied of them either.
	served, err := discovery.ServerPreferredNamespacedResources(f.client.Discovery())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return "", err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served))
	if err != nil {
		return "", err
	}
	for resource := range resources {
		if resource.Resource == "events" || resource.Resource == "endpoints" {
			continue
		}
		list, err := f.metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		for _, object := range list.Items {
			if name := resource.Resource + "/" + object.Name; f.isForeign(name, &object) {
				return name, nil
			}
		}
	}
	return "", nil
}

// isForeign is false for what has an owner, as that owner is judged by itself, and for what every namespace has.
func (f *footprint) isForeign(name string, object *metav1.PartialObjectMetadata) bool {
	return object.DeletionTimestamp == nil && len(object.OwnerReferences) == 0 && !f.owner.labels(object) &&
		name != "serviceaccounts/default" && name != "configmaps/kube-root-ca.crt"
}
