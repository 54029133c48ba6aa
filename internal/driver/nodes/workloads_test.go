package nodes

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

func TestWorkloadsTellLocalDataFromPodsThatCanGo(t *testing.T) {
	cluster, ctx := connectWithNodes(t, "surveyed"), t.Context()

	disk := corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data/"}}
	driver := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.example.test", VolumeHandle: "1"}}
	here := &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"surveyed"}}},
	}}}}
	for name, spec := range map[string]corev1.PersistentVolumeSpec{
		"idle":   {PersistentVolumeSource: driver, NodeAffinity: here},
		"local":  {PersistentVolumeSource: disk, ClaimRef: &corev1.ObjectReference{Namespace: "default", Name: "local"}},
		"remote": {PersistentVolumeSource: driver, ClaimRef: &corev1.ObjectReference{Namespace: "default", Name: "remote"}},
	} {
		spec.AccessModes, spec.Capacity = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, corev1.ResourceList{"storage": resource.MustParse("1Gi")}
		_, err := cluster.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{Name: name, Spec: spec}, metav1.CreateOptions{})
		must.Succeed(t, err)
	}

	_, err := cluster.Client.CoreV1().PersistentVolumeClaims("default").Create(ctx, &corev1.PersistentVolumeClaim{
		Name: "coming", Annotations: map[string]string{"volume.kubernetes.io/selected-node": "surveyed"},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("slow"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)

	inMemory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
	onDisk := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	claim := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	}
	for name, volume := range map[string]corev1.VolumeSource{
		"bare": inMemory, "cache": inMemory, "local": claim("local"), "mine": onDisk, "remote": claim("remote"), "scratch": onDisk, "waived": onDisk,
	} {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"pod": name}}
		if name != "bare" {
			meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.test/v1", Kind: "App", Name: "app", UID: "1", Controller: new(true)}}
		}
		if name == "waived" {
			meta.Annotations = map[string]string{marks.SafeToEvict: "true"}
		}
		sandboxtest.Eventually(t, func() error { // The namespace's service account may not exist yet.
			_, err := cluster.Client.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
				NodeName: "surveyed", Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{{Name: "data", VolumeSource: volume}},
			}}, metav1.CreateOptions{})
			return err
		})
	}

	workloads, err := cluster.Workloads(ctx, "pod=mine")
	must.Succeed(t, err)
	want := provider.Workload{Pods: 7, Data: []provider.Data{
		{Holder: "claim default/coming"}, {Holder: "volume idle"}, {Holder: "default/bare"}, {Holder: "claim default/local", HostPath: "/data"}, {Holder: "default/scratch"},
	}}
	if diff := cmp.Diff(want, workloads["surveyed"]); diff != "" {
		t.Error(diff)
	}
}
