package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	pods, err := r.ownPods(ctx)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return !inClass(class)(&pod) || pod.DeletionTimestamp != nil || phase != "" && pod.Status.Phase != phase
	})
	if len(pods) < count {
		return nil, fmt.Errorf(tooFew, len(pods))
	}
	return pods[:count], nil
}

// ownPods returns the scenario's pods in the order of their names.
func (r *runner) ownPods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := r.client.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !r.owner.owns(&pod.Spec) }), nil
}

func (r *runner) deletePods(ctx context.Context, pods []corev1.Pod) error {
	return forEach(ctx, len(pods), func(ctx context.Context, i int) error {
		options := *metav1.NewPreconditionDeleteOptions(string(pods[i].UID))
		if r.nodes != nil && r.nodes.made(pods[i].Spec.NodeName) {
			options.GracePeriodSeconds = new(int64(0))
		}
		return ignoreGone(r.client.CoreV1().Pods(r.Namespace).Delete(ctx, pods[i].Name, options))
	})
}

// sweepPods repeats itself, because a controller may replace pods until it learns of its own deletion.
func (r *runner) sweepPods(ctx context.Context) error {
	const round = 2 * time.Second
	left := r.newTally(podKind, func(pod metav1.Object) bool { return r.owner.owns(&pod.(*corev1.Pod).Spec) })
	for {
		pods, err := r.ownPods(ctx)
		if err != nil || len(pods) == 0 {
			return err
		}
		if err := r.deletePods(ctx, pods); err != nil {
			return err
		}
		if _, err := left.within(ctx, round, func() bool { return left.count("") == 0 }); err != nil {
			return fmt.Errorf("waiting for pods to end, with %s left: %w", left, err)
		}
	}
}

type scaleDeployment struct {
	name     string
	replicas int
}

func (s scaleDeployment) run(ctx context.Context, r *runner) error {
	deployments := r.client.AppsV1().Deployments(r.Namespace)
	scale := func(ctx context.Context, replicas int) error {
		patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
		_, err := deployments.Patch(ctx, s.name, types.MergePatchType, patch, metav1.PatchOptions{}, "scale")
		return err
	}
	before, err := deployments.Get(ctx, s.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !r.owner.owns(&before.Spec.Template.Spec) {
		r.onCleanup(func(ctx context.Context) error { return ignoreGone(scale(ctx, int(*before.Spec.Replicas))) })
	}
	return scale(ctx, s.replicas)
}
