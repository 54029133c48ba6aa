package endpoints

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"multipass-autoscaler/internal/base/config"
)

// reconcile makes the endpoint of this name what the rules call for, if the name is free or ours.
func (r *round) reconcile(ctx context.Context, name string) error {
	existing, err := r.existing(name)
	if err != nil {
		return err
	}
	wanted, err := r.wanted(name)
	if err != nil {
		return err
	}
	if existing != nil && !existing.ours() {
		r.warnOfForeign(existing, wanted != nil)
	}
	action, endpoint := plan(name, existing, wanted)
	if endpoint == nil {
		return nil
	}
	if !r.options.DryRun {
		if err := r.writes.pace(name, func() error { return r.api.write(ctx, action, endpoint) }); err != nil {
			return fmt.Errorf("%s host endpoint %s: %w", action, name, err)
		}
		r.status.wrote(action)
	}
	r.report(newChange(action, endpoint, r.options.DryRun))
	return nil
}

// existing returns nil if the cluster has no such endpoint.
func (r *round) existing(name string) (*hostEndpoint, error) {
	object, found, err := r.endpoints.GetStore().GetByKey(name)
	if !found {
		return nil, err
	}
	return decodeEndpoint(object.(*unstructured.Unstructured))
}

// wanted returns nil if no node is to have such an endpoint.
func (r *round) wanted(name string) (*content, error) {
	nodes, err := r.nodes.GetTypedIndexer().ByTypedIndex(byEndpoint, name)
	if len(nodes) == 0 {
		return nil, err
	}
	if len(nodes) > 1 {
		r.warnOnce("Several nodes call for host endpoint %s, and only the first by name gets it; rename one of the rules", name)
	}
	first := slices.MinFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	wanted := r.rules.endpointsOf(first)[name]
	return &wanted, nil
}

func (r *round) warnOfForeign(e *hostEndpoint, inTheWay bool) {
	if inTheWay {
		r.warnOnce("Host endpoint %s is not ours and stays as it is; delete it to get the one that the rules call for", e.Name)
	}
	if _, automatic := e.Labels[config.CalicoOwnerLabel]; automatic {
		r.warnOnce("Calico makes host endpoints too, and only the first by name applies to an interface; " +
			"set hostEndpoint.autoCreate to Disabled in its KubeControllersConfiguration")
	}
}
