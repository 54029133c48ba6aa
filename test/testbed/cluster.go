package testbed

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

// Busybox is an image of the rig's registry.
const Busybox = "docker.io/library/busybox:1.37"

// Cluster is admin access to a cluster.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
}

// Connect reads a kubeconfig.
func Connect(t testing.TB, kubeconfig string) *Cluster {
	t.Helper()
	restConfig, err := nodes.RESTConfig(kubeconfig, "")
	must.Succeed(t, err)
	restConfig.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } // None can reach a VM on this host.
	client, err := kubernetes.NewForConfig(restConfig)
	must.Succeed(t, err)
	return &Cluster{Kubeconfig: kubeconfig, Config: restConfig, Client: client}
}

// Nodes lists the Nodes that match a label selector.
func (c *Cluster) Nodes(t testing.TB, selector string) []corev1.Node {
	t.Helper()
	list, err := c.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	must.Succeed(t, err)
	return list.Items
}

// WebPod serves its /etc on port 8080, which it also takes on its node: no two share one.
func WebPod(name string, nodeSelector map[string]string) *corev1.Pod {
	return &corev1.Pod{
		Name: name,
		Spec: corev1.PodSpec{
			NodeSelector:                  nodeSelector,
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{
				Name: "web", Image: Busybox,
				Command: []string{"httpd", "-f", "-p", "8080", "-h", "/etc"},
				Ports:   []corev1.ContainerPort{{ContainerPort: 8080, HostPort: 8080}},
			}},
		},
	}
}

// CreatePod makes a pod in the default namespace.
func (c *Cluster) CreatePod(t testing.TB, pod *corev1.Pod) {
	t.Helper()
	_, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), pod, metav1.CreateOptions{})
	must.Succeed(t, err)
}

// RunningPod waits for a pod of the default namespace.
func (c *Cluster) RunningPod(t testing.TB, name string) (pod *corev1.Pod) {
	t.Helper()
	sandboxtest.Eventually(t, func() (err error) {
		pod, err = c.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && pod.Status.Phase != corev1.PodRunning {
			err = fmt.Errorf("pod %s is not running: %+v", name, pod.Status)
		}
		return err
	})
	return pod
}

// DeletePods empties the default namespace at once.
func (c *Cluster) DeletePods(t testing.TB) {
	t.Helper()
	must.Succeed(t, c.Client.CoreV1().Pods(metav1.NamespaceDefault).DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
}
