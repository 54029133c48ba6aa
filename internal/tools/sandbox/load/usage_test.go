package load

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"multipass-autoscaler/test/must"
)

func TestReadyPodsShareALoadWhicheverAreAskedFor(t *testing.T) {
	deployments, pods := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), cache.NewIndexer(cache.MetaNamespaceKeyFunc, podIndexers())
	loaded := map[string]string{Annotation(corev1.ResourceCPU): "1"}
	for _, deployment := range []*metav1.PartialObjectMetadata{
		{Namespace: "a", Name: "web", Annotations: loaded}, {Namespace: "b", Name: "web", Annotations: loaded}, {Namespace: "a", Name: "idle"},
	} {
		must.Succeed(t, deployments.Add(deployment))
	}
	for _, row := range []string{
		"a web-1 ReplicaSet web-5d8f up", "a web-2 ReplicaSet web-5d8f up", "a web-3 ReplicaSet web-5d8f down", "b web-4 ReplicaSet web-5d8f up",
		"a idle-1 ReplicaSet idle-5d8f up", "a gone-1 ReplicaSet gone-5d8f up", "a job-1 Job web up",
	} {
		words := strings.Fields(row)
		must.Succeed(t, pods.Add(&corev1.Pod{
			Namespace: words[0], Name: words[1], Labels: map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "5d8f"},
			OwnerReferences: []metav1.OwnerReference{{Kind: words[2], Name: words[3], Controller: new(true)}},
			Spec:            corev1.PodSpec{NodeName: words[4], Containers: []corev1.Container{{}}},
			Status:          corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}))
	}
	u := usage{
		workloads: map[string]cache.GenericLister{"Deployment": cache.NewGenericLister(deployments, appsv1.Resource("deployments"))},
		pods:      pods, nodeIsUp: func(name string) bool { return name == "up" },
	}
	for _, test := range []struct {
		namespace, prefix string
		want              map[string]int64
	}{
		{"", "", map[string]int64{"web-1": 500, "web-2": 500, "web-4": 1000}},
		{"a", "", map[string]int64{"web-1": 500, "web-2": 500}},
		{"a", "web-2", map[string]int64{"web-2": 500}},
	} {
		got := map[string]int64{}
		for _, item := range u.list(test.namespace, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, test.prefix) }) {
			got[item.Name] += item.Containers[0].Usage.Cpu().MilliValue()
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%q in %q (-want +got):\n%s", test.prefix, test.namespace, diff)
		}
	}
}
