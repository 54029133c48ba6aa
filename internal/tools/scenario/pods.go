package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"multipass-autoscaler/internal/tools/fakenode"
)

type createPods batch

func (c createPods) run(ctx context.Context, r *runner) error {
	if r.nodes != nil {
		// The API server takes the whole burst first, and then the pods' starts.
		defer r.nodes.fleet.Pause()()
	}
	first := r.createdPods[c.class]
	r.createdPods[c.class] += c.count
	return forEach(ctx, c.count, func(ctx context.Context, i int) error {
		pod := r.scenario.classes.pods[c.class].pod(first + i)
		r.claim(pod)
		_, err := r.client.CoreV1().Pods(r.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
}

type changePods struct {
	count    int
	class    string
	from, to corev1.PodPhase
}

func (c changePods) run(ctx context.Context, r *runner) error {
	pods, err := r.pickPods(ctx, c.count, c.class, c.from)
	if err != nil {
		return err
	}
	return setPhases(ctx, r.client, pods, c.to)
}

func setPhases(ctx context.Context, client kubernetes.Interface, pods []corev1.Pod, phase corev1.PodPhase) error {
	return forEach(ctx, len(pods), func(ctx context.Context, i int) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			pod, err := client.CoreV1().Pods(pods[i].Namespace).Get(ctx, pods[i].Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			return fakenode.SetPhase(ctx, client, pod, phase)
		})
	})
}

type deletePods batch

func (d deletePods) run(ctx context.Context, r *runner) error {
	pods, err := r.pickPods(ctx, d.count, d.class, "")
	if err != nil {
		return err
	}
	return r.deletePods(ctx, pods)
}

// pickPods returns the first of the scenario's pods in a class and, unless it is "", a phase.
func (r *runner) pickPods(ctx context.Context, count int, class string, phase corev1.PodPhase) ([]corev1.Pod, error) {
	pods, err := r.ownPods(ctx, r.Namespace)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return !selection{class: class}.ofClass(&pod) || pod.DeletionTimestamp != nil || phase != "" && pod.Status.Phase != phase
	})
	if len(pods) < count {
		return nil, fmt.Errorf(tooFew, len(pods))
	}
	return pods[:count], nil
}

// ownPods returns the run's pods in the order of their names.
func (f *footprint) ownPods(ctx context.Context, namespace string) ([]corev1.Pod, error) {
	list, err := f.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: f.owner.selector()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// deletePods gives a grace period only where a kubelet is there to end the pod.
func (f *footprint) deletePods(ctx context.Context, pods []corev1.Pod) error {
	nodes, err := f.metadata.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{LabelSelector: "!" + f.owner.Key})
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	hasKubelet := map[string]bool{}
	for _, node := range cmp.Or(nodes, &metav1.PartialObjectMetadataList{}).Items {
		hasKubelet[node.Name] = true
	}
	return forEach(ctx, len(pods), func(ctx context.Context, i int) error {
		options := *metav1.NewPreconditionDeleteOptions(string(pods[i].UID))
		if err == nil && !hasKubelet[pods[i].Spec.NodeName] {
			options.GracePeriodSeconds = new(int64(0))
		} else if pods[i].DeletionTimestamp != nil {
			return nil
		}
		return ignoreGone(f.client.CoreV1().Pods(pods[i].Namespace).Delete(ctx, pods[i].Name, options))
	})
}

// sweepPods repeats itself, because a controller may replace pods until it learns of its own deletion.
func (f *footprint) sweepPods(ctx context.Context, namespace string) error {
	var left []corev1.Pod
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		pods, err := f.ownPods(ctx, namespace)
		if err != nil || len(pods) == 0 {
			return true, err
		}
		left = pods
		return false, f.deletePods(ctx, pods)
	})
	if err != nil && ctx.Err() != nil && len(left) > 0 {
		return fmt.Errorf("waiting for pods to end, with %d left, such as %s: %w", len(left), left[0].Name, err)
	}
	return err
}
