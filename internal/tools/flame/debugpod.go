package flame

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

const (
	debugContainer = "py-spy"
	startTimeout   = 3 * time.Minute
	startPoll      = 250 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// debugPod is a pod beside the target that sees the node's processes.
type debugPod struct {
	cluster *rest.Config
	core    typedcorev1.CoreV1Interface
	pod     *corev1.Pod
	// refused is set where the pod is known never to have existed.
	refused bool
}

// start returns once the pod runs. The caller removes it, whether or not start fails.
func (d *debugPod) start(ctx context.Context) error {
	// A request that is abandoned could still make the pod, after we have removed it.
	creation, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	pods := d.core.Pods(d.pod.Namespace)
	_, err := pods.Create(creation, d.pod, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		d.refused = true
		return fmt.Errorf("%w; name a namespace that admits hostPID and SYS_PTRACE with --debug-namespace", err)
	}
	if err != nil {
		return fmt.Errorf("creating the debug pod: %w", err)
	}
	err = wait.PollUntilContextTimeout(ctx, startPoll, startTimeout, true, func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, d.pod.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		return started(pod)
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the debug pod did not start in %v; see: kubectl get events -n %s", startTimeout, d.pod.Namespace)
	}
	return err
}

// started fails as soon as waiting is pointless.
func started(pod *corev1.Pod) (bool, error) {
	hopeless := []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerError", "CreateContainerConfigError"}
	for _, status := range pod.Status.ContainerStatuses {
		var reason string
		switch state := status.State; {
		case status.Name != debugContainer:
			continue
		case state.Terminated != nil:
			reason = cmp.Or(state.Terminated.Message, state.Terminated.Reason)
		case state.Waiting != nil && slices.Contains(hopeless, state.Waiting.Reason):
			reason = cmp.Or(state.Waiting.Message, state.Waiting.Reason)
		default:
			return state.Running != nil, nil
		}
		return false, fmt.Errorf("the debug pod cannot start: %s; name an image with sh and sleep that the node can pull with -i", reason)
	}
	if pod.Status.Phase == corev1.PodFailed {
		return false, fmt.Errorf("node %s refused the debug pod: %s", pod.Spec.NodeName, pod.Status.Message)
	}
	return false, nil
}

// remove works after ctx has ended too.
func (d *debugPod) remove(ctx context.Context) error {
	if d.refused {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	err := d.core.Pods(d.pod.Namespace).Delete(ctx, d.pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing the debug pod: %w; run: kubectl delete pod -n %s %s", err, d.pod.Namespace, d.pod.Name)
	}
	return nil
}

// shell is a Shell.
func (d *debugPod) shell(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
	url := d.core.RESTClient().Post().Namespace(d.pod.Namespace).Resource("pods").Name(d.pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Container: debugContainer,
			Command:   append([]string{"sh", "-euc", script, "sh"}, args...),
			Stdin:     true, Stdout: true, Stderr: true,
		}, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutor(d.cluster, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: bytes.NewReader(stdin), Stdout: &stdout, Stderr: &stderr})
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err() // The streams may still be writing to the buffers.
	case err != nil:
		return nil, fmt.Errorf("%w: %s", err, cmp.Or(strings.TrimSpace(stderr.String()), "in the debug pod"))
	default:
		return stdout.Bytes(), nil
	}
}
