package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

type pause time.Duration

func (p pause) run(ctx context.Context, _ *runner) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(p)):
		return nil
	}
}

// pauseUntil counts from the first step, so that the time which steps take does not add up.
type pauseUntil time.Duration

func (p pauseUntil) run(ctx context.Context, r *runner) error {
	return pause(time.Until(r.started.Add(time.Duration(p)))).run(ctx, r)
}

const (
	// settlePatience is how long a cluster may stay unsettled in just the same way.
	settlePatience = 5 * time.Minute
	// retryTime lets the scheduler look again at the pods that it turned down before the last node came.
	retryTime = 2 * time.Second
)

// settle waits until the provider, the controllers and the scheduler have done all that they can.
type settle struct{}

func (settle) run(ctx context.Context, r *runner) error {
	var last string
	since := time.Now()
	return wait.PollUntilContextCancel(ctx, pollInterval/2, true, func(ctx context.Context) (bool, error) {
		work, unschedulable, err := r.unsettled(ctx)
		if state := fmt.Sprint(work, unschedulable); state != last {
			last, since = state, time.Now()
		}
		switch {
		case err != nil:
			return false, err
		case work != "" && time.Since(since) > settlePatience:
			return false, unmet(fmt.Sprintf("found for %s that %s", settlePatience, work))
		case work == "" && unschedulable > 0:
			r.step.Note = fmt.Sprintf("no node has room for %d of the pods", unschedulable)
			return time.Since(since) > retryTime, nil
		}
		r.step.Note = ""
		return work == "", nil
	})
}

// unsettled describes the first work that is left. It looks at the pods last, as the others lead to pods.
func (r *runner) unsettled(ctx context.Context) (work string, unschedulable int, err error) {
	status, err := r.status(ctx)
	for _, instance := range status.GetInstances() {
		if slices.Contains([]provider.Phase{provider.Pending, provider.Joining, provider.Draining}, provider.Phase(instance.Phase)) {
			return fmt.Sprintf("%s is %s", admin.NameOf(instance), instance.Phase), 0, nil
		}
	}
	own := metav1.ListOptions{LabelSelector: r.owner.selector()}
	if err == nil {
		work, err = r.lackingPods(ctx, own)
	}
	if err != nil || work != "" {
		return work, 0, err
	}
	own.FieldSelector = "status.phase=Pending"
	pods, err := r.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, own)
	if err != nil {
		return "", 0, err
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; !marks.Refused(pod) {
			return fmt.Sprintf("%d pods are Pending, such as %s", len(pods.Items), pod.Name), 0, nil
		}
	}
	return "", len(pods.Items), nil
}

// lackingPods names a workload whose controller has yet to make some of its pods.
func (r *runner) lackingPods(ctx context.Context, own metav1.ListOptions) (string, error) {
	apps := r.client.AppsV1()
	deployments, deploymentsErr := apps.Deployments("").List(ctx, own)
	stateful, statefulErr := apps.StatefulSets("").List(ctx, own)
	daemons, daemonsErr := apps.DaemonSets("").List(ctx, own)
	if err := cmp.Or(deploymentsErr, statefulErr, daemonsErr); err != nil {
		return "", err
	}
	var lacking string
	check := func(object metav1.Object, observed int64, has, wants int32) {
		if lacking == "" && (observed < object.GetGeneration() || has < wants) {
			lacking = fmt.Sprintf("%s/%s has %d of its %d pods", object.GetNamespace(), object.GetName(), has, wants)
		}
	}
	for i := range deployments.Items {
		d := &deployments.Items[i]
		check(d, d.Status.ObservedGeneration, d.Status.Replicas, *d.Spec.Replicas)
	}
	for i := range stateful.Items {
		s := &stateful.Items[i]
		wants := *s.Spec.Replicas
		// It makes its next pod only once the others are Ready.
		if s.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && s.Status.ReadyReplicas < s.Status.Replicas {
			if last, err := r.client.CoreV1().Pods(s.Namespace).Get(ctx, fmt.Sprintf("%s-%d", s.Name, s.Status.Replicas-1), metav1.GetOptions{}); err == nil && marks.Refused(last) {
				wants = 0
			}
		}
		check(s, s.Status.ObservedGeneration, s.Status.Replicas, wants)
	}
	for i := range daemons.Items {
		d := &daemons.Items[i]
		check(d, d.Status.ObservedGeneration, d.Status.CurrentNumberScheduled, d.Status.DesiredNumberScheduled)
	}
	return lacking, nil
}
