package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
)

// sparesNamespace reports whether a namespace that the scenario made has to stay, because deleting it would
// take something that the scenario did not make.
func (r *runner) sparesNamespace(ctx context.Context, namespace string) (bool, error) {
	// An API that is down hides its objects, but then the namespace could not be emptied of them either.
	served, err := discovery.ServerPreferredNamespacedResources(r.client.Discovery())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return true, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served))
	if err != nil {
		return true, err
	}
	client, err := metadata.NewForConfig(r.target.Access)
	if err != nil {
		return true, err
	}
	for resource := range resources {
		if resource.Resource == "events" || resource.Resource == "endpoints" {
			continue
		}
		list, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return true, err
		}
		if i := slices.IndexFunc(list.Items, func(object metav1.PartialObjectMetadata) bool { return r.isForeign(resource, &object) }); i >= 0 {
			fmt.Fprintf(r.progress, "The namespace %s stays, as the scenario did not make %s/%s\n", namespace, resource.Resource, list.Items[i].Name)
			return true, nil
		}
	}
	return false, nil
}

// isForeign is false for what has an owner, as that owner is judged by itself, and for what every namespace has.
func (r *runner) isForeign(resource schema.GroupVersionResource, object metav1.Object) bool {
	name := strings.Join([]string{resource.Resource, object.GetName()}, "/")
	return object.GetDeletionTimestamp() == nil && len(object.GetOwnerReferences()) == 0 &&
		object.GetLabels()[r.owner.Key] != r.owner.Value && !r.made[object.GetUID()] &&
		name != "serviceaccounts/default" && name != "configmaps/kube-root-ca.crt"
}
