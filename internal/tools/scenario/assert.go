package scenario

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"multipass-autoscaler/provider/marks"
)

// some is the bounds of an assert that one find satisfies.
var some = bounds{1, math.MaxInt}

type assertCount struct {
	bounds
	selection
	state string
	timing
}

func (a assertCount) counted() (selection, bounds) { return a.selection, a.bounds }

func (a assertCount) run(ctx context.Context, r *runner) error {
	found := r.newTally(a.selection)
	return a.expect(ctx, found, func() bool {
		count := found.count(a.state)
		// That no pod is Pending must not come true because they have all died with their node.
		if a.least == 0 && a.state == string(corev1.PodPending) {
			count += found.count(lost)
		}
		return a.admit(count)
	})
}

// assertSize counts a group's instances, which it has from the request on, long before they are Nodes.
type assertSize struct {
	inGroup
	bounds
	timing
}

func (a assertSize) run(ctx context.Context, r *runner) error {
	return a.expectCount(ctx, a.bounds, func(ctx context.Context) (int, string, error) {
		members, err := r.members(ctx, a.group())
		return len(members), fmt.Sprintf("that its size is %d", len(members)), err
	})
}

// assertReplicas counts the replicas that a Deployment asks for, or its Ready pods.
type assertReplicas struct {
	name string
	bounds
	ready bool
	timing
}

func (a assertReplicas) run(ctx context.Context, r *runner) error {
	deployments := r.client.AppsV1().Deployments(r.Namespace)
	if !a.ready {
		return a.expectCount(ctx, a.bounds, func(ctx context.Context) (int, string, error) {
			scale, err := deployments.GetScale(ctx, a.name, metav1.GetOptions{})
			if err != nil {
				return 0, "", err
			}
			return int(scale.Spec.Replicas), fmt.Sprintf("that it asks for %d", scale.Spec.Replicas), nil
		})
	}
	// Its own count of them includes the pods of dead nodes.
	if _, err := deployments.Get(ctx, a.name, metav1.GetOptions{}); err != nil {
		return err
	}
	found := r.newTally(selection{kind: podKind})
	// Its selector may be another's too, as copies of a manifest differ only in name.
	found.narrow = func(pod *corev1.Pod) bool {
		kind, name := marks.Workload(pod)
		return kind == "Deployment" && name == a.name
	}
	return a.expect(ctx, found, func() bool { return a.admit(found.count(ready)) })
}

type assertAPI struct {
	version, kind, group string
	within               time.Duration
}

func (a assertAPI) run(ctx context.Context, r *runner) error {
	return timing{within: a.within, speed: r.speed}.expectCount(ctx, some, func(ctx context.Context) (int, string, error) {
		if lack := a.lack(ctx, r); lack != "" {
			return 0, lack, nil
		}
		return 1, "", nil
	})
}

// lack is empty if the kind is served and can be listed.
func (a assertAPI) lack(ctx context.Context, r *runner) string {
	api := schema.GroupVersion{Group: a.group, Version: a.version}
	served, err := r.client.Discovery().ServerResourcesForGroupVersion(api.String())
	if apierrors.IsNotFound(err) {
		return fmt.Sprintf("no API %s", api)
	} else if err != nil {
		return fmt.Sprintf("no API %s: %v", api, err)
	}
	var kinds []string
	for _, resource := range served.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		if !strings.EqualFold(resource.Kind, a.kind) {
			kinds = append(kinds, resource.Kind)
		} else if _, err := r.metadata.Resource(api.WithResource(resource.Name)).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return "that it cannot be listed: " + err.Error()
		} else {
			return ""
		}
	}
	return fmt.Sprintf("only these kinds in %s: %s", api, strings.Join(kinds, ", "))
}
