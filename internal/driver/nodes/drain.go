package nodes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"
)

const (
	// A pod that outlasts its grace period by this much is held by a finalizer, not by its process.
	overdueSeconds = 60
	// forcedGraceSeconds is all that --force leaves a pod.
	forcedGraceSeconds = 5

	evictionRetry  = time.Second
	explainTimeout = 5 * time.Second
	podsExplained  = 5
)

// Drain does what kubectl drain --force --delete-emptydir-data --ignore-daemonsets does.
func (c *Cluster) Drain(ctx context.Context, name string, force bool) error {
	node, err := c.Node(ctx, name)
	if node == nil {
		return err
	}
	helper := c.drainHelper(ctx, force)
	if err := drain.RunCordonOrUncordon(helper, node, true); err != nil {
		return err
	}
	err = drain.RunNodeDrain(helper, name)
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	explaining, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainTimeout)
	defer cancel()
	return c.awaited(explaining, name, force)
}

func (c *Cluster) drainHelper(ctx context.Context, force bool) *drain.Helper {
	helper := &drain.Helper{
		Ctx: ctx, Client: c.Client, Out: io.Discard, ErrOut: io.Discard,
		Force: true, DeleteEmptyDirData: true, IgnoreAllDaemonSets: true,
		GracePeriodSeconds: -1, SkipWaitForDeleteTimeoutSeconds: overdueSeconds, EvictErrorRetryDelay: evictionRetry,
	}
	if force {
		helper.DisableEviction, helper.GracePeriodSeconds, helper.SkipWaitForDeleteTimeoutSeconds = true, forcedGraceSeconds, 1
	}
	return helper
}

// awaited returns an error that names the pods that are left, and what keeps each.
func (c *Cluster) awaited(ctx context.Context, name string, force bool) error {
	list, errs := c.drainHelper(ctx, force).GetPodsForDeletion(name)
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	pods := list.Pods()
	if len(pods) == 0 {
		return nil
	}
	var reasons []string
	for _, pod := range pods[:min(len(pods), podsExplained)] {
		reasons = append(reasons, fmt.Sprintf("pod %s/%s (%s)", pod.Namespace, pod.Name, c.holder(ctx, &pod)))
	}
	if more := len(pods) - podsExplained; more > 0 {
		reasons = append(reasons, fmt.Sprintf("%d more", more))
	}
	return errors.New("waiting for " + strings.Join(reasons, ", "))
}

func (c *Cluster) holder(ctx context.Context, pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "terminating"
	}
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err.Error()
	}
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			return "held by PodDisruptionBudget " + budget.Name + "; `node delete --force` overrides it"
		}
	}
	return "not yet evicted"
}
