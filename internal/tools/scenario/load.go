package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/load"
)

// setLoad changes what a workload's pods use together. The sandbox follows a ramp by itself.
type setLoad struct {
	workload
	amounts map[corev1.ResourceName]resource.Quantity
	over    time.Duration
}

func (s setLoad) run(ctx context.Context, r *runner) error {
	now, earlier := time.Now(), map[string]string{}
	if s.over > 0 {
		found, err := r.metadata.Resource(appsv1.SchemeGroupVersion.WithResource(s.kind+"s")).
			Namespace(cmp.Or(s.namespace, r.Namespace)).Get(ctx, s.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		earlier = found.Annotations
	}
	annotations := map[string]string{}
	for name, amount := range s.amounts {
		next := load.Load{To: amount}
		if s.over > 0 {
			before, _ := load.Parse(earlier[load.Annotation(name)]) // With none, the ramp starts from zero.
			next.From, next.Start, next.Until = *resource.NewMilliQuantity(before.MilliAt(now), resource.DecimalSI), now, now.Add(s.over)
		}
		annotations[load.Annotation(name)] = next.String()
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
	if err != nil {
		return err
	}
	return patchObject{kind: s.kind, name: s.name, namespace: s.namespace, patch: string(patch)}.run(ctx, r)
}

// hurry scales the durations of an HPA, or of a patch for one, and reports whether it did.
func (r *runner) hurry(kind, name string, content map[string]any, whole bool) bool {
	distortion, shortened := r.scenario.speed.HPA(kind, content, whole)
	if distortion != "" {
		r.distortions = append(r.distortions, fmt.Sprintf("For the HPA %s, %s.", name, distortion))
	}
	return shortened
}
