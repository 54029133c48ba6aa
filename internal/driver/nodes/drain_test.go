package nodes

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

// runPod returns once a pod runs that has local storage and no controller.
func runPod(t *testing.T, cluster *Cluster, name, node string) {
	t.Helper()
	pods := cluster.Client.CoreV1().Pods("default")
	sandboxtest.Eventually(t, func() error {
		_, err := pods.Create(t.Context(), &corev1.Pod{
			Name: name, Labels: map[string]string{"app": name},
			Spec: corev1.PodSpec{
				NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}},
				Volumes: []corev1.Volume{{Name: "data", EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
		}, metav1.CreateOptions{})
		return err
	})
	sandboxtest.Eventually(t, func() error {
		if pod, err := pods.Get(t.Context(), name, metav1.GetOptions{}); err != nil || pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the pod does not run: %w", err)
		}
		return nil
	})
}

// protect gives a pod the disruption budget keep-NAME.
func protect(t *testing.T, cluster *Cluster, name string) {
	t.Helper()
	_, err := cluster.Client.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), &policyv1.PodDisruptionBudget{
		Name: "keep-" + name,
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
		},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
}

func TestOnlyADisruptionBudgetHoldsADrain(t *testing.T) {
	cluster, ctx := connectWithNodes(t, "drained"), t.Context()
	runPod(t, cluster, "cache", "drained")
	runPod(t, cluster, "db", "drained")
	protect(t, cluster, "db")

	sandboxtest.Eventually(t, func() error {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		const want = "waiting for pod default/db (held by PodDisruptionBudget keep-db; `node delete --force` overrides it)"
		if err := cluster.Drain(attempt, "drained", false); fmt.Sprint(err) != want {
			return fmt.Errorf("got %w, want %s", err, want)
		}
		return nil
	})
	must.Succeed(t, cluster.Drain(ctx, "drained", true))
	if node, err := cluster.Node(ctx, "drained"); err != nil || !node.Spec.Unschedulable {
		t.Errorf("not cordoned: %v", err)
	}
	if pod, err := cluster.Client.CoreV1().Pods("default").Get(ctx, "db", metav1.GetOptions{}); err == nil && pod.DeletionTimestamp == nil {
		t.Error("the pod outlived a forced drain")
	}
}

func TestAnEvacuationThatIsRefusedUndoesOnlyItsOwnCordons(t *testing.T) {
	names := []string{"busy", "idle", "cordoned-by-user"}
	cluster, timeouts := connectWithNodes(t, names...), config.Default().Multipass.Timeouts
	must.Succeed(t, cluster.EditNode(t.Context(), "cordoned-by-user", func(node *corev1.Node) { node.Spec.Unschedulable = true }))
	runPod(t, cluster, "queue", "busy")
	protect(t, cluster, "queue")
	wantCordoned := func(want ...string) {
		t.Helper()
		var got []string
		for _, name := range names {
			node, err := cluster.Node(t.Context(), name)
			must.Succeed(t, err)
			if node.Spec.Unschedulable {
				got = append(got, name)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the cordoned Nodes: %s", diff)
		}
	}

	sandboxtest.Eventually(t, func() error {
		attempt, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		const want = "busy: waiting for pod default/queue (held by PodDisruptionBudget keep-queue"
		if err := cluster.Evacuate(attempt, names, false, timeouts); !strings.HasPrefix(fmt.Sprint(err), want) {
			return fmt.Errorf("got %w, want %s", err, want)
		}
		return nil
	})
	wantCordoned("cordoned-by-user")

	must.Succeed(t, cluster.Evacuate(t.Context(), append([]string{"never-registered"}, names...), true, timeouts))
	wantCordoned(names...)
	if pod, err := cluster.Client.CoreV1().Pods("default").Get(t.Context(), "queue", metav1.GetOptions{}); err == nil && pod.DeletionTimestamp == nil {
		t.Error("the pod outlived a forced evacuation")
	}
}
