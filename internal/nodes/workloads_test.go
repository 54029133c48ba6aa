package nodes

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

func TestWorkloadsTellLocalDataFromPodsThatCanGo(t *testing.T) {
	cluster, ctx := connectWithNode(t, "surveyed"), t.Context()

	inMemory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
	onDisk := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	for _, pod := range []struct {
		name, safe string
		volume     corev1.VolumeSource
	}{
		{"bare", "", inMemory},
		{"claim", "", claim},
		{"scratch", "", onDisk},
		{"waived", "true", onDisk},
	} {
		sandboxtest.Eventually(t, func() error { // The namespace's service account may not exist yet.
			_, err := cluster.client.CoreV1().Pods("default").Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: pod.name, Annotations: map[string]string{safeToEvict: pod.safe}},
				Spec: corev1.PodSpec{
					NodeName: "surveyed", Containers: []corev1.Container{{Name: "app", Image: "app"}},
					Volumes: []corev1.Volume{{Name: "data", VolumeSource: pod.volume}},
				},
			}, metav1.CreateOptions{})
			return err
		})
	}

	workloads, err := cluster.Workloads(ctx)
	must.Succeed(t, err)
	want := provider.Workload{
		Pods: 4, LocalData: []string{"default/claim", "default/scratch"}, Unowned: []string{"default/bare"},
		Pin: "pod default/bare has no controller",
	}
	if diff := cmp.Diff(want, workloads["surveyed"]); diff != "" {
		t.Error(diff)
	}
}
