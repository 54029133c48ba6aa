package masterkube

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/manifest"
)

// noteManifests remembers the user's objects, and names those that have left the list. They are not
// deleted: one may hold data, or be the cluster's own object to which a manifest only added.
func (s *setup) noteManifests() error {
	listed := make([]string, len(s.manifests))
	for i, object := range s.manifests {
		listed[i] = describe(object)
	}
	dropped := slices.DeleteFunc(s.record.Manifests, func(name string) bool { return slices.Contains(listed, name) })
	if len(dropped) > 0 {
		s.Report.Warn("These are no longer in your manifests. They stay, as deleting them could lose data; `kubectl delete` removes them:\n     " +
			strings.Join(dropped, "\n     "))
	}
	s.record.Manifests = listed
	return s.save()
}

// describe names an object as kubectl does.
func describe(object manifest.Object) string {
	name := strings.ToLower(object.GroupVersionKind().GroupKind().String()) + "/" + object.GetName()
	if namespace := cmp.Or(object.GetNamespace(), metav1.NamespaceDefault); namespace != metav1.NamespaceDefault {
		name += " -n " + namespace
	}
	return name
}
