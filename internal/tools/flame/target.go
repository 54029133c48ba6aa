package flame

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const maxSimilarPods = 5

// target is a pod and the running containers in which to look.
type target struct {
	pod *corev1.Pod
	// containers maps the runtime's IDs to names.
	containers map[string]string
}

func findTarget(ctx context.Context, client kubernetes.Interface, namespace, name, container string) (target, error) {
	name = strings.TrimPrefix(name, "pod/") // As kubectl get -o name prints it.
	pod, err := client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return target{}, fmt.Errorf("there is no pod %q in namespace %q; %s", name, namespace, suggestPods(ctx, client, name))
	}
	if err != nil {
		return target{}, fmt.Errorf("reading pod %s: %w", name, err)
	}
	containers, err := runningContainers(pod, container)
	return target{pod, containers}, err
}

// suggestPods helps with the usual slips: the name of a Deployment, or the wrong namespace.
func suggestPods(ctx context.Context, client kubernetes.Interface, name string) string {
	var similar []string
	if pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 500}); err == nil {
		for _, pod := range pods.Items {
			if strings.HasPrefix(pod.Name, name) && len(similar) < maxSimilarPods {
				similar = append(similar, fmt.Sprintf("-n %s -p %s", pod.Namespace, pod.Name))
			}
		}
	}
	if len(similar) == 0 {
		return "see: kubectl get pods --all-namespaces"
	}
	return "try " + strings.Join(similar, " or ")
}

func runningContainers(pod *corev1.Pod, wanted string) (map[string]string, error) {
	var names []string
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		names = append(names, container.Name)
	}
	if wanted != "" && !slices.Contains(names, wanted) {
		return nil, fmt.Errorf("pod %s has no container %q; choose from %s", pod.Name, wanted, strings.Join(names, ", "))
	}
	running := map[string]string{}
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		_, id, _ := strings.Cut(status.ContainerID, "://")
		if status.State.Running != nil && id != "" && (wanted == "" || wanted == status.Name) {
			running[id] = status.Name
		}
	}
	if len(running) > 0 {
		return running, nil
	}
	what := "pod " + pod.Name
	if wanted != "" {
		what = "container " + wanted + " of " + what
	}
	return nil, fmt.Errorf("%s is not running; see: kubectl describe pod -n %s %s", what, pod.Namespace, pod.Name)
}
