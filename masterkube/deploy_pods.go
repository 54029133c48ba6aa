package masterkube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/retry"
)

// maxRestarts is where we take the autoscaler's exits for more than bad luck.
const maxRestarts = 2

func (a *deployedAutoscaler) pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := a.client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: autoscalerSelector})
	if err != nil {
		return nil, fmt.Errorf("listing the autoscaler's pods: %w", err)
	}
	return list.Items, nil
}

func (a *deployedAutoscaler) deletePods(ctx context.Context, pods []corev1.Pod) error {
	for _, pod := range pods {
		if err := a.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("restarting the autoscaler: %w", err)
		}
	}
	return nil
}

// explainSilence says in a word and in an error why the newest pod has not called. The error is
// hopeless where waiting will not help.
func (a *deployedAutoscaler) explainSilence(ctx context.Context, old []corev1.Pod) (state string, err error) {
	pods, err := a.pods(ctx)
	if err != nil {
		return "", err
	}
	for _, pod := range pods {
		if slices.ContainsFunc(old, func(p corev1.Pod) bool { return p.UID == pod.UID }) {
			continue
		}
		for _, container := range pod.Status.ContainerStatuses {
			if container.Name == autoscalerName {
				return a.explainContainer(container)
			}
		}
	}
	return "Pending", fmt.Errorf("the autoscaler's pod has not started; see `kubectl -n kube-system describe pod -l %s`", autoscalerSelector)
}

func (a *deployedAutoscaler) explainContainer(container corev1.ContainerStatus) (state string, err error) {
	waiting, running, ended := container.State.Waiting, container.State.Running, container.LastTerminationState.Terminated
	switch {
	case ended != nil && running == nil:
		message := strings.TrimSpace(ended.Message)
		err = fmt.Errorf("the autoscaler exits with status %d: %s; check autoscaler.flags and autoscaler.image",
			ended.ExitCode, message[strings.LastIndex(message, "\n")+1:])
		return "Restarting", retry.HopelessIf(container.RestartCount >= maxRestarts, err)
	case waiting != nil:
		err = fmt.Errorf("the autoscaler cannot start: %s: %s; check autoscaler.image and mirrors.registries", waiting.Reason, waiting.Message)
		return waiting.Reason, retry.HopelessIf(waiting.Reason == "InvalidImageName" || strings.Contains(waiting.Message, "not found"), err)
	default:
		err = fmt.Errorf("the autoscaler runs, but has not called %s; see `multipass-autoscaler status`, and its log with "+
			"`kubectl -n kube-system logs -l %s`", a.site.provider, autoscalerSelector)
		return "Running", retry.HopelessIf(running != nil && time.Since(running.StartedAt.Time) > a.config.Multipass.Timeouts.Step(), err)
	}
}
